package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// DryRun is the value of --dry-run.
type DryRun string

// The values of --dry-run, as in kubectl.
const (
	DryRunNone   DryRun = "none"
	DryRunClient DryRun = "client"
	DryRunServer DryRun = "server"
)

// Writes is the step that ends every command that changes things: show the
// plan, ask, apply it, and say what came of it.
type Writes struct {
	Yes         bool
	DryRun      DryRun
	Concurrency int
	Journals    *Journals

	// Rehearse has every write dry-run on the server before the first real one.
	Rehearse bool
	// Idle is said when the plan is empty, in place of "Nothing to change."
	Idle string
	// Undoes is the run that the plan reverts.
	Undoes string

	env *Env
	cmd *cobra.Command
	out *Output
}

// NewWrites adds --yes, --dry-run, --journal-dir and --concurrency to a command.
func NewWrites(env *Env, cmd *cobra.Command, out *Output) *Writes {
	w := &Writes{DryRun: DryRunNone, Journals: NewJournals(cmd), env: env, cmd: cmd, out: out}
	cmd.Flags().BoolVarP(&w.Yes, "yes", "y", false, "Make the changes without asking")
	AddChoiceFlag(cmd, &w.DryRun, "dry-run", "Only show the changes, or also have the server judge them",
		DryRunNone, DryRunClient, DryRunServer)
	cmd.Flags().Lookup("dry-run").NoOptDefVal = string(DryRunClient)
	cmd.Flags().IntVar(&w.Concurrency, "concurrency", change.DefaultConcurrency, "Most changes in flight at once")
	return w
}

// Applied is how the step ended.
type Applied struct {
	change.Result
	// Code is 0 if nothing is left to do, 1 if changes are pending or were skipped,
	// and 2 if one failed or the run was interrupted.
	Code ExitCode
}

// Finish is Apply for a command with nothing more to say. It prints the
// document, which is r or embeds it, if -o asks for one, and returns what the
// command should: the plan's exit code, together with those given.
func (w *Writes) Finish(ctx context.Context, p *plan.Plan, r *report.Report, document any, codes ...ExitCode) error {
	applied, err := w.Apply(ctx, p, r)
	if err != nil {
		return err
	}
	if w.out.Structured() {
		if err := w.out.Print(document); err != nil {
			return err
		}
	}
	return Exit(append(codes, applied.Code)...)
}

// Apply shows the plan, asks, applies it, sums up, and records the changes in r.
// It prints no document, findings or gaps. After an error, nothing was changed.
func (w *Writes) Apply(ctx context.Context, p *plan.Plan, r *report.Report) (Applied, error) {
	if w.Concurrency < 1 {
		return Applied{}, UsageError(w.cmd, "--concurrency must be at least 1")
	}
	for i := range p.LeftAlone {
		p.LeftAlone[i].Remedy = w.env.WithClusterFlags(p.LeftAlone[i].Remedy)
	}
	for _, c := range p.Changes() {
		c.Remedy = w.env.WithClusterFlags(c.Remedy)
	}
	applied := Applied{Result: change.Pending(p), Code: ExitFindings}
	w.record(p, r, applied.Result)
	if err := w.show(p); err != nil {
		return applied, err
	}
	page := w.out.Prose()
	count := text.Count(len(applied.Outcomes), "change")
	switch {
	case len(applied.Outcomes) == 0:
		page.Say(cmp.Or(w.Idle, "Nothing to change."))
		return Applied{}, page.Err()
	case w.DryRun == DryRunClient:
		page.Say(count + " planned, and none made: this is a dry run.")
		return applied, page.Err()
	case w.DryRun == DryRunNone:
		if agreed, err := w.agree(ctx, p); !agreed {
			return applied, err
		}
	}

	result, err := w.apply(ctx, p)
	if err != nil && result.ID == "" {
		return applied, err
	}
	applied.Result = result
	w.record(p, r, result)
	w.sumUp(result, r.Changes)
	switch {
	case err != nil:
		w.env.Stderr().Say("error: " + err.Error())
		applied.Code = ExitFailed
	case result.Interrupted || result.Count(plan.Failed) > 0:
		applied.Code = ExitFailed
	case result.Count(plan.Done) == len(result.Outcomes):
		applied.Code = ExitClean
	}
	return applied, nil
}

