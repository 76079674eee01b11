package predict

import (
	"cmp"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Elsewhere is what a deletion comes to in another cluster.
type Elsewhere struct {
	Cluster *inventory.Cluster `json:"cluster"`
	*Impact
}

// Remotes are what the syncs, and the objects that go, set off in other clusters. Each is among the Gaps.
func (r *Impact) Remotes() (remotes []controller.Remote) {
	p := r.Prediction
	remotes = slices.Clone(p.expansion.Remotes)
	for _, reached := range r.Objects {
		o := p.model.Inventory().Get(reached.Object.Key())
		if o == nil || !p.Touched(o) {
			continue
		}
		for _, remote := range p.effectsOf(o).Remotes {
			remote.Possible = !p.Deleting(o)
			remotes = append(remotes, remote)
		}
	}
	return remotes
}

// runRemotes adds what another cluster's controllers do in this one.
func runRemotes(e *controller.Effects, remotes []controller.Remote) {
	for _, remote := range remotes {
		earlier := len(e.Cleanups)
		remote.Effects(e)
		for i := earlier; i < len(e.Cleanups); i++ {
			if cleanup := &e.Cleanups[i]; remote.Possible && !cleanup.Possible {
				cleanup.Possible, cleanup.Reason = true, cleanup.Reason+", if that is deleted"
			}
		}
	}
}

// With is a copy whose objects, counts and losses include those of other clusters, each with its context. It is for counting and listing.
func (r *Impact) With(others []Elsewhere) *Impact {
	if len(others) == 0 {
		return r
	}
	all := *r
	all.Objects, all.Data, all.Outside = slices.Clip(r.Objects), slices.Clip(r.Data), slices.Clip(r.Outside)
	for _, other := range others {
		for _, o := range other.Objects {
			o.Cluster = other.Cluster.Context
			all.Objects = append(all.Objects, o)
		}
		for _, stake := range other.Data {
			stake.Cluster = other.Cluster.Context
			all.Data = append(all.Data, stake)
		}
		for _, loss := range other.Outside {
			loss.Cluster = other.Cluster.Context
			all.Outside = append(all.Outside, loss)
		}
	}
	all.Counts = nil
	for _, o := range all.Objects {
		kind := o.Object.Key().GroupKind
		at, counted := slices.BinarySearchFunc(all.Counts, kind.Kind, func(c Count, _ string) int {
			return cmp.Or(cmp.Compare(c.Kind, kind.Kind), cmp.Compare(c.Group, kind.Group))
		})
		if !counted {
			all.Counts = slices.Insert(all.Counts, at, Count{Group: kind.Group, Kind: kind.Kind})
		}
		all.Counts[at].add(o)
	}
	return &all
}
