package pivotprepare

import (
	"context"

	"github.com/kubectl-owner/kubectl-owner/internal/engine/move"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const namesShown = 5

func (o *options) runRevert(ctx context.Context, q move.Question) error {
	reversal, err := move.Revert(ctx, q)
	if err != nil {
		return err
	}
	switch {
	case reversal.Held != "":
		o.writes.Idle = "Nothing was changed, since " + reversal.Held + "."
	case len(reversal.Findings) > 0:
		o.writes.Idle = "Nothing was changed."
	case len(reversal.Elsewhere) > 0:
		o.writes.Idle = "Nothing to revert in " + q.Namespace + ". The cluster is prepared for " + text.List(reversal.Elsewhere, namesShown) + ": give that with -n."
	case !pivot.HasMetal3(reversal.Source):
		o.writes.Idle = "This cluster does not have Metal3 (no baremetalhosts.metal3.io), and nothing in " + q.Namespace + " was prepared."
	default:
		o.writes.Idle = "Nothing to revert in " + q.Namespace + "."
	}
	r := o.newReport(reversal.Source, reversal.Findings, reversal.Gaps)
	if !o.out.Structured() {
		writeProblems(o.out.Prose(), r)
	}
	return o.writes.Finish(ctx, reversal.Plan, r, r, o.failOn.Code(r))
}
