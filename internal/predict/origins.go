package predict

import (
	"maps"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Origins returns a function that lists what an object exists for: its owners, what a controller deletes it with,
// and the StatefulSet that a claim was made for. A Namespace or a CRD only contains its objects, and is no origin.
func (r *Impact) Origins() func(*inventory.Object) []*inventory.Object {
	p, inv := r.Prediction, r.Prediction.model.Inventory()
	madeFor := map[*inventory.Object][]*inventory.Object{}
	for o, description := range p.described {
		for _, claim := range description.Leaves {
			madeFor[claim] = append(madeFor[claim], o)
		}
	}
	return func(o *inventory.Object) []*inventory.Object {
		origins, byUpdate := p.Origins(o)
		if byUpdate {
			origins = append(origins, p.updated...)
		}
		for _, ref := range o.Owners {
			if owner := inv.ByUID(ref.UID); owner != nil {
				origins = append(origins, owner)
			}
		}
		origins = append(origins, madeFor[o]...)
		slices.SortFunc(origins, inventory.CompareObjects)
		return slices.Compact(origins)
	}
}

// Requested are the objects that the scenario itself deletes or updates, or that its syncs prune. The rest go along with those.
func (r *Impact) Requested() map[*inventory.Object]bool {
	p := r.Prediction
	requested := maps.Clone(p.roots)
	for _, o := range p.updated {
		requested[o] = true
	}
	for _, cleanup := range p.expansion.Cleanups {
		for _, d := range cleanup.Deletes {
			requested[d.Object] = true
		}
	}
	return requested
}
