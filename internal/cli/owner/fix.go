package owner

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type fixOptions struct {
	*auditFlags
	env     *cli.Env
	output  *cli.Output
	writes  *cli.Writes
	orphans repair.Orphans
	failOn  cli.FailOn
}

func newFix(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix [TYPE[,TYPE…] | TYPE/NAME…]",
		Short: "Repair what audit finds, where that is safe",
		Long: `Plan a repair for each finding that has a safe one, show it, and ask. It never deletes an object,
strips a finalizer, or makes a change that would get an object deleted. What it leaves alone, it
lists. 'kubectl owner undo' takes a run back.`,
		Example: `  # Repair the current namespace, or just look at the plan for the whole cluster
  kubectl owner fix
  kubectl owner fix -A --dry-run=server

  # Keep an object whose owner is really gone
  kubectl owner fix secret/db-login -n shop --orphans=keep

  # Restore a backup without losing objects to the garbage collector
  kubectl owner fix -f backup.yaml --against-cluster | kubectl apply -f -
  kubectl owner fix --from-backup backup.yaml`,
	}
	o := &fixOptions{auditFlags: newAuditFlags(env, cmd), env: env, output: cli.NewOutput(env, cmd), orphans: repair.LeaveOrphans}
	o.addChecks()
	o.writes = cli.NewWrites(env, cmd, o.output)
	o.failOn.AddFlag(cmd)
	cli.AddChoiceFlag(cmd, &o.orphans, "orphans", "Where an owner is really gone, leave the object to the collector, or keep it",
		repair.LeaveOrphans, repair.KeepOrphans)
	cmd.Flags().StringSliceVarP(&o.source.Files, "filename", "f", nil,
		"With --against-cluster, the manifests to print repaired: a file, a folder, a .tar.gz, or - for stdin")
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(o.source.Files) > 0 && !o.againstCluster {
			return cli.UsageError(cmd, "a dump cannot be repaired: add --against-cluster to print its manifests ready for this cluster, "+
				"or use --from-backup to put its references back on live objects")
		}
		return o.run(cmd.Context(), args)
	}
	return cmd
}

func (o *fixOptions) run(ctx context.Context, args []string) error {
	request, err := o.auditRequest(o.scope(args))
	if err != nil {
		return err
	}
	restore, err := o.restoreRequest(request.Scope)
	if err != nil {
		return err
	}
	o.source.Concurrency = o.writes.Concurrency
	var (
		found *engine.Audited
		p     *plan.Plan
	)
	switch {
	case o.againstCluster:
		return o.printRepaired(ctx, restore)
	case len(o.backup) > 0:
		found, p, err = engine.CompareWithBackup(ctx, o.source.Open(), restore)
	default:
		found, p, err = engine.Fix(ctx, o.source.Open(), request, o.orphans)
	}
	if err != nil {
		return err
	}
	sayMatched(o.env, found)
	if len(p.LeftAlone) == 0 {
		o.writes.Idle = "Nothing to repair in " + text.Count(found.Covered, "object") + "."
	}
	left := o.failOn.Code(&report.Report{Findings: engine.Unrepaired(p, found.Findings)})
	return finishWrites(ctx, o.writes, o.output, p, newReport(o.env, found.Answer), left)
}
