package owner

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type helmCheckOptions struct {
	source cli.Source
	output *cli.Output

	rendered           string
	revision           int
	install, uninstall bool
	protect            []string
}

type helmCheckDocument struct {
	impactDocument
	Release   helm.ID   `json:"release"`
	Operation helm.Verb `json:"operation"`
}

func newHelmCheck(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "helm-check RELEASE (-f FILE | --rollback REVISION | --uninstall)",
		Short: "Stop a helm command that would delete what is not its own",
		Long: `List what a helm upgrade, rollback or uninstall would delete, and what would go with that. Nothing
is changed. Give -n as you give it to helm.

It exits 1 if any of it names another release, is in another's current revision, or is of a kind
given to --protect; and 3 if something could not be read.`,
		Example: `  # In a pipeline, with the values and flags of the upgrade that follows
  helm template web ./chart -n shop --is-upgrade --dry-run=server | kubectl owner helm-check web -n shop -f -

  # Before a rollback
  kubectl owner helm-check web -n shop --rollback 4

  # Before an uninstall, which must not take any data along
  kubectl owner helm-check web -n shop --uninstall --protect pvc,namespace,crd`,
	}
	o := &helmCheckOptions{source: cli.Source{Env: env}, output: cli.NewOutput(env, cmd)}
	flags := cmd.Flags()
	flags.StringVarP(&o.rendered, "filename", "f", "", "Check an upgrade to this output of helm template, or - for stdin")
	flags.BoolVar(&o.install, "install", false, "With -f, the release need not exist yet, as for helm upgrade --install")
	flags.IntVar(&o.revision, "rollback", 0, "Check a rollback to this revision, or 0 for the previous one")
	flags.BoolVar(&o.uninstall, "uninstall", false, "Check an uninstall")
	flags.StringSliceVar(&o.protect, "protect", nil, "Also fail if an object of these types would go, such as pvc,crd")
	flags.StringSliceVar(&o.source.Files, "dump", nil, "Read a dump or snapshot instead of a cluster")
	flags.BoolVar(&o.source.Complete, "complete", false, "Take the dump to hold every object of the kinds in it")
	o.source.AddConcurrencyFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		chosen := slices.DeleteFunc([]bool{o.rendered != "", flags.Changed("rollback"), o.uninstall}, func(given bool) bool { return !given })
		switch {
		case len(args) != 1:
			return cli.UsageError(cmd, "name one release; its namespace goes in -n")
		case len(chosen) != 1:
			return cli.UsageError(cmd, "give one of -f, --rollback and --uninstall")
		case o.revision < 0:
			return cli.UsageError(cmd, "--rollback needs a revision, or 0 for the previous one")
		case o.install && o.rendered == "":
			return cli.UsageError(cmd, "--install needs -f")
		case o.rendered == "-" && slices.Contains(o.source.Files, "-"):
			return cli.UsageError(cmd, "-f and --dump cannot both read stdin")
		}
		return o.run(cmd.Context(), args[0])
	}
	return cmd
}

func (o *helmCheckOptions) run(ctx context.Context, name string) (err error) {
	request := engine.HelmCheckRequest{Release: helm.ID{Name: name}, Verb: helm.Rollback, Install: o.install, Revision: o.revision, Protect: o.protect}
	if request.Release.Namespace, err = o.source.Namespace(); err != nil {
		return err
	}
	switch {
	case o.uninstall:
		request.Verb = helm.Uninstall
	case o.rendered != "":
		request.Verb = helm.Upgrade
		if request.Next, err = readManifest(o.source.Env, o.rendered); err != nil {
			return err
		}
	}
	checked, err := engine.HelmCheck(ctx, o.source.Open(), request)
	if err != nil {
		return err
	}
	if checked.Warning != "" {
		o.source.Env.Warn(checked.Warning)
	}
	document := helmCheckDocument{newImpactDocument(o.source.Env, checked.Impacted), checked.Operation.Release, checked.Operation.Verb}
	if err := o.print(document, checked.Operation); err != nil {
		return err
	}
	return cli.Exit(cli.FailOnError.Code(document.Report))
}

func (o *helmCheckOptions) print(document helmCheckDocument, op helm.Operation) error {
	if o.output.Structured() {
		return o.output.Print(document)
	}
	page, prose := o.output.Page(), o.output.Prose()
	summary := "'" + op.Command + "' would delete nothing"
	if len(document.Objects)+len(document.Outside) > 0 {
		page.Impact(document.Impact)
		prose.Blank()
		summary = "'" + op.Command + "' would delete no object"
	}
	if len(document.Objects) > 0 {
		summary = "'" + op.Command + "' would reach " + report.ImpactTally(document.Impact)
	}
	if len(document.Findings) > 0 {
		prose.Findings(document.Findings)
		prose.Blank()
	}
	prose.Gaps(document.Report.Gaps)
	switch {
	case len(document.Findings) > 0:
		summary += ". Do not run it: " + text.Count(len(document.Findings), "error") + "."
	case document.LowerBound:
		summary += ", of what could be read. That does not show it to be safe."
	case len(document.Objects) > 0:
		summary += ". None is another release's, or protected."
	default:
		summary += "."
	}
	prose.Say(summary)
	prose.DataVerdict(document.Impact, document.LowerBound)
	return errors.Join(page.Err(), prose.Err())
}
