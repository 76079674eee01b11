package owner

import (
	"context"
	"errors"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// This file has the printing that several subcommands share.

const namesInANote = 3

func newReport(env *cli.Env, answer engine.Answer) *report.Report {
	r := report.Narrow(answer.Inventory, answer.Findings, answer.Gaps)
	r.Summary.Objects = answer.Covered
	env.AddClusterFlags(r.Findings)
	return r
}

// finishWrites shows the report's gaps, and hands the plan to the shared step.
func finishWrites(ctx context.Context, writes *cli.Writes, output *cli.Output, p *plan.Plan, document *report.Report, codes ...cli.ExitCode) error {
	if !output.Structured() && len(document.Gaps) > 0 {
		output.Prose().Gaps(document.Gaps)
		output.Prose().Blank()
	}
	return writes.Finish(ctx, p, document, document, append(codes, cli.FailOnNever.Code(document))...)
}

// sayMatched says how many of a restore's objects have a place in the cluster.
func sayMatched(env *cli.Env, found *engine.Audited) {
	if found.Matched != "" {
		env.Stderr().Say(found.Matched)
	}
}

// warnOfOutside names the selected objects that go because of a finding on another object.
func warnOfOutside(env *cli.Env, lead string, outside []finding.Finding) {
	for _, f := range outside[:min(len(outside), namesInANote)] {
		names := make([]string, len(f.Affects))
		for i, affected := range f.Affects {
			names[i] = affected.Object.String()
		}
		env.Warn(lead + text.List(names, namesInANote) + " will go with an object that was not asked about. " + f.Message)
		if f.Remedy != "" {
			env.Stderr().Command(2, f.Remedy)
		}
	}
	if more := len(outside) - namesInANote; more > 0 {
		env.Warn(lead + "So will others, with " + text.Count(more, "more object") + "; 'kubectl owner audit -A' lists them all.")
	}
}

type impactDocument struct {
	*report.Report
	Cascade string `json:"cascade,omitempty"`
	// LowerBound says that there are gaps, so that more may be deleted.
	LowerBound bool `json:"lowerBound"`
	*predict.Impact
}

func newImpactDocument(env *cli.Env, impacted *engine.Impacted) impactDocument {
	return impactDocument{Report: newReport(env, impacted.Answer), LowerBound: len(impacted.Gaps) > 0, Impact: impacted.Impact}
}

// write ends with a sentence of which the subject is given, and then the closing.
func (d impactDocument) write(page, prose *report.Page, subject, closing string) error {
	page.Impact(d.Impact)
	if prose.Out == page.Out {
		prose.Blank()
	}
	prose.Gaps(d.Report.Gaps)
	summary := subject + " reaches " + report.ImpactTally(d.Impact) + "."
	if d.LowerBound {
		summary += " That is a lower bound."
	}
	prose.Say(summary + closing)
	prose.DataVerdict(d.Impact, d.LowerBound)
	return errors.Join(page.Err(), prose.Err())
}
