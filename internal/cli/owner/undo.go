package owner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type undoOptions struct {
	env           *cli.Env
	output        *cli.Output
	writes        *cli.Writes
	allowDeletion bool
}

func newUndo(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take back a run of any of the plugins",
		Long: `Revert the changes of one run, from its journal: by default, the latest on this cluster that was
not itself an undo. What someone has changed since is left alone. If the old state would get an
object deleted, as it does after most repairs, undo says so and asks.`,
		Example: `  # The latest run
  kubectl owner undo

  # One that 'kubectl owner history' lists, in a script, even if the collector then deletes objects
  kubectl owner undo 20260301-120000-5f2a --yes --allow-deletion`,
		Args: cobra.MatchAll(cobra.MaximumNArgs(1), func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "") { // as from an unset variable, which must not mean the latest
				return cli.UsageError(cmd, "the ID is empty")
			}
			return nil
		}),
	}
	o := &undoOptions{env: env, output: cli.NewOutput(env, cmd)}
	o.writes = cli.NewWrites(env, cmd, o.output)
	cmd.Flags().BoolVar(&o.allowDeletion, "allow-deletion", false, "Go ahead even if the garbage collector then deletes objects")
	cmd.ValidArgsFunction = o.completeID
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) }
	return cmd
}

func (o *undoOptions) run(ctx context.Context, args []string) error {
	client, cluster, err := o.writes.Connect(ctx)
	if err != nil {
		return err
	}
	dir, err := o.writes.Journals.Dir()
	if err != nil {
		return err
	}
	run, err := engine.ChooseRun(dir, strings.Join(args, ""), cluster)
	if err != nil {
		return err
	}
	o.writes.Undoes = run.ID
	o.output.Prose().Say(fmt.Sprintf("Undoing run %s of %s: %s", run.ID, run.Started.Local().Format(time.DateTime), run.Command))
	o.output.Prose().Blank()

	undo, err := client.PlanUndo(ctx, run, max(o.writes.Concurrency, 1))
	if err != nil {
		return err
	}
	if o.writes.DryRun == cli.DryRunNone {
		if err := journal.Settle(dir, undo.Settled); err != nil {
			o.env.Warn("history may go on saying partly-undone: " + err.Error())
		}
	}
	danger, gaps, err := engine.AssessUndo(ctx, o.env.Cluster(), undo.Plan)
	if err != nil {
		return err
	}
	if danger != "" {
		undo.Plan.Consents = append(undo.Plan.Consents, plan.Consent{Danger: danger, Flag: "--allow-deletion", Given: o.allowDeletion})
	}
	if len(undo.Plan.LeftAlone) == 0 {
		o.writes.Idle = "Nothing to change: that run is already undone. 'kubectl owner history' lists the others."
	}
	seen := inventory.New(time.Now())
	seen.Cluster = (*inventory.Cluster)(&cluster)
	document := report.New(seen, nil, append(undo.Gaps, gaps...))
	document.Summary.Objects = len(undo.Plan.Changes()) + len(undo.Plan.LeftAlone)
	code := cli.ExitClean
	if undo.Refused > 0 {
		code = cli.ExitFindings
	}
	return finishWrites(ctx, o.writes, o.output, undo.Plan, document, code)
}

func (o *undoOptions) completeID(_ *cobra.Command, args []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	if dir, err := o.writes.Journals.Dir(); err == nil && len(args) == 0 {
		runs, _, _ := journal.List(dir) // completion has no place for an error
		for _, run := range runs {
			ids = append(ids, cobra.CompletionWithDesc(text.Printable(run.ID), text.Printable(run.Command)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
