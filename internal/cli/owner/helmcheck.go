package owner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/impact"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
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
	var next helm.Manifest
	if o.rendered != "" {
		if next, err = readManifest(o.source.Env, o.rendered); err != nil {
			return err
		}
	}
	reading, err := o.readRelease(ctx, name)
	if err != nil {
		return err
	}
	protected, err := o.protectedKinds(reading.Inventory)
	if err != nil {
		return err
	}
	op, err := o.operation(reading, name, next)
	if err != nil {
		return err
	}
	o.warnOfAdoptions(ctx, reading, op)
	document, err := o.judge(ctx, reading, op, protected)
	if err != nil {
		return err
	}
	o.source.Env.AimRemedies(document.Findings)
	if err := o.print(helmCheckDocument{document, op.Release, op.Verb}, op); err != nil {
		return err
	}
	return cli.Exit(cli.FailOnError.Code(document.Report))
}

// readRelease reads a dump whole, but of a cluster only the release's records.
func (o *helmCheckOptions) readRelease(ctx context.Context, name string) (*cli.Reading, error) {
	if !o.source.Live() {
		return o.source.Read(ctx, live.Options{Needs: slices.Concat(helm.Needs(), impact.NeedsFor(nil))})
	}
	stored, err := connectToRecords(ctx, &o.source)
	if err != nil {
		return nil, err
	}
	gaps := stored.fetch(ctx, stored.Namespace, name)
	if len(helm.NewIndex(stored.Inventory).StoredIn([]string{name})) > 0 {
		return stored.Reading, nil
	}
	if len(gaps) > 0 {
		return nil, fmt.Errorf("cannot look for release %s: %s in namespace %s could not be read (%s)",
			name, gaps[0].Resource, stored.Namespace, gaps[0].Reason)
	}
	stored.fetch(ctx, "", name) // helm itself looks no further, so neither is a failure here a gap
	return stored.Reading, nil
}

func (o *helmCheckOptions) protectedKinds(inv *inventory.Inventory) (protected []schema.GroupKind, err error) {
	for _, word := range o.protect {
		kinds, err := cli.ResolveKinds(inv, word)
		if err != nil {
			return nil, fmt.Errorf("--protect: %w", err)
		}
		protected = append(protected, kinds...)
	}
	return protected, nil
}

func (o *helmCheckOptions) operation(reading *cli.Reading, name string, next helm.Manifest) (helm.Operation, error) {
	namespace, err := o.source.Namespace()
	if err != nil {
		return helm.Operation{}, err
	}
	id := helm.ID{Namespace: namespace, Name: name}
	release, err := helm.NewIndex(reading.Inventory).Find(id)
	switch absent := errors.Is(err, helm.ErrNoRelease); {
	case absent && o.install && namespace != "" && reading.Client == nil && !helm.ListedRecords(reading.Inventory, namespace):
		return helm.Operation{}, fmt.Errorf("%w, but the dump does not prove that there is none; give a snapshot, "+
			"or every Secret and ConfigMap of the namespace with --complete", err)
	case absent && o.install && namespace != "":
		return helm.FirstInstall(id, next), nil
	case absent && o.rendered != "":
		return helm.Operation{}, fmt.Errorf("%w; check the name and -n or, before a first install, give -n and --install", err)
	case absent:
		return helm.Operation{}, fmt.Errorf("%w; check the name and -n", err)
	case err != nil:
		return helm.Operation{}, err
	case o.rendered != "":
		return release.Upgrade(next)
	case o.uninstall:
		return release.Uninstall()
	default:
		return release.Rollback(o.revision)
	}
}

// warnOfAdoptions only warns: whether a failure is rolled back depends on flags that are not known here.
func (o *helmCheckOptions) warnOfAdoptions(ctx context.Context, reading *cli.Reading, op helm.Operation) {
	ix := helm.NewIndex(reading.Inventory)
	if reading.Client != nil {
		_ = reading.Client.Confirm(ctx, reading.Inventory, ix.Added(op), nil) // the verdict does not depend on these
	}
	if warning := ix.AdoptionWarning(op); warning != "" {
		o.source.Env.Warn(warning)
	}
}

// judge reads on only if something would be deleted, which for most upgrades is not so.
func (o *helmCheckOptions) judge(ctx context.Context, reading *cli.Reading, op helm.Operation, protected []schema.GroupKind) (impactDocument, error) {
	deletes, unproven, err := lookUpDeletes(ctx, reading, op)
	if err != nil {
		return impactDocument{}, err
	}
	if len(deletes) == 0 {
		reading.Gaps = unproven
		return newImpactDocument(reading.Inventory, impact.Of(graph.New(reading.Inventory), nil)), nil
	}
	around := &reach{Reading: reading}
	if reading.Client != nil {
		if around, err = readForImpact(ctx, &o.source, nil); err != nil {
			return impactDocument{}, err
		}
		if _, unproven, err = lookUpDeletes(ctx, around.Reading, op); err != nil {
			return impactDocument{}, err
		}
	}
	ix := helm.NewIndex(around.Inventory)
	result, err := around.predict(ctx, func() (graph.Scenario, error) {
		deletes, _ := ix.Deletes(op)
		return graph.Scenario{Deletes: deletes}, nil
	})
	if err != nil {
		return impactDocument{}, err
	}
	if around.Client != nil {
		stored := records{around.Reading, helm.Drivers}
		if gaps := stored.fetchCurrent(ctx, ""); len(gaps) > 0 {
			around.Gaps = slices.Concat(around.Gaps, gaps, stored.fetchCurrent(ctx, around.Namespace))
		}
		ix = helm.NewIndex(around.Inventory)
	}
	doomed, reasons := make([]finding.Affected, len(result.Objects)), ix.Reasons(op)
	for i, reached := range result.Objects {
		if rest, direct := strings.CutPrefix(reached.Reason, graph.Requested); direct {
			result.Objects[i].Reason = reasons[reached.Object.Key()] + rest
		}
		doomed[i] = finding.Affected{Object: reached.Object, Outcome: reached.Outcome}
	}
	findings, gaps := ix.Gate(op, doomed, protected)
	result.Gaps = slices.Concat(result.Gaps, unproven, gaps)
	document := newImpactDocument(around.Inventory, result)
	document.SetFindings(findings)
	return document, interruption(ctx)
}

// lookUpDeletes returns what Helm would delete, and the gaps where that is not known.
func lookUpDeletes(ctx context.Context, reading *cli.Reading, op helm.Operation) ([]graph.Delete, []inventory.Gap, error) {
	ix := helm.NewIndex(reading.Inventory)
	if _, unseen := ix.Deletes(op); reading.Client != nil {
		_ = reading.Client.Confirm(ctx, reading.Inventory, unseen, impact.ListNeeds) // what ctx's end leaves unread is doubted
	}
	deletes, unseen := ix.Deletes(op)
	return deletes, ix.Unproven(notLookedUp(reading, unseen)), interruption(ctx)
}

func (o *helmCheckOptions) print(document helmCheckDocument, op helm.Operation) error {
	if o.output.Structured() {
		return o.output.Print(document)
	}
	page, prose := o.output.Page(), o.output.Prose()
	summary := "'" + op.Command + "' would delete nothing"
	if len(document.Objects) > 0 {
		page.Impact(document.Result)
		prose.Blank()
		summary = "'" + op.Command + "' would reach " + report.ImpactTally(document.Result)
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
	return errors.Join(page.Err(), prose.Err())
}
