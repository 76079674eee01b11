package predict

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// NoParent is the parent of an object at the top of a cascade.
const NoParent = -1

// Parents lays the cascade out as a forest. For each of Objects, it gives the index of the one through which the
// deletion comes to it, or NoParent.
func (r *Impact) Parents() []int {
	p, inv := r.Prediction, r.Prediction.model.Inventory()
	objects, index := make([]*inventory.Object, len(r.Objects)), make(map[*inventory.Object]int, len(r.Objects))
	for i, reached := range r.Objects {
		if objects[i] = inv.ByUID(reached.Object.UID); objects[i] == nil {
			objects[i] = inv.Get(reached.Object.Key())
		}
		index[objects[i]] = i
	}
	delete(index, nil)
	parents := slices.Repeat([]int{NoParent}, len(objects))
	for i, o := range objects {
		for trigger := range p.Triggers(o) {
			if at, reached := index[trigger]; reached {
				parents[i] = at
				break
			}
		}
	}
	// What a controller spares is tied to nothing, and belongs under the object that it was spared from.
	for i, o := range objects {
		if effects := p.effects[o]; effects != nil && p.Touched(o) {
			for _, remark := range effects.Remarks {
				if at, reached := index[remark.Object]; reached && parents[at] == NoParent && !p.Touched(remark.Object) {
					parents[at] = i
				}
			}
		}
	}
	breakCycles(parents, func(i int, onCycle func(int) bool) int {
		for trigger := range p.Triggers(objects[i]) {
			if at, reached := index[trigger]; reached && !onCycle(at) {
				return at
			}
		}
		return NoParent
	})
	return parents
}

// breakCycles hangs each cycle from a parent outside it, which wayIn may know for one of its members, or else makes it a top.
func breakCycles(parents []int, wayIn func(member int, onCycle func(int) bool) int) {
	// The first pass can make larger cycles out of small ones, so the second only cuts.
	for _, rehang := range []bool{true, false} {
		walk := make([]int, len(parents)) // the first walk up that passed each, counted from 1
		for start := range parents {
			at := start
			for ; at != NoParent && walk[at] == 0; at = parents[at] {
				walk[at] = start + 1
			}
			if at == NoParent || walk[at] != start+1 {
				continue
			}
			var members []int
			onCycle := map[int]bool{}
			for member := at; !onCycle[member]; member = parents[member] {
				members, onCycle[member] = append(members, member), true
			}
			cut, parent := at, NoParent
			for _, member := range members {
				if outside := wayIn(member, func(i int) bool { return onCycle[i] }); rehang && outside != NoParent {
					cut, parent = member, outside
					break
				}
			}
			parents[cut] = parent
		}
	}
}
