package predict

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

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

	// Gaps make the answer a lower bound. They are those beyond the inventory's own.
	Gaps       []inventory.Gap `json:"-"`
	Prediction *Prediction     `json:"-"`
}

// Reached is an object that the deletion comes to, even if it then keeps it.
type Reached struct {
	Object          inventory.Ref `json:"object"`
	finding.Outcome `json:",inline"`
	Reason          string `json:"reason"`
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
}

// AtStake is an object that holds data, and that the deletion takes or may take.
type AtStake struct {
	Object          inventory.Ref `json:"object"`
	finding.Outcome `json:",inline"`
	controller.Data `json:",inline"`
}

// Left is a claim that outlives its StatefulSet.
type Left struct {
	Object      inventory.Ref `json:"object"`
	StatefulSet inventory.Ref `json:"statefulSet"`
}

// Impact predicts a scenario's deletes and removals of finalizers, and follows all that they reach.
func (m *Model) Impact(s Scenario) *Impact {
	p := m.Predict(s)
	reached := p.Cascade(slices.Collect(maps.Keys(p.roots))...)
	r := &Impact{Objects: []Reached{}, Counts: []Count{}, Data: []AtStake{}, LeftBehind: []Left{}, Prediction: p}
	r.Gaps = slices.Concat(p.GapsOf(reached...), p.Reach(reached...), p.Follow(reached...))
	remarks := map[*inventory.Object]string{}
	for _, o := range reached {
		if !p.Touched(o) {
			continue
		}
		r.Gaps = append(r.Gaps, p.unexplained(o)...)
		r.noteData(o)
		for _, remark := range p.effectsOf(o).Remarks {
			remarks[remark.Object] = remark.Text
		}
	}
	r.list(reached, remarks)
	r.Gaps = inventory.SortGaps(r.Gaps)
	slices.SortFunc(r.LeftBehind, func(a, b Left) int { return inventory.CompareRefs(a.Object, b.Object) })
	return r
}

// dataOfKind is what every object of some kinds holds.
var dataOfKind = map[schema.GroupKind]*controller.Data{
	{Kind: "Secret"}: {Message: "its values are lost"},
	{Group: "metal3.io", Kind: "BareMetalHost"}: {Message: "the host is deprovisioned, which can wipe its disks"},
}

func (r *Impact) noteData(o *inventory.Object) {
	p := r.Prediction
	e := p.effectsOf(o)
	if data := cmp.Or(e.Data, dataOfKind[o.GroupKind()]); data != nil && !p.Touched(data.Claim) {
		r.Data = append(r.Data, AtStake{o.Ref(), p.Outcome(o), *data})
	}
	for _, claim := range e.Leaves {
		if !p.Touched(claim) {
			r.LeftBehind = append(r.LeftBehind, Left{claim.Ref(), o.Ref()})
		}
	}
}

// list describes the objects that are reached, and those on which a controller has a remark.
func (r *Impact) list(reached []*inventory.Object, remarks map[*inventory.Object]string) {
	p := r.Prediction
	if len(remarks) > 0 {
		reached = slices.AppendSeq(reached, maps.Keys(remarks))
		slices.SortFunc(reached, inventory.CompareObjects)
	}
	counts := map[Count]*Count{}
	for _, o := range slices.Compact(reached) {
		entry := Reached{o.Ref(), p.Outcome(o), p.Reason(o)}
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
		counts[kind].add(entry.Outcome)
	}
	for _, count := range counts {
		r.Counts = append(r.Counts, *count)
	}
	slices.SortFunc(r.Counts, func(a, b Count) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group)) })
}

func (c *Count) add(outcome finding.Outcome) {
	switch outcome.Worst() {
	case finding.Deleted:
		if c.Deleted++; outcome.Fate == finding.Stuck {
			c.StuckForNow++
		}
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
		total.add(o.Outcome)
	}
	return total
}
