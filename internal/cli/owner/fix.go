package owner

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type fixOptions struct {
	*inspector
	env     *cli.Env
	output  *cli.Output
	writes  *cli.Writes
	restore *restore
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
	o := &fixOptions{inspector: newInspector(env, cmd), env: env, output: cli.NewOutput(env, cmd), orphans: repair.LeaveOrphans}
	o.addScopeFlags(cmd)
	o.writes, o.restore = cli.NewWrites(env, cmd, o.output), newRestore(cmd, o.inspector)
	o.failOn.AddFlag(cmd)
	cli.AddChoiceFlag(cmd, &o.orphans, "orphans", "Where an owner is really gone, leave the object to the collector, or keep it",
		repair.LeaveOrphans, repair.KeepOrphans)
	cmd.Flags().StringSliceVarP(&o.source.Files, "filename", "f", nil,
		"With --against-cluster, the manifests to print repaired: a file, a folder, a .tar.gz, or - for stdin")
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(o.source.Files) > 0 && !o.restore.againstCluster {
			return cli.UsageError(cmd, "a dump cannot be repaired: add --against-cluster to print its manifests ready for this cluster, "+
				"or use --from-backup to put its references back on live objects")
		}
		return o.run(cmd.Context(), args)
	}
	return cmd
}

func (o *fixOptions) run(ctx context.Context, args []string) error {
	if err := o.restore.validate(); err != nil {
		return err
	}
	o.source.Concurrency = o.writes.Concurrency
	if o.restore.againstCluster {
		return o.printMended(ctx, args)
	}
	found, p, err := o.plan(ctx, args)
	if err != nil {
		return err
	}
	document := report.New(found.Inventory, found.result.Findings, found.result.Gaps)
	objects, _ := found.selection.Count(found.Inventory)
	document.Summary.Objects = objects
	o.env.AimRemedies(document.Findings)
	o.env.AimRemedies(found.result.Outside)
	warnOfOutside(o.env, "", found.result.Outside)
	if len(p.LeftAlone) == 0 {
		o.writes.Idle = "Nothing to repair in " + text.Count(objects, "object") + "."
	}
	return finishWrites(ctx, o.writes, o.output, p, document, o.codeOfLeft(p, document.Findings))
}

func (o *fixOptions) plan(ctx context.Context, args []string) (*inspection, *plan.Plan, error) {
	if len(o.restore.backup) > 0 {
		return o.restore.compareWithBackup(ctx, args)
	}
	found, err := o.inspect(ctx, args)
	if err != nil {
		return nil, nil, err
	}
	var p plan.Plan
	byHelm := func(f finding.Finding) bool { return helm.Repairs(f.Check) }
	repair.Fix(&p, found.result.Graph, slices.DeleteFunc(slices.Clone(found.result.Findings), byHelm), o.orphans)
	if slices.ContainsFunc(found.result.Findings, byHelm) {
		helm.NewIndex(found.Inventory).Repair(&p, found.result.Findings)
	}
	for _, f := range found.unsettled {
		p.LeftAlone = append(p.LeftAlone, plan.LeftAlone{Object: f.Object, Check: f.Check, Reason: "it is still changing; run this again"})
	}
	return found, &p, nil
}

// codeOfLeft applies --fail-on to the findings that the plan does not repair.
func (o *fixOptions) codeOfLeft(p *plan.Plan, findings []finding.Finding) cli.ExitCode {
	type fault struct {
		object inventory.Ref
		check  string
	}
	left := map[fault]bool{}
	for _, l := range p.LeftAlone {
		left[fault{l.Object, l.Check}] = true
	}
	if slices.ContainsFunc(findings, func(f finding.Finding) bool { return left[fault{f.Object, f.Check}] && o.failOn.Fails(f.Severity) }) {
		return cli.ExitFindings
	}
	return cli.ExitClean
}

// finishWrites shows the report's gaps, and hands the plan to the shared step.
func finishWrites(ctx context.Context, writes *cli.Writes, output *cli.Output, p *plan.Plan, document *report.Report, code cli.ExitCode) error {
	if !output.Structured() && len(document.Gaps) > 0 {
		output.Prose().Gaps(document.Gaps)
		output.Prose().Blank()
	}
	return writes.Finish(ctx, p, document, document, code, cli.FailOnNever.Code(document))
}
