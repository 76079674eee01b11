package kubernetes

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// index groups the objects of a kind under the keys that their details give. The undetailed may belong under any key.
type index[K comparable] struct {
	objects    map[K][]*inventory.Object
	undetailed []*inventory.Object
	need       inventory.Need
}

func indexBy[K comparable, T any](kind schema.GroupKind, detail inventory.Detail[T], keys func(*inventory.Object, T) []K) *controller.Index[index[K]] {
	return &controller.Index[index[K]]{Build: func(g *graph.Graph) index[K] {
		ix := index[K]{objects: map[K][]*inventory.Object{}, need: detail.Need}
		for _, o := range g.Inventory().OfKind(kind) {
			facts, collected := detail.Of(o)
			ix.add(o, collected, keys(o, facts))
		}
		return ix
	}}
}

func (ix *index[K]) add(o *inventory.Object, collected bool, keys []K) {
	if !collected {
		ix.undetailed = append(ix.undetailed, o)
		return
	}
	for _, key := range keys {
		ix.objects[key] = append(ix.objects[key], o)
	}
}

// get returns the objects under a key, and notes the lack of those that could not be placed.
func (ix index[K]) get(e *controller.Effects, key K) []*inventory.Object {
	return ix.getIf(true, e, key)
}

func (ix index[K]) getIf(matters bool, e *controller.Effects, key K) []*inventory.Object {
	if len(ix.undetailed) > 0 {
		e.Lacks = append(e.Lacks, controller.Lack{Objects: ix.undetailed, Need: ix.need, Harmless: !matters})
	}
	return ix.objects[key]
}
