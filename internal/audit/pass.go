package audit

import (
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// pass is one run of the checks over one inventory.
type pass struct {
	Result
	model   *predict.Model
	inv     *inventory.Inventory
	options Options
}

func (p *pass) selects(key inventory.Key, labels inventory.Pairs) bool {
	return p.options.Selects == nil || p.options.Selects(key, labels)
}

// report records a finding on o, if the user asked for it, and completes it
// with the object's outcome and what goes down with it.
func (p *pass) report(o *inventory.Object, f finding.Finding) {
	f.Object = o.Ref()
	if !p.wants(f, o.Labels) {
		p.noteOutside(o, f)
		return
	}
	if f.Fate == "" {
		f.Outcome = p.Prediction.Outcome(o)
		if f.Fate == finding.Unknown || f.Eventually == finding.Unknown {
			p.Gaps = append(p.Gaps, p.Prediction.GapsOf(o)...)
		}
		for _, other := range p.affectedBy(o) {
			f.Affects = append(f.Affects, finding.Affected{Object: other.Ref(), Outcome: p.Prediction.Outcome(other)})
		}
	}
	p.Findings = append(p.Findings, f)
}

// affectedBy lists what goes, or sticks, because of o, and notes where that list may fall short.
func (p *pass) affectedBy(o *inventory.Object) []*inventory.Object {
	affected := p.Prediction.Affects(o)
	gaps := p.Prediction.Follow(append(affected, o)...)
	// A deletion that is under way was somebody's wish, so how far it goes is no part of the finding.
	if o.Terminating() {
		return affected
	}
	p.Gaps = append(p.Gaps, gaps...)
	// Any plain dump may have been filtered, which is not worth saying with each finding.
	if p.inv.Catalog.Discovered {
		p.Gaps = append(p.Gaps, p.Prediction.Reach(append(affected, o)...)...)
	}
	return affected
}

// noteOutside keeps "no findings" from passing for "safe" where a selected object goes with its owner.
func (p *pass) noteOutside(o *inventory.Object, f finding.Finding) {
	if !p.options.Runs(f.Check) || f.Severity != finding.Error || o.Terminating() || !p.Prediction.Touched(o) {
		return
	}
	affected := p.Prediction.Affects(o)
	p.Prediction.Follow(append(affected, o)...)
	for _, other := range affected {
		if p.selects(other.Key(), other.Labels) && !other.Terminating() && p.Prediction.Outcome(other).Worst() != finding.Kept {
			f.Affects = append(f.Affects, finding.Affected{Object: other.Ref(), Outcome: p.Prediction.Outcome(other)})
		}
	}
	if len(f.Affects) > 0 {
		f.Outcome = p.Prediction.Outcome(o)
		p.Outside = append(p.Outside, f)
	}
}

// DoomedByOutside is a finding, under its cause's check, on each selected object that goes with one that was not asked about.
func (r *Result) DoomedByOutside() (findings []finding.Finding) {
	reported := map[inventory.Ref]bool{}
	for _, f := range r.Findings {
		reported[f.Object] = reported[f.Object] || f.Severity == finding.Error
	}
	for _, cause := range r.Outside {
		for _, doomed := range cause.Affects {
			if !reported[doomed.Object] {
				reported[doomed.Object] = true
				findings = append(findings, finding.Finding{
					Check: cause.Check, Severity: finding.Error, Object: doomed.Object, Owner: &cause.Object, Outcome: doomed.Outcome, Remedy: cause.Remedy,
					Message: doomed.Object.String() + " " + consequence(doomed.Outcome, nil) + ", with an object that was not asked about. " + cause.Message,
				})
			}
		}
	}
	return findings
}

// adopt takes what another package's rules found. A finding's object need not exist.
func (p *pass) adopt(findings []finding.Finding, gaps []inventory.Gap) {
	for _, f := range findings {
		if o := p.inv.Get(f.Object.Key()); o != nil {
			p.report(o, f)
		} else if p.wants(f, inventory.Pairs{}) {
			p.Findings = append(p.Findings, f)
		}
	}
	p.Gaps = append(p.Gaps, gaps...)
}

func (p *pass) wants(f finding.Finding, labels inventory.Pairs) bool {
	if !p.options.Runs(f.Check) {
		return false
	}
	key := f.Object.Key()
	if p.selects(key, labels) {
		return true
	}
	// A cluster-scoped object concerns the namespace of the owner that it claims.
	if key.Namespace == "" && f.Owner != nil && f.Owner.Namespace != "" {
		key.Namespace = f.Owner.Namespace
		return p.selects(key, labels)
	}
	return false
}
