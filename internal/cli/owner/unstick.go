package owner

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
)

type unstickOptions struct {
	source        cli.Source
	output        *cli.Output
	writes        *cli.Writes
	finalizer     string
	all           bool
	allowDataLoss bool
}

func newUnstick(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unstick (TYPE/NAME… | [TYPE[,TYPE…]] --all) --finalizer NAME",
		Short: "Remove one finalizer from terminating objects, knowing what then goes",
		Long: `Remove one finalizer from objects that are terminating, and leave their other finalizers alone. It
first shows what is then deleted, and asks.

This cannot be undone, and whatever the finalizer's controller would have cleaned up stays behind.
Run 'kubectl owner why' first: there may be a better remedy.`,
		Example: `  # One object whose operator is gone for good
  kubectl owner unstick backup/nightly -n shop --finalizer backups.example.com/cleanup

  # See what it would do to every terminating object in the namespace
  kubectl owner unstick --all -n shop --finalizer backups.example.com/cleanup --dry-run`,
	}
	o := &unstickOptions{source: cli.Source{Env: env}, output: cli.NewOutput(env, cmd)}
	o.writes = cli.NewWrites(env, cmd, o.output)
	cmd.Flags().StringVar(&o.finalizer, "finalizer", "", "The finalizer to remove (required)")
	cmd.Flags().BoolVar(&o.allowDataLoss, "allow-data-loss", false, "Go ahead even if a disk or a snapshot is then destroyed")
	cmd.Flags().BoolVar(&o.all, "all", false, "Every terminating object in the namespace that has the finalizer")
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = o.run
	return cmd
}

func (o *unstickOptions) targets(cmd *cobra.Command, args []string) ([]selection.Target, error) {
	if o.finalizer == "" {
		return nil, cli.UsageError(cmd, "name the finalizer to remove with --finalizer; 'kubectl owner why' shows which one holds an object")
	}
	if !o.all {
		return namedTargets(cmd, args)
	}
	targets, err := selection.ParseTargets(args)
	if slices.ContainsFunc(targets, func(t selection.Target) bool { return t.Name != "" }) {
		return nil, cli.UsageError(cmd, "give either names or --all")
	}
	return targets, err
}

func (o *unstickOptions) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	targets, badTargets := o.targets(cmd, args)
	namespace, badConfig := o.source.Namespace()
	if err := cmp.Or(badTargets, badConfig); err != nil {
		return err
	}
	request := engine.UnstickRequest{Scope: engine.Scope{Namespace: namespace, Targets: targets}, Finalizer: o.finalizer, All: o.all, AllowDataLoss: o.allowDataLoss}
	impacted, p, err := engine.Unstick(ctx, o.source.Open(), request, o.source.Env.DryRun)
	if err != nil {
		return err
	}
	document := newImpactDocument(o.source.Env, impacted)
	prose := o.output.Prose()
	switch {
	case len(document.Objects) == 0:
		prose.Gaps(document.Report.Gaps)
	case !o.output.Structured() || !o.writes.Yes && o.source.Env.Interactive():
		prose.Say("Once finalizer " + o.finalizer + " is removed:")
		prose.Blank()
		if err := document.write(prose, prose, report.Cascade{Subject: "The removal", NoGate: true}); err != nil {
			return err
		}
		prose.Blank()
	}
	if o.all {
		o.writes.Idle = "No terminating object in namespace " + namespace + " has the finalizer " + o.finalizer + "."
	}
	return o.writes.Finish(ctx, p, document.Report, document, cli.FailOnNever.Code(document.Report))
}
