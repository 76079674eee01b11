package audit

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// DeletionBlocked is reported on an object whose deletion does not finish.
const DeletionBlocked = "deletion-blocked"

var blocked = family{
	checks: []finding.Check{{
		Name: DeletionBlocked, Severity: "warning; error if for ever", Repair: "That of the cause; `why` lists them in order",
		Doc: "Terminating for longer than `--stuck-after` past its grace period, or provably for ever",
	}},
	run: func(p *pass) {
		var newest int64
		for _, o := range p.inv.Objects() {
			newest = max(newest, o.Created)
		}
		for _, o := range p.inv.Objects() {
			if o.Terminating() && p.selects(o.Key(), o.Labels) {
				p.checkBlocked(o, time.Unix(newest, 0))
			}
		}
	},
}

func (p *pass) checkBlocked(o *inventory.Object, lastCreation time.Time) {
	outcome, overdue := p.Prediction.Outcome(o), p.inv.ReadAt.Sub(*o.Deleted)
	if outcome.Eventually != finding.Stuck && overdue < p.options.StuckAfter {
		return
	}
	f := finding.Finding{Check: DeletionBlocked, Severity: finding.Warning, Remedy: finding.Remedy("why", o)}
	late := o.String() + " has been terminating for " + duration.HumanDuration(overdue)
	// A plain dump does not say when it was taken, so an age would be the dump's own.
	timed := p.inv.Catalog.Discovered
	if !timed {
		late = o.String() + " was due to go at " + o.Deleted.Format("2006-01-02 15:04 MST")
	}
	blockage := p.Prediction.Blockage(o)
	cause := blockage.Summary() + "."
	if rest, itself := strings.CutPrefix(cause, o.String()+" "); itself {
		cause = "it " + rest
	}
	switch {
	case blockage.Forever:
		f.Severity, f.Message = finding.Error, o.String()+" will never finish terminating: "+cause
	case !timed && onlyKubelets(blockage) && lastCreation.Sub(*o.Deleted) < p.options.StuckAfter:
		return // any dump taken during a rollout has such Pods, and nothing shows that these were late
	case len(blockage.Causes) > 0:
		f.Message = late + ": " + cause
	case timed:
		f.Message = late + ", and nothing holds it. Check that kube-controller-manager is running."
	default:
		return
	}
	p.report(o, f)
}

func onlyKubelets(b graph.Blockage) bool {
	return !slices.ContainsFunc(b.Causes, func(c graph.Cause) bool { return c.Kind != graph.Kubelet })
}
