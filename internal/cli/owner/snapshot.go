package owner

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/impact"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// snapshotNeeds are the bodies that read-only commands other than audit need.
var snapshotNeeds = [][]inventory.Need{
	// One line for each command.
	impact.SnapshotNeeds,
	pivot.Needs(),
}

func newSnapshot(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Save what the read-only commands need, with no Secret values",
		Long: `Write the cluster's ownership to stdout: names, labels, references, finalizers, the kinds that
are served, and what could not be read. It holds no Secret values. Every read-only command takes
it with -f.`,
		Example: `  # Save the cluster before an upgrade, and audit it later, anywhere
  kubectl owner snapshot -A > before.json
  kubectl owner audit -f before.json`,
		Args: cobra.NoArgs,
	}
	in := newInspector(env, cmd)
	in.source.AddConcurrencyFlag(cmd)
	in.read.Needs = slices.Concat(snapshotNeeds...)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return snapshot(cmd.Context(), env, in) }
	return cmd
}

// snapshot audits first, so that the file holds what the second look found.
func snapshot(ctx context.Context, env *cli.Env, in *inspector) error {
	found, err := in.inspect(ctx, nil)
	if err != nil {
		return err
	}
	found.doubtUnsettled()
	if err := dump.WriteSnapshot(env.Out, found.Inventory); err != nil {
		return err
	}
	page := env.Stderr()
	page.Gaps(inventory.SortGaps(found.Gaps))
	page.Say("Saved " + text.Count(len(found.Objects()), "object") + ".")
	if len(found.Gaps) > 0 {
		return cli.ExitIncomplete
	}
	return nil
}

// doubtUnsettled keeps a deletion in progress from reading, in the file, as a missing owner.
func (found *inspection) doubtUnsettled() {
	for _, f := range found.unsettled {
		if o := found.Get(f.Object.Key()); o != nil {
			for _, link := range found.result.Graph.Links(o) {
				if link.Why == graph.NotFound {
					found.Doubt(link.Key)
				}
			}
		}
	}
}
