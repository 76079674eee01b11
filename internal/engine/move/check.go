package move

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// Step is one of the runbook's.
type Step int

// The steps that can come next.
const (
	NoStep Step = iota // the findings or gaps say what to do
	PrepareStep
	CheckStep
	MoveStep
)

// Assessed is what a move would do, and what it was worked out from.
type Assessed struct {
	Input
	pivot.Assessment
	Next Step
}

// Check judges a move of the source as it stands.
func Check(ctx context.Context, q Question) (Assessed, error) {
	in, err := q.read(ctx, pivot.Needs())
	if err != nil || in.NoMetal3() {
		return withoutMetal3(in, err)
	}
	dryRuns, err := q.dryRun(ctx, in)
	if err != nil {
		return Assessed{}, err
	}
	checked := Assessed{Input: in, Assessment: pivot.Assess(in.Source, in.Target, in.Request, dryRuns...)}
	switch {
	case checked.MendedByPreparing(in.Request.Namespace):
		checked.Next = PrepareStep
	case !checked.clear() || len(checked.Gaps) > 0:
	case q.From.Live() && q.To != nil:
		checked.Next = MoveStep
	default:
		checked.Next = CheckStep
	}
	return checked, nil
}

// clear reports whether there is something to move, and no error.
func (a Assessed) clear() bool {
	return len(a.Hosts)+len(a.Request.Kinds) > 0 &&
		!slices.ContainsFunc(a.Findings, func(f finding.Finding) bool { return f.Severity == finding.Error })
}

// withoutMetal3 keeps one gap: a plain dump does not prove that its cluster has no hosts.
func withoutMetal3(in Input, err error) (Assessed, error) {
	if err != nil {
		return Assessed{}, err
	}
	assessment := pivot.Assess(in.Source, nil, in.Request)
	assessment.Findings = nil
	assessment.Gaps = slices.DeleteFunc(assessment.Gaps, func(gap inventory.Gap) bool {
		return gap.Resource != in.Source.Catalog.ResourceName(pivot.HostKind)
	})
	return Assessed{Input: in, Assessment: assessment}, nil
}

// dryRun has each server judge writes like the move's. Only that shows whether it can reach its webhooks.
func (q Question) dryRun(ctx context.Context, in Input) ([]pivot.DryRun, error) {
	onSource, onTarget := pivot.DryRuns(in.Source, in.Target, in.Request)
	dryRuns, err := q.From.dryRun(ctx, in.Source, onSource, false)
	if err != nil || q.To == nil {
		return dryRuns, err
	}
	more, err := q.To.dryRun(ctx, in.Target, onTarget, true)
	return append(dryRuns, more...), err
}

func (s Side) dryRun(ctx context.Context, inv *inventory.Inventory, p *plan.Plan, isTarget bool) ([]pivot.DryRun, error) {
	if !s.Live() || len(p.Changes()) == 0 {
		return nil, nil
	}
	client, err := s.DryRunClient()
	if err != nil {
		return nil, err
	}
	defer s.Show("")
	s.Show("Asking whether the webhooks answer…")
	result, err := client.Apply(ctx, p, change.Options{DryRun: true, Concurrency: s.Concurrency})
	if err := errors.Join(err, source.Interruption(ctx)); err != nil {
		return nil, err
	}
	var dryRuns []pivot.DryRun
	for _, outcome := range result.Outcomes {
		d := pivot.DryRun{Object: outcome.Object, OnTarget: isTarget}
		if match := denial.FindStringSubmatch(outcome.Message); match != nil {
			d.DeniedBy = match[1]
		}
		switch {
		case outcome.Status == plan.Skipped:
			continue // the object has changed meanwhile
		case reachedNoWebhook(outcome.Err):
			d.Unanswered = strings.TrimPrefix(outcome.Message, "Internal error occurred: ")
		case outcome.Err != nil && !wasJudged(outcome.Err):
			d.Gap = new(live.GapOf(inv.Catalog.ResourceName(d.Object.Key().GroupKind), d.Object.Namespace, outcome.Err))
			d.Gap.Message = "a dry run on the " + d.Side() + ": " + outcome.Message
		}
		dryRuns = append(dryRuns, d)
	}
	return dryRuns, nil
}

// The API server gives these failures no reason or cause of their own, so only its wording tells them apart.

var denial = regexp.MustCompile(`admission webhook "([^"]+)" denied the request`)

func reachedNoWebhook(err error) bool {
	return says(err, "failed calling webhook") || says(err, "conversion webhook for")
}

// wasJudged reports whether the write got past authorization, and was then found wrong.
func wasJudged(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || says(err, "denied the request") ||
		apierrors.IsForbidden(err) && !says(err, "is forbidden: User ")
}

func says(err error, phrase string) bool { return err != nil && strings.Contains(err.Error(), phrase) }
