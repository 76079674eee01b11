package owner

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/impact"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

type unstickOptions struct {
	source    cli.Source
	output    *cli.Output
	writes    *cli.Writes
	finalizer string
	all       bool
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
	cmd.Flags().BoolVar(&o.all, "all", false, "Every terminating object in the namespace that has the finalizer")
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = o.run
	return cmd
}

func (o *unstickOptions) targets(cmd *cobra.Command, args []string) ([]cli.Target, error) {
	if o.finalizer == "" {
		return nil, cli.UsageError(cmd, "name the finalizer to remove with --finalizer; 'kubectl owner why' shows which one holds an object")
	}
	if !o.all {
		return namedTargets(cmd, args)
	}
	targets, err := cli.ParseTargets(args)
	if slices.ContainsFunc(targets, func(t cli.Target) bool { return t.Name != "" }) {
		return nil, cli.UsageError(cmd, "give either names or --all")
	}
	return targets, err
}

func (o *unstickOptions) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	targets, err := o.targets(cmd, args)
	if err != nil {
		return err
	}
	r, err := readForImpact(ctx, &o.source, targets)
	if err != nil {
		return err
	}
	var chosen []*inventory.Object
	result, err := r.predict(ctx, func() (s graph.Scenario, err error) {
		chosen, err = o.choose(r)
		return impact.Unsticking(chosen, o.finalizer), err
	})
	if err != nil {
		return err
	}
	p, document := impact.Unstick(chosen, o.finalizer), newImpactDocument(r.Inventory, result)
	prose := o.output.Prose()
	switch {
	case len(result.Objects) == 0:
		prose.Gaps(document.Report.Gaps)
	case !o.output.Structured() || !o.writes.Yes && o.source.Env.Interactive():
		prose.Say("Once finalizer " + o.finalizer + " is removed:")
		prose.Blank()
		if err := document.write(prose, prose, "The removal", ""); err != nil {
			return err
		}
		prose.Blank()
	}
	if o.all {
		o.writes.Idle = "No terminating object in namespace " + r.namespace + " has the finalizer " + o.finalizer + "."
	}
	return o.writes.Finish(ctx, p, document.Report, document, cli.FailOnNever.Code(document.Report))
}

func (o *unstickOptions) choose(r *reach) ([]*inventory.Object, error) {
	if o.all {
		if err := r.CheckNamespace(r.namespace); err != nil {
			return nil, err
		}
		selection, err := cli.Select(r.Inventory, r.targets, r.namespace, nil)
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(selection.Objects(r.Inventory), func(object *inventory.Object) bool {
			return object.Namespace != r.namespace || !object.Terminating() || !object.HasFinalizer(o.finalizer)
		}), nil
	}
	named, err := r.roots()
	for _, object := range named {
		if !object.Terminating() {
			return nil, fmt.Errorf("%s is not terminating, so its finalizers hold nothing up; nothing was changed", object)
		}
	}
	return named, err
}
