package helm

import (
	"cmp"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// markCopies finds records that say they are of a release which another namespace's records are of too. The
// original is stored in its own namespace or, failing that, is the oldest. A copy is a release of the namespace
// that it is stored in: helm gives that to objects with none, and still acts on those that name the original's.
func markCopies(namesakes []*Release) {
	if len(namesakes) < 2 {
		return
	}
	storedAt := func(r *Release) int64 {
		if r.Store.Namespace == r.Namespace {
			return 0
		}
		return 1 + r.revisions[0].object.Created
	}
	originals := map[ID]*Release{}
	for _, r := range slices.SortedStableFunc(slices.Values(namesakes), func(a, b *Release) int { return cmp.Compare(storedAt(a), storedAt(b)) }) {
		if original := originals[r.ID]; original == nil {
			originals[r.ID] = r
		} else if original.Store.Namespace != r.Store.Namespace {
			r.copyOf, r.Namespace = original, r.Store.Namespace
		}
	}
}

func (ix *Index) isCopy(id ID) bool {
	return slices.ContainsFunc(ix.byName[id.Name], func(r *Release) bool { return r.ID == id && r.copyOf != nil })
}

// annotated returns the release in the object's annotations, or the copy of it with which the object was restored.
func (ix *Index) annotated(o *inventory.Object) (ID, bool) {
	id, names := annotated(o)
	for _, r := range ix.byName[id.Name] {
		if r.copyOf != nil && r.copyOf.ID == id && r.Namespace == o.Namespace && !ix.listsNow(id, o.Key()) {
			return r.ID, true
		}
	}
	return id, names
}
