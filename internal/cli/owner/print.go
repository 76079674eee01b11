package owner

import (
	"context"
	"errors"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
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

type impactDocument struct {
	*report.Report
	Cascade string `json:"cascade,omitempty"`
	// LowerBound says that there are gaps, so that more may be deleted.
	LowerBound bool `json:"lowerBound"`
	*predict.Impact
	Elsewhere []predict.Elsewhere `json:"elsewhere,omitempty"`
	// here is the Impact without those.
	here *predict.Impact
}

func newImpactDocument(env *cli.Env, impacted *engine.Impacted) impactDocument {
	addClusterFlagsTo(env, impacted.Impact)
	return impactDocument{Report: newReport(env, impacted.Answer), LowerBound: len(impacted.Gaps) > 0, Impact: impacted.Impact, here: impacted.Impact}
}

func (d *impactDocument) setElsewhere(env *cli.Env, elsewhere []predict.Elsewhere) {
	for _, other := range elsewhere {
		addClusterFlagsTo(env.Other("", other.Cluster.Context), other.Impact)
	}
	d.Elsewhere, d.Impact = elsewhere, d.here.With(elsewhere)
}

func addClusterFlagsTo(env *cli.Env, impact *predict.Impact) {
	addClusterFlags(env, impact.Refusals)
	for i, stranding := range impact.Stranded {
		impact.Stranded[i].Remedy = env.WithClusterFlags(stranding.Remedy)
	}
}

// write draws the cascade and its verdict, in the words that c gives.
func (d impactDocument) write(page, prose *report.Page, c report.Cascade) error {
	c.Impact, c.Elsewhere, c.Report = d.here, d.Elsewhere, d.Report
	page.Cascade(prose, c)
	return errors.Join(page.Err(), prose.Err())
}

func addClusterFlags(env *cli.Env, refusals []predict.Refusal) {
	for i := range refusals {
		refusals[i].Remedy = env.WithClusterFlags(refusals[i].Remedy)
	}
}

// markdown is the format of a pull request's comment.
const markdown = "markdown"

// writeGated is write for a command that offers markdown too.
func (d impactDocument) writeGated(output *cli.Output, c report.Cascade) error {
	if output.String() != markdown {
		return d.write(output.Page(), output.Prose(), c)
	}
	c.Impact, c.Report = d.here, d.Report
	return report.Markdown(output.Page().Out, c)
}
