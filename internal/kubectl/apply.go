package kubectl

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Apply is kubectl apply.
type Apply struct {
	// Manifests are those that the selector matches.
	Manifests []controller.Manifest
	Namespace Namespace
	Selector  labels.Selector
	// Prune goes by the selector and the allowlist or, with Set, by that ApplySet.
	Prune     bool
	Allowlist []schema.GroupKind
	Set       string
	// Force deletes an object whose patch is refused, and makes it again.
	Force   bool
	Cascade metav1.DeletionPropagation
	// ServerSide applies as the FieldManager.
	ServerSide   bool
	FieldManager string
}

// Requests are its deletes, and those of its updates that can lead to one.
func (a Apply) Requests(inv *inventory.Inventory) (r *Requests, err error) {
	r = newRequests(inv)
	if r.Applied, err = a.Namespace.Place(inv, a.Manifests); err != nil {
		return nil, err
	}
	last := map[inventory.Key]int{}
	for i, manifest := range r.Applied {
		last[manifest.Object.Key()] = i
	}
	for i, manifest := range r.Applied {
		if last[manifest.Object.Key()] != i || a.Force && a.replaces(r, manifest) {
			continue
		}
		if err := a.update(r, manifest); err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.Object, err)
		}
	}
	var candidates []*inventory.Object
	if a.Set != "" {
		candidates, err = a.setMembers(r)
	} else if a.Prune {
		candidates, err = a.prunable(r)
	}
	for _, o := range candidates {
		if _, listed := last[o.Key()]; !listed {
			last[o.Key()] = -1
			r.Deletes = append(r.Deletes, graph.Delete{Object: o, Policy: a.Cascade, Reason: "--prune deletes it, since it is not in the manifests"})
		}
	}
	return r, err
}

func (a Apply) update(r *Requests, manifest controller.Manifest) error {
	key := manifest.Object.Key()
	if !slices.Contains(controller.SpecDetail.Kinds, key.GroupKind) {
		return nil
	}
	to, err := controller.SpecOf(manifest.Body)
	if err != nil {
		return err
	}
	o, absent := r.find(key)
	if o == nil {
		if absent && key.GroupKind == controller.Autoscaler {
			r.Updates = append(r.Updates, controller.Creation(key, to))
		}
		return nil
	}
	live, collected := read(r, controller.SpecDetail, o)
	if !collected {
		r.Gaps = append(r.Gaps, controller.SpecDetail.Missing(r.view.Inventory, o))
		return nil
	}
	update := controller.Update{Object: o, To: to, MayRollOut: r.rolloutFreesClaims(o, live)}
	var earlier applied
	if appliedDetail.Applies(o) {
		earlier, collected = read(r, appliedDetail, o)
	}
	from, known := earlier.resettable(a)
	if update.From = from; update.MayDelete(live) {
		r.Updates = append(r.Updates, update)
	}
	if worst := (controller.Update{From: live, To: to}); (!collected || !known) && worst.MayDelete(update.Applied(live)) {
		r.gap(key, "it is not known which fields an earlier apply set, and leaving one out may scale an object down")
	}
	return nil
}

// rolloutFreesClaims reports whether the workload's Pods may be all that keeps a deleted claim.
func (r *Requests) rolloutFreesClaims(o *inventory.Object, live controller.Spec) bool {
	return live.MountsClaims && slices.Contains(controller.RolloutKinds, o.GroupKind()) &&
		slices.ContainsFunc(r.list(inventory.Scope{GroupKind: graph.Claim, Namespace: o.Namespace}), (*inventory.Object).Terminating)
}
