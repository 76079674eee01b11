package predict

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// AtStake is an object that holds data, and that the deletion takes or may take.
type AtStake struct {
	Object          inventory.Ref `json:"object"`
	finding.Outcome `json:",inline"`
	controller.Data `json:",inline"`
	// Cluster is the context of another cluster than the one that was asked about.
	Cluster string `json:"cluster,omitempty"`
}

// Left is a claim that outlives its StatefulSet.
type Left struct {
	Object      inventory.Ref `json:"object"`
	StatefulSet inventory.Ref `json:"statefulSet"`
}

// dataOfKind is what every object of some kinds holds.
var dataOfKind = map[schema.GroupKind]*controller.Data{{Kind: "Secret"}: {Message: "its values are lost"}}

func (r *Impact) noteData(o *inventory.Object, e *controller.Effects) {
	p := r.Prediction
	outcome := p.Outcome(o)
	if data := cmp.Or(e.Data, dataOfKind[o.GroupKind()]); data != nil {
		r.Data = append(r.Data, AtStake{Object: o.Ref(), Outcome: outcome, Data: *data})
	}
	for _, loss := range e.Outside {
		// What is only held up is still on its way out.
		loss.Uncertain = loss.Uncertain || outcome.Eventually != finding.Deleted
		r.Outside = append(r.Outside, loss)
	}
	for _, claim := range e.Leaves {
		if !p.Touched(claim) {
			r.LeftBehind = append(r.LeftBehind, Left{claim.Ref(), o.Ref()})
		}
	}
}

// eachOnce sorts the losses. A claim and its volume both speak of one disk, and either is enough to be certain.
func eachOnce(losses []controller.Outside) []controller.Outside {
	slices.SortStableFunc(losses, func(a, b controller.Outside) int {
		if order := inventory.CompareRefs(a.Object, b.Object); order != 0 || a.Uncertain == b.Uncertain {
			return order
		}
		if a.Uncertain {
			return 1
		}
		return -1
	})
	return slices.CompactFunc(losses, func(a, b controller.Outside) bool {
		return a.Object == b.Object && (a.What == b.What || a.Rule == "" && b.Rule == "")
	})
}

// DataLosses are those of the things outside the cluster that hold data meant to last.
func (r *Impact) DataLosses() []controller.Outside {
	return slices.DeleteFunc(slices.Clone(r.Outside), func(loss controller.Outside) bool { return !loss.What.HoldsData() })
}
