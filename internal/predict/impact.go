package predict

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Impact is all that a deletion comes to. Its lists are sorted and never nil.
type Impact struct {
	Objects    []Reached `json:"objects"`
	Counts     []Count   `json:"counts"`
	Data       []AtStake `json:"dataAtStake"`
	LeftBehind []Left    `json:"leftBehind"`
	// Outside is what is destroyed outside the cluster.
	Outside []controller.Outside `json:"outside"`
	// Admission is the webhooks and policies that may refuse some of it.
	Admission []Admission `json:"admission"`
	// InUse is who still uses what goes, and UsersNotRead names the resources that may hold more. A UserSearch fills both in.
	InUse        []InUse  `json:"inUse"`
	UsersNotRead []string `json:"usersNotRead"`
	// Refusals are the requests that a protection refuses. What they would have deleted is kept.
	Refusals []Refusal `json:"refusals"`

	// Callouts are the losses that a diff of the manifests does not show.
	Callouts []controller.Callout `json:"callouts"`

	// Stranded are the custom resources that it leaves with no operator.
	Stranded []Stranding `json:"stranded"`
	// Rules are the declared rules that it follows, with their evidence.
	Rules []controller.Evidence `json:"rules"`

	// Gaps make the answer a lower bound. They are those beyond the inventory's own.
	Gaps       []inventory.Gap `json:"-"`
	Prediction *Prediction     `json:"-"`
}

// Reached is an object that the deletion comes to, even if it then keeps it.
type Reached struct {
	Object          inventory.Ref `json:"object"`
	finding.Outcome `json:",inline"`
	Reason          string `json:"reason"`
	// Recreated says that a controller replaces it, with a new UID.
	Recreated bool `json:"recreated,omitempty"`
	// Choice is set if it is one of a group of which a controller deletes some.
	Choice *Choice `json:"choice,omitempty"`
	// Cluster is the context of another cluster than the one that was asked about.
	Cluster string `json:"cluster,omitempty"`
}

// Count tallies the objects of one kind by the worse of their two answers.
type Count struct {
	Group   string `json:"group"`
	Kind    string `json:"kind"`
	Deleted int    `json:"deleted"`
	Stuck   int    `json:"stuck"`
	Kept    int    `json:"kept"`
	Unknown int    `json:"unknown"`
	// StuckForNow are those among Deleted that first wait on a finalizer or a kubelet.
	StuckForNow int `json:"stuckForNow"`
	// Recreated are those among Deleted that a controller replaces.
	Recreated int `json:"recreated"`
	// SomeDeleted are those of which a controller picks some to delete, with what goes with them.
	SomeDeleted int `json:"someDeleted"`
}

// Impact predicts a scenario's requests, and follows all that they reach.
func (m *Model) Impact(s Scenario) *Impact {
	p := m.Predict(s)
	roots := slices.Collect(maps.Keys(p.roots))
	for _, rewiring := range p.expansion.Rewired {
		roots = append(roots, rewiring.Object)
	}
	reached := p.Cascade(roots...)
	stranded, abandoned := p.strandings(reached)
	if len(abandoned) > 0 && s.abandoned == nil {
		s.abandoned = abandoned
		return m.Impact(s)
	}
	r := &Impact{
		Objects: []Reached{}, Counts: []Count{}, Data: []AtStake{}, LeftBehind: []Left{}, InUse: []InUse{}, UsersNotRead: []string{},
		Outside: append([]controller.Outside{}, p.expansion.Outside...), Prediction: p,
		Stranded: stranded, Rules: []controller.Evidence{},
	}
	r.Gaps = slices.Concat(p.GapsOf(reached...), p.Reach(reached...), p.Follow(reached...), m.want(p.expansion))
	for _, o := range p.updated {
		if o.Namespace != "" && !m.require(o.Namespace) {
			r.Gaps = append(r.Gaps, m.Graph.Unread("*", o.Namespace))
		}
	}
	remarks := map[*inventory.Object]string{}
	note := func(e *controller.Effects) {
		for _, remark := range e.Remarks {
			if !remark.IfKept || !p.Touched(remark.Object) {
				remarks[remark.Object] = remark.Text
			}
		}
	}
	note(p.expansion)
	for _, o := range reached {
		if p.Touched(o) {
			description := p.describe(o)
			r.Gaps = append(append(r.Gaps, p.unexplained(o)...), m.want(description)...)
			r.noteData(o, description)
			r.noteEvidence(description)
			note(p.effectsOf(o))
		}
	}
	if r.Admission = p.admissionOf(reached); len(reached) > 0 {
		r.Gaps = append(r.Gaps, m.Graph.UnreadPolicies()...)
	}
	r.noteGuards(reached, remarks)
	r.list(reached, remarks)
	r.Gaps = inventory.SortGaps(r.Gaps)
	slices.SortFunc(r.LeftBehind, func(a, b Left) int { return inventory.CompareRefs(a.Object, b.Object) })
	r.Outside = eachOnce(r.Outside)
	r.Callouts = p.callouts(s, reached)
	return r
}

// list describes the objects that are reached, and those on which a controller has a remark.
func (r *Impact) list(reached []*inventory.Object, remarks map[*inventory.Object]string) {
	p := r.Prediction
	if len(remarks) > 0 {
		reached = slices.AppendSeq(reached, maps.Keys(remarks))
		slices.SortFunc(reached, inventory.CompareObjects)
	}
	r.Objects = slices.Grow(r.Objects, len(reached))
	counts := map[Count]*Count{}
	for _, o := range slices.Compact(reached) {
		entry := Reached{Object: o.Ref(), Outcome: p.Outcome(o), Reason: p.Reason(o), Recreated: p.Recreated(o)}
		if entry.Eventually == finding.SomeDeleted {
			entry.Choice = p.choiceOf(o)
		}
		if remark := remarks[o]; remark != "" && p.Touched(o) {
			entry.Reason += "; " + remark
		} else if remark != "" {
			entry.Reason = remark
		}
		r.Objects = append(r.Objects, entry)
		kind := Count{Group: o.Type.Group, Kind: o.Type.Kind}
		if counts[kind] == nil {
			counts[kind] = new(kind)
		}
		counts[kind].add(entry)
	}
	for _, count := range counts {
		r.Counts = append(r.Counts, *count)
	}
	slices.SortFunc(r.Counts, func(a, b Count) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group)) })
}

func (c *Count) add(o Reached) {
	switch o.Worst() {
	case finding.Deleted:
		if c.Deleted++; o.Fate == finding.Stuck {
			c.StuckForNow++
		}
		if o.Recreated {
			c.Recreated++
		}
	case finding.SomeDeleted:
		c.SomeDeleted++
	case finding.Stuck:
		c.Stuck++
	case finding.Kept:
		c.Kept++
	case finding.Unknown:
		c.Unknown++
	}
}

// Total tallies all the objects.
func (r *Impact) Total() Count {
	var total Count
	for _, o := range r.Objects {
		total.add(o)
	}
	return total
}
