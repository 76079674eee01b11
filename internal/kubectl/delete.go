package kubectl

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Selected is the objects that a command names, and whether it was all of some kinds that it chose among.
type Selected struct {
	Keys []inventory.Key
	// Among are the scopes that a selector was tried on. Whatever of them was not read may match too.
	Among []inventory.Scope
}

// resolve finds the objects, each once and in order, and lists the names that are certainly absent.
func (s Selected) resolve(r *Requests) (objects []*inventory.Object, missing []inventory.Key) {
	for _, scope := range s.Among {
		r.list(scope)
	}
	seen := map[inventory.Key]bool{}
	for _, key := range s.Keys {
		if seen[key] {
			continue
		}
		seen[key] = true
		if o, absent := r.find(key); o != nil {
			objects = append(objects, o)
		} else if absent {
			missing = append(missing, key)
		}
	}
	return objects, missing
}

// Delete is kubectl delete. It goes on past the names that are missing, and returns those too.
func Delete(inv *inventory.Inventory, selected Selected, policy metav1.DeletionPropagation) (*Requests, []inventory.Key) {
	r := newRequests(inv)
	objects, missing := selected.resolve(r)
	for _, o := range objects {
		r.Deletes = append(r.Deletes, graph.Delete{Object: o, Policy: policy})
	}
	return r, missing
}

var scalable = []schema.GroupKind{controller.Deployment, controller.ReplicaSet, controller.StatefulSet, controller.ReplicationController}

// Scale is kubectl scale. Unless it is nil, current is the size that each object must have.
func Scale(inv *inventory.Inventory, selected Selected, replicas int32, current *int32) (*Requests, []inventory.Key, error) {
	r := newRequests(inv)
	objects, missing := selected.resolve(r)
	for _, o := range objects {
		if !slices.Contains(scalable, o.GroupKind()) {
			if !controller.IsCustom(o.GroupKind()) {
				return nil, nil, fmt.Errorf("%s cannot be scaled", o)
			}
			r.Gaps = append(r.Gaps, r.view.Unmodelled(o, "what its operator deletes when "+o.String()+" is scaled is not known"))
			continue
		}
		update := controller.Update{Object: o, To: controller.Spec{Replicas: &replicas}}
		live, collected := read(r, controller.SpecDetail, o)
		switch size := *(controller.Update{}).Applied(live).Replicas; {
		case !collected:
			r.Gaps = append(r.Gaps, controller.SpecDetail.Missing(inv, o))
		case current != nil && size != *current:
			return nil, nil, fmt.Errorf("%s has %d replicas and not %d, so kubectl would refuse to scale it", o, size, *current)
		case update.MayDelete(live):
			r.Updates = append(r.Updates, update)
		}
	}
	return r, missing, nil
}
