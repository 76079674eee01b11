package audit

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// OwnerCycle is reported on each member of a cycle.
const OwnerCycle = "owner-cycle"

var cycles = family{
	checks: []finding.Check{
		{Name: OwnerCycle, Severity: "warning; error when deadlocked", Doc: "Objects own each other", Repair: "None; `remove` the reference that points the wrong way"},
	},
	run: func(p *pass) {
		for _, members := range p.Graph.Cycles() {
			p.reportCycle(members)
		}
	},
}

func (p *pass) reportCycle(members []*inventory.Object) {
	inCycle := make(map[*inventory.Object]bool, len(members))
	names := make([]string, 0, len(members))
	for _, o := range slices.SortedFunc(slices.Values(members), inventory.CompareObjects) {
		inCycle[o], names = true, append(names, o.String())
	}
	fault := text.List(names, 4) + " own each other"
	if len(members) == 1 {
		fault = names[0] + " owns itself"
	}
	for _, o := range members {
		f := finding.Finding{Check: OwnerCycle, Severity: finding.Warning, Remedy: finding.Remedy("tree", o, "--up")}
		for _, link := range p.Graph.Links(o) {
			if inCycle[link.Bearer] {
				f.Owner = new(link.Bearer.Ref())
			}
		}
		switch outcome := p.Prediction.Outcome(o); {
		case o.HasFinalizer(metav1.FinalizerDeleteDependents) && o.Terminating() && outcome.Eventually == finding.Stuck:
			f.Severity, f.Remedy = finding.Error, finding.Remedy("why", o)
			f.Message = fault + ", and the foreground deletion of " + o.String() + " will never finish."
		case outcome.Worst() == finding.Kept:
			f.Message = fault + ": deleting one takes the rest, none goes otherwise, and a foreground deletion can deadlock."
		default:
			f.Message = fault + ", so a deletion that reaches one reaches them all."
		}
		p.report(o, f)
	}
}
