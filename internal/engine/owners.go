package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// This file is the edits of owner references that the user spells out: set, remove and transfer.

// SetOwner plans to make the owner own the objects in scope.
func SetOwner(ctx context.Context, from source.Source, scope Scope, owner selection.Target, flags repair.Flags) (Answer, *plan.Plan, error) {
	return editOwners(ctx, from, scope, []selection.Target{owner}, func(e ownerEdit) (*plan.Plan, error) {
		parent, err := e.newOwner(owner)
		if err != nil {
			return nil, err
		}
		children := e.selected
		if scope.Labels != nil && !scope.Labels.Empty() { // an owner often has its dependents' labels
			children = slices.DeleteFunc(slices.Clone(children), func(child *inventory.Object) bool { return child == parent })
		}
		return repair.Set(e.model, children, parent, flags)
	})
}

// RemoveOwner plans to take the owner, or with nil every owner, off the objects in scope.
func RemoveOwner(ctx context.Context, from source.Source, scope Scope, owner *selection.Target) (Answer, *plan.Plan, error) {
	return editOwners(ctx, from, scope, nil, func(e ownerEdit) (*plan.Plan, error) {
		match := func(metav1.OwnerReference) bool { return true }
		if owner != nil {
			match = e.matching(*owner)
		}
		return repair.Remove(e.model, e.selected, match)
	})
}

// TransferOwner plans to hand those of the objects in scope that one owner has to another.
func TransferOwner(ctx context.Context, from source.Source, scope Scope, oldOwner, newOwner selection.Target) (Answer, *plan.Plan, error) {
	return editOwners(ctx, from, scope, []selection.Target{oldOwner, newOwner}, func(e ownerEdit) (*plan.Plan, error) {
		heir, err := e.newOwner(newOwner)
		if err != nil {
			return nil, err
		}
		p, err := repair.Transfer(e.model, e.selected, e.matching(oldOwner), heir)
		if err != nil {
			return nil, err
		}
		switch old, err := oldOwner.Find(e.model.Inventory(), e.namespace); {
		case err != nil && len(p.Changes())+len(p.LeftAlone) == 0:
			return nil, fmt.Errorf("%w, and nothing names it as an owner", err)
		case err == nil && old.Namespace == "" && e.namespace != "":
			p.Warn(fmt.Sprintf("%s is cluster-scoped, and only namespace %s was read. -A covers its other dependents.", old, e.namespace))
		}
		return p, nil
	})
}

// ownerEdit is what an edit is planned from.
type ownerEdit struct {
	model     *predict.Model
	namespace string
	selected  []*inventory.Object
}

func editOwners(
	ctx context.Context, from source.Source, scope Scope, owners []selection.Target, draft func(ownerEdit) (*plan.Plan, error),
) (Answer, *plan.Plan, error) {
	reading, err := from.Read(ctx, source.Options{Namespace: scope.Namespace, Needs: predict.Needs})
	if err != nil {
		return Answer{}, nil, err
	}
	named := unlisted(reading.Inventory, scope.Namespace, slices.Concat(scope.Targets, owners))
	if err := cmp.Or(reading.CheckNamespace(scope.Namespace), reading.Confirm(ctx, named, predict.Needs)); err != nil {
		return Answer{}, nil, err
	}
	answer := Answer{Inventory: reading.Inventory}
	p, err := Predict(ctx, reading, func(model *predict.Model) (*plan.Plan, error) {
		selected, err := scope.selectIn(reading.Inventory)
		if err != nil {
			return nil, err
		}
		e := ownerEdit{model, scope.Namespace, selected.Objects(reading.Inventory)}
		answer.Covered = len(e.selected)
		return draft(e)
	})
	answer.Gaps = gapsHiding(reading.Inventory, scope)
	return answer, p, err
}

// gapsHiding are the gaps that may hide an object that was asked for.
func gapsHiding(inv *inventory.Inventory, scope Scope) (gaps []inventory.Gap) {
	if len(scope.Targets) == 0 {
		return inv.Gaps()
	}
	for _, target := range scope.Targets {
		kinds, _ := selection.ResolveKinds(inv, target.Type)
		for _, kind := range kinds {
			if target.Name == "" {
				gaps = append(gaps, inv.GapsOver(inventory.Key{GroupKind: kind, Namespace: scope.Namespace})...)
			}
		}
	}
	return gaps
}

func (e ownerEdit) newOwner(target selection.Target) (*inventory.Object, error) {
	owner, err := target.Find(e.model.Inventory(), e.namespace)
	if errors.Is(err, inventory.ErrNotFound) && e.namespace != "" {
		return nil, fmt.Errorf("%w; an owner must be in its dependents' namespace, or cluster-scoped", err)
	}
	return owner, err
}

// matching picks the references that name the target, whose object or even kind may be gone.
func (e ownerEdit) matching(target selection.Target) repair.Match {
	kinds, _ := selection.ResolveKinds(e.model.Inventory(), target.Type)
	owner, _ := target.Find(e.model.Inventory(), e.namespace)
	typed := strings.ToLower(target.Type)
	return func(ref metav1.OwnerReference) bool {
		claimed := schema.FromAPIVersionAndKind(ref.APIVersion, strings.ToLower(ref.Kind))
		switch {
		case owner != nil && ref.UID == owner.UID:
			return true
		case ref.Name != target.Name:
			return false
		case len(kinds) > 0 && typed != claimed.GroupKind().String():
			return slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool {
				return kind.Group == claimed.Group && strings.EqualFold(kind.Kind, claimed.Kind)
			})
		default:
			plural, _ := meta.UnsafeGuessKindToResource(claimed)
			return slices.Contains([]string{claimed.Kind, claimed.GroupKind().String(), plural.Resource, plural.GroupResource().String()}, typed)
		}
	}
}
