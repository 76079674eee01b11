package teardown

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// diskReads is how many VMs have their disks read at once.
const diskReads = 8

// Plan plans the teardown of what dangles and of what the user picked, unless that is more VMs than
// the limit. It adds their disks to the inspection's judgements.
func (s *Session) Plan(ctx context.Context, inspection *Inspection, selection peerpod.Selection, limit int) (*plan.Plan, error) {
	var chosen []*peerpod.Judgement
	for i, j := range inspection.Judgements {
		if selection.Ground(j) != peerpod.NoGround {
			chosen = append(chosen, &inspection.Judgements[i])
		}
	}
	if len(chosen) > limit {
		return nil, fmt.Errorf("nothing was changed: the plan would tear down %s, and --max-deletions is %d; "+
			"check the verdicts, and then pass --max-deletions %d", text.Count(len(chosen), "VM"), limit, len(chosen))
	}
	s.readDisks(ctx, chosen)
	p := peerpod.Plan(inspection.Judgements, selection, &actor{Session: s, selection: selection})
	explainUnjudged(p, selection.IDs, inspection.Survey, inspection.Judgements)
	if len(p.Changes()) > 0 {
		p.Warn("This acts on " + inspection.Place.String() + ".")
		if s.driver.Experimental {
			p.Warn("The provider " + s.driver.Name + " is experimental: it has been tested against a fake, and never against the real cloud.")
		}
	}
	return p, ctx.Err()
}

func (s *Session) readDisks(ctx context.Context, judgements []*peerpod.Judgement) {
	ctx, cancel := context.WithTimeout(ctx, s.request.Timeout)
	defer cancel()
	var reads errgroup.Group
	reads.SetLimit(diskReads)
	for _, j := range judgements {
		if j.State != vm.Gone {
			reads.Go(func() error {
				disks, err := s.cloud.Disks(ctx, j.Instance)
				j.Disks, j.DisksErr = disks, cloud.IgnoreNotFound(err)
				return nil
			})
		}
	}
	_ = reads.Wait() // each failure is in its judgement
}

// Refuses reports whether the plan leaves a VM that the user named, or one that its disks keep from going.
func Refuses(p *plan.Plan, selection peerpod.Selection) bool {
	return slices.ContainsFunc(p.LeftAlone, func(left plan.LeftAlone) bool { return selection.IDs[left.Object.Name] || left.Check != "" })
}

// Remaining is the findings and gaps that still stand once those VMs and PeerPods have been removed.
func (i *Inspection) Remaining(removed map[inventory.Ref]bool) ([]finding.Finding, []inventory.Gap) {
	left := slices.DeleteFunc(slices.Clone(i.Judgements), func(j peerpod.Judgement) bool {
		held := slices.ContainsFunc(j.PeerPods, func(peerPod *inventory.Object) bool { return !removed[peerPod.Ref()] })
		return removed[j.Ref()] || len(j.PeerPods) > 0 && !held
	})
	findings := peerpod.Findings(i.Survey, left, func(...string) string { return "" })
	for _, f := range i.Findings {
		if peerpod.IsAboutSetup(f) {
			findings = append(findings, f)
		}
	}
	settled := peerpod.ElsewhereGaps(i.Judgements)
	gaps := slices.DeleteFunc(slices.Clone(i.Gaps), func(gap inventory.Gap) bool { return slices.Contains(settled, gap) })
	return findings, append(gaps, peerpod.ElsewhereGaps(left)...)
}
