// Package kubectl turns kubectl's delete, apply and scale into the requests that they send, by kubectl's own rules.
// It does no I/O, and imports only predict and the packages below that.
package kubectl

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// Requests are what a command sends, as far as the inventory shows.
type Requests struct {
	predict.Scenario
	// Wants is what must be read for them to be all, and Gaps is what they miss until then.
	Wants inventory.Wants
	Gaps  []inventory.Gap

	view controller.View
}

func newRequests(inv *inventory.Inventory) *Requests {
	return &Requests{view: controller.View{Inventory: inv}, Wants: inventory.Wants{Needs: slices.Concat(predict.Needs, Needs)}}
}

// None reports whether no request can lead to a delete.
func (r *Requests) None() bool { return len(r.Deletes)+len(r.Updates)+len(r.Cleanups) == 0 }

// find returns the object of that name, or nil. It leaves a gap unless that is certainly absent.
func (r *Requests) find(key inventory.Key) (o *inventory.Object, absent bool) {
	o, unseen := r.view.Lookup(key)
	if unseen != nil {
		inv := r.view.Inventory
		r.Wants.Scopes = append(r.Wants.Scopes, inventory.Scope{GroupKind: unseen.GroupKind, Namespace: unseen.Namespace})
		if gaps := inv.GapsOver(*unseen); len(gaps) > 0 {
			r.Gaps = append(r.Gaps, gaps...)
		} else {
			r.gap(*unseen, "the command acts on objects of this kind, and they were not all read")
		}
	}
	return o, o == nil && unseen == nil
}

// list returns the objects of a scope, and leaves a gap unless those are all.
func (r *Requests) list(scope inventory.Scope) []*inventory.Object {
	r.find(inventory.Key{GroupKind: scope.GroupKind, Namespace: scope.Namespace})
	return slices.DeleteFunc(r.view.Inventory.OfKind(scope.GroupKind), func(o *inventory.Object) bool {
		return scope.Namespace != "" && o.Namespace != "" && o.Namespace != scope.Namespace
	})
}

func (r *Requests) gap(about inventory.Key, message string) {
	inv := r.view.Inventory
	gap := inventory.Gap{Resource: inv.Catalog.ResourceName(about.GroupKind), Namespace: about.Namespace, Reason: inventory.NotCollected, Message: message}
	if inv.Cluster == nil {
		gap.Reason = inventory.NotInDump
	}
	r.Gaps = append(r.Gaps, gap)
}

// read returns an object's detail, and wants its body if that was not collected.
func read[T any](r *Requests, detail inventory.Detail[T], o *inventory.Object) (T, bool) {
	value, collected := detail.Of(o)
	if !collected {
		r.Wants.Bodies = append(r.Wants.Bodies, o)
	}
	return value, collected
}

// Namespace is where a command runs.
type Namespace struct {
	// Name is empty for a dump that was given none.
	Name string
	// Enforced says that -n gave it, so that a manifest may name no other.
	Enforced bool
}

// Place returns the manifests, each with the namespace in which kubectl would look for it.
func (n Namespace) Place(inv *inventory.Inventory, manifests []controller.Manifest) ([]controller.Manifest, error) {
	placed, scoped := slices.Clone(manifests), scopesOf(inv, manifests)
	for i, manifest := range placed {
		o := *manifest.Object
		switch {
		case !scoped(o.GroupKind()):
			o.Namespace = ""
		case o.Namespace == "" && n.Name == "":
			return nil, fmt.Errorf("%s names no namespace, and a dump has no current one; give -n", &o)
		case o.Namespace == "":
			o.Namespace = n.Name
		case n.Enforced && o.Namespace != n.Name:
			return nil, fmt.Errorf("%s is not in namespace %q, so kubectl would refuse it; leave -n out", &o, n.Name)
		}
		placed[i].Object = &o
	}
	return placed, nil
}

// scopesOf says whether a kind is namespaced: by discovery, else by its objects, else by a CRD among the manifests.
func scopesOf(inv *inventory.Inventory, manifests []controller.Manifest) func(schema.GroupKind) bool {
	type definition struct {
		Spec struct {
			Group, Scope string
			Names        struct{ Kind string }
		}
	}
	clusterScoped := map[schema.GroupKind]bool{graph.Namespace: true, graph.Volume: true, graph.CRD: true}
	for _, manifest := range manifests {
		if manifest.Object.GroupKind() == graph.CRD {
			crd, _ := inventory.Fields[definition](manifest.Body) // the server refuses one that cannot be read
			clusterScoped[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = crd.Spec.Scope == "Cluster"
		}
	}
	return func(kind schema.GroupKind) bool {
		if resource := inv.Catalog.Resource(kind); resource != nil {
			return resource.Namespaced
		}
		for o := range inv.EachOfKind(kind) {
			return o.Namespace != ""
		}
		return !clusterScoped[kind]
	}
}
