package pivotprepare

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine/move"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

func (o *options) runPrepare(ctx context.Context, q move.Question) error {
	prepared, err := move.Prepare(ctx, q)
	if err != nil {
		return err
	}
	doc := o.newMoveReport(prepared.Assessed)
	if prepared.NoMetal3() {
		return o.sayNoMetal3(doc)
	}
	if o.writes.DryRun == cli.DryRunNone {
		if doc.Expected, err = move.SaveList(q, prepared); err != nil {
			return err
		}
	}

	page := o.out.Prose()
	if !o.out.Structured() {
		writeProblems(page, doc.Report)
	}
	if prepared.Held != "" {
		o.writes.Idle = "Nothing was changed, since " + prepared.Held + ", and a move label could then wipe a host."
	}
	applied, err := o.writes.Apply(ctx, prepared.Plan, doc.Report)
	if err != nil {
		return err
	}
	if applied.Count(plan.Done) > 0 && !applied.Interrupted {
		// Only a plan that was carried out whole has stopped the operator.
		q.StopOperator = q.StopOperator && applied.Code == cli.ExitClean
		if err := o.reassess(ctx, q, doc); err != nil {
			o.env.Stderr().Say("error: the changes were made, but the result could not be checked: " + err.Error())
			applied.Code = cli.ExitFailed
		}
	}
	codes := []cli.ExitCode{applied.Code, o.failOn.Code(doc.Report)}
	if prepared.Held != "" && len(doc.Gaps) == 0 {
		codes = append(codes, cli.ExitFindings)
	}
	if applied.Code != cli.ExitClean || prepared.Held != "" {
		doc.nextSteps = steps("")
	}
	if o.out.Structured() {
		return cmp.Or(o.out.Print(doc), cli.Exit(codes...))
	}
	o.conclude(doc, applied)
	return cmp.Or(page.Err(), cli.Exit(codes...))
}

// reassess replaces what the plan was expected to leave with what it did leave,
// and tells of any finding that the user has not been shown.
func (o *options) reassess(ctx context.Context, q move.Question, doc *moveReport) error {
	assessed, err := move.Reassess(ctx, q)
	if err != nil {
		return err
	}
	shown := map[string]bool{}
	for _, f := range doc.Findings {
		shown[f.Object.String()+f.Message] = true
	}
	now := o.newMoveReport(assessed)
	now.Planned, now.Expected = doc.Planned, doc.Expected
	*doc = *now
	news := slices.DeleteFunc(slices.Clone(now.Findings), func(f finding.Finding) bool { return shown[f.Object.String()+f.Message] })
	if page := o.out.Prose(); !o.out.Structured() && len(news) > 0 {
		page.Blank()
		page.Findings(news)
	}
	return nil
}

func (o *options) conclude(doc *moveReport, applied cli.Applied) {
	page := o.out.Prose()
	page.Blank()
	switch {
	case applied.Interrupted || applied.Count(plan.Done) == 0 && applied.Count(plan.Planned) < len(applied.Outcomes):
		return // the report is of a plan that was not carried out
	case applied.Count(plan.Planned) > 0:
		page.Say(doc.sumUp("would then take"))
	default:
		page.Say(doc.sumUp("would take"))
	}
	if doc.Expected != "" {
		page.Say("The list for --verify is in " + doc.Expected)
	}
	o.writeSteps(doc.nextSteps)
}
