package owner

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type historyOptions struct {
	env      *cli.Env
	output   *cli.Output
	journals *cli.Journals
}

type historyReport struct {
	*report.Report
	Runs []engine.PastRun `json:"runs"`
}

func newHistory(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List the runs that changed something",
		Long:  "List the journalled runs of all four plugins, on every cluster, the latest last. It needs no cluster.",
		Example: `  # The runs, and what undoing one would change
  kubectl owner history
  kubectl owner undo 20260301-120000-5f2a --dry-run=client`,
		Args: cobra.NoArgs,
	}
	o := &historyOptions{env: env, output: cli.NewOutput(env, cmd), journals: cli.NewJournals(cmd)}
	cmd.RunE = func(*cobra.Command, []string) error { return o.run() }
	return cmd
}

func (o *historyOptions) run() error {
	dir, err := o.journals.Dir()
	if err != nil {
		return err
	}
	answer, runs, err := engine.History(dir)
	if err != nil {
		return err
	}
	document := historyReport{newReport(o.env, answer), runs}
	if o.output.Structured() {
		err = o.output.Print(document)
	} else {
		err = o.print(document, dir)
	}
	return cmp.Or(err, cli.Exit(cli.FailOnNever.Code(document.Report)))
}

func (o *historyOptions) print(document historyReport, dir string) error {
	page, prose := o.output.Page(), o.output.Prose()
	var rows []report.Row
	for _, run := range document.Runs {
		command := run.Command
		if run.Undoes != "" {
			command = "undo of " + run.Undoes
		}
		rows = append(rows, report.Row{Cells: report.Cells(
			run.ID, duration.HumanDuration(time.Since(run.Started)), cmp.Or(run.Cluster.Context, run.Cluster.Server),
			text.Number(run.Written)+"/"+text.Number(run.Planned), string(run.State), command,
		)})
	}
	if len(rows) == 0 {
		prose.Say("No runs are journalled in " + dir + ".")
	} else {
		page.Table([]string{"ID", "AGE", "CONTEXT", "CHANGES", "STATE", "COMMAND"}, rows)
	}
	prose.Gaps(document.Gaps)
	return cmp.Or(page.Err(), prose.Err())
}
