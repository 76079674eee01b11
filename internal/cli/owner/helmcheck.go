package owner

import (
	"context"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/gate"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

type helmCheckOptions struct {
	source cli.Source
	output *cli.Output

	helm helmProgram
	gate gate.Options

	files, set         []string
	revision           int
	install, uninstall bool
}

type helmCheckDocument struct {
	impactDocument
	Release   helm.ID            `json:"release"`
	Operation helm.Verb          `json:"operation"`
	Hooks     []helm.RunningHook `json:"hooks"`
}

func newHelmCheck(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "helm-check RELEASE (CHART | -f FILE | --rollback REVISION | --uninstall) [-- HELM FLAGS]",
		Short: "Stop a helm command that would destroy data, or delete what is not its own",
		Long: `List what a helm upgrade, rollback or uninstall would delete, and what would go with that. Nothing
is changed. Give -n as you give it to helm, and helm's other flags after --. A chart is rendered by
your own helm, in a dry run of the upgrade.

It exits 1 if data would be destroyed, if something would go that the release did not make, or if
Helm would fail; and 3 if something could not be read, or a hook has the right to delete.`,
		Example: `  # Before an upgrade, with its values and flags
  kubectl owner helm-check web ./chart -n shop -f values.yaml -- --atomic

  # Before a rollback, which may take one claim along
  kubectl owner helm-check web -n shop --rollback 4 --allow pvc/cache

  # Before an uninstall that is meant to destroy the release's data
  kubectl owner helm-check web -n shop --uninstall --allow-data-loss

  # With a manifest that is rendered already
  helm template web ./chart -n shop --is-upgrade --dry-run=server | kubectl owner helm-check web -n shop -f -`,
	}
	o := &helmCheckOptions{source: cli.Source{Env: env}, output: cli.NewOutput(env, cmd, markdown), helm: helmProgram{env: env}}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "With a chart, a values file; without, the output of helm template. - is stdin")
	flags.StringArrayVar(&o.set, "set", nil, "With a chart, values as for helm")
	flags.BoolVar(&o.install, "install", false, "The release need not exist yet, as for helm upgrade --install")
	flags.IntVar(&o.revision, "rollback", 0, "Check a rollback to this revision, or 0 for the previous one")
	flags.BoolVar(&o.uninstall, "uninstall", false, "Check an uninstall")
	flags.StringVar(&o.helm.path, "helm", "helm", "The helm program")
	flags.StringVar(&o.helm.stated, "helm-version", "", "The version of Helm that will run the command, if not that of --helm")
	addGateFlags(cmd, &o.gate)
	flags.StringSliceVar(&o.source.Files, "dump", nil, "Read a dump or snapshot instead of a cluster")
	flags.BoolVar(&o.source.Complete, "complete", false, "Take the dump to hold every object of the kinds in it")
	o.source.AddConcurrencyFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var client helm.Client
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			args, client.Flags, client.KnowsFlags = args[:dash], args[dash:], true
		}
		hasChart := len(args) == 2
		upgrade := hasChart || len(o.files) > 0
		chosen := slices.DeleteFunc([]bool{upgrade, flags.Changed("rollback"), o.uninstall}, func(given bool) bool { return !given })
		switch {
		case len(args) == 0 || len(args) > 2:
			return cli.UsageError(cmd, "name one release, and perhaps its chart; its namespace goes in -n, and helm's flags after --")
		case len(chosen) != 1:
			return cli.UsageError(cmd, "give one of a chart, -f, --rollback and --uninstall")
		case o.revision < 0:
			return cli.UsageError(cmd, "--rollback needs a revision, or 0 for the previous one")
		case o.install && !upgrade:
			return cli.UsageError(cmd, "--install needs a chart or -f")
		case !hasChart && (len(o.files) > 1 || len(o.set) > 0):
			return cli.UsageError(cmd, "values need a chart; without one, give -f once, with the output of helm template")
		case hasChart && !o.source.Live():
			return cli.UsageError(cmd, "helm renders a chart against the cluster; with --dump, give -f the output of helm template")
		case slices.Contains(o.files, "-") && slices.Contains(o.source.Files, "-"):
			return cli.UsageError(cmd, "-f and --dump cannot both read stdin")
		}
		return o.run(cmd.Context(), args, client)
	}
	return cmd
}

func (o *helmCheckOptions) request(ctx context.Context, args []string, client helm.Client) (r engine.HelmCheckRequest, err error) {
	r = engine.HelmCheckRequest{Release: helm.ID{Name: args[0]}, Verb: helm.Upgrade, Install: o.install, Revision: o.revision, Gate: o.gate, Client: client}
	if r.Release.Namespace, err = o.source.Namespace(); err != nil {
		return r, err
	}
	if r.Client.Version, err = o.helm.version(ctx); err != nil {
		return r, err
	}
	switch {
	case o.uninstall:
		r.Verb = helm.Uninstall
	case len(args) == 2:
		r.Client.KnowsFlags = true
		r.Install = r.Install || slices.Contains(client.Flags, "--install") || slices.Contains(client.Flags, "-i")
		words := append(slices.Clone(args), "--install="+strconv.FormatBool(r.Install))
		for _, file := range o.files {
			words = append(words, "--values="+file)
		}
		for _, value := range o.set {
			words = append(words, "--set="+value)
		}
		r.Next, err = o.helm.dryRun(ctx, words, client.Flags)
	case len(o.files) == 1:
		var next helm.Manifest
		next, err = readManifest(o.source.Env.In, o.files[0])
		r.Next = func(string) (helm.Manifest, error) { return next, nil }
	default:
		r.Verb = helm.Rollback
	}
	return r, err
}

func (o *helmCheckOptions) run(ctx context.Context, args []string, client helm.Client) error {
	request, err := o.request(ctx, args, client)
	if err != nil {
		return err
	}
	checked, err := engine.HelmCheck(ctx, o.source.Open(), request)
	if err != nil {
		return err
	}
	for _, warning := range checked.Warnings {
		o.source.Env.Warn(warning)
	}
	document := helmCheckDocument{newImpactDocument(o.source.Env, checked.Impacted), checked.Operation.Release, checked.Operation.Verb, checked.Hooks}
	if err := o.print(document, checked.Operation); err != nil {
		return err
	}
	return cli.Exit(cli.FailOnError.Code(document.Report))
}

func (o *helmCheckOptions) print(document helmCheckDocument, op helm.Operation) error {
	if o.output.Structured() {
		return o.output.Print(document)
	}
	var notes []string
	for _, hook := range document.Hooks {
		if hook.Harmless() {
			notes = append(notes, "The "+hook.String()+".")
		}
	}
	return document.writeGated(o.output, report.Cascade{Subject: "'" + op.Command + "'", Notes: notes})
}