func (w *Writes) record(p *plan.Plan, r *report.Report, result change.Result) {
	changes := make([]report.Change, len(result.Outcomes))
	for i, outcome := range result.Outcomes {
		changes[i] = report.NewChange(outcome.Change, outcome.Status, outcome.Message)
	}
	r.Planned = report.NewPlanned(p, changes, result.ID)
}

func (w *Writes) show(p *plan.Plan) error {
	page := w.out.Prose()
	// A document has the plan in it, but comes too late for someone who is asked.
	if !w.out.Structured() || w.DryRun == DryRunNone && w.willAsk(p) {
		page.Diff(p.Changes())
		page.LeftAlone(p.LeftAlone)
	}
	for _, warning := range p.Warnings {
		w.env.Warn(warning)
	}
	for _, warning := range dangers(p) {
		w.env.Warn(warning)
	}
	return page.Err()
}

// Connect returns the engine's client, and which cluster it writes to.
func (w *Writes) Connect(ctx context.Context) (*change.Client, journal.Cluster, error) {
	config, err := w.env.RESTConfig()
	if err != nil {
		return nil, journal.Cluster{}, err
	}
	client, err := change.NewClient(config)
	if err != nil {
		return nil, journal.Cluster{}, err
	}
	cluster, err := client.Identify(ctx)
	cluster.Context = w.env.ContextName()
	return client, cluster, err
}

// DryRun has the API server judge a plan, and store nothing.
func (e *Env) DryRun(ctx context.Context, p *plan.Plan) (change.Result, error) {
	config, err := e.RESTConfig()
	if err != nil {
		return change.Result{}, err
	}
	client, err := change.NewClient(config)
	if err != nil {
		return change.Result{}, err
	}
	return client.Apply(ctx, p, change.Options{Concurrency: 1, DryRun: true})
}

func (w *Writes) apply(ctx context.Context, p *plan.Plan) (change.Result, error) {
	client, cluster, err := w.Connect(ctx)
	if err != nil {
		return change.Result{}, err
	}
	dir, err := w.Journals.Dir()
	if err != nil {
		return change.Result{}, err
	}
	progress := w.env.Progress()
	defer progress.Clear()
	command := append(strings.Fields(w.cmd.CommandPath()), w.cmd.Flags().Args()...)
	return client.Apply(ctx, p, change.Options{
		JournalDir:  dir,
		Header:      journal.Header{Command: text.Command(command...), Cluster: cluster, Undoes: w.Undoes},
		Concurrency: w.Concurrency, DryRun: w.DryRun == DryRunServer, Rehearse: w.Rehearse,
		Progress: func(settled, total int) {
			progress.Show(fmt.Sprintf("%s of %s", text.Number(settled), text.Count(total, "change")))
		},
	})
}

func (w *Writes) sumUp(result change.Result, changes []report.Change) {
	page := w.out.Prose()
	page.Setbacks(changes)
	lead := text.Count(result.Count(plan.Done), "change") + " done"
	if w.DryRun == DryRunServer {
		lead = "Dry run: " + text.Count(result.Count(plan.Planned), "change") + " would succeed"
	}
	if result.Interrupted {
		lead = "Interrupted: " + lead
	}
	page.Say(fmt.Sprintf("%s, %s skipped, %s failed.",
		lead, text.Number(result.Count(plan.Skipped)), text.Number(result.Count(plan.Failed))))
	if w.DryRun == DryRunNone && result.Count(plan.Done) < len(result.Outcomes) {
		page.Say("Running the command again plans what is left, from the cluster as it is then.")
	}
	if result.Undoable() && w.Undoes == "" {
		page.Say("To take this back:")
		page.Command(2, w.Journals.UndoCommand(w.env, result.ID))
	}
}
