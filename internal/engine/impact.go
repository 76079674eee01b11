package engine

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/kubectl"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/uses"
)

// Impacted is what some requests come to.
type Impacted struct {
	Answer
	Impact *predict.Impact
}

// impactOf reads on until it has all that the scenario reaches, and says what that comes to.
func impactOf(ctx context.Context, reading *source.Reading, scenario func() (predict.Scenario, error)) (*Impacted, error) {
	ask := func(model *predict.Model) (*predict.Impact, error) {
		s, err := scenario()
		if err != nil {
			return nil, err
		}
		return model.Impact(s), nil
	}
	impact, err := Predict(ctx, reading, ask)
	if err == nil && reading.Live() && len(impact.Services()) > 0 {
		if err = lookUp(ctx, reading, impact.Services()); err == nil {
			impact, err = Predict(ctx, reading, ask)
		}
	}
	if err != nil {
		return nil, err
	}
	users := impact.SearchUsers()
	users.Finish(reading.Peek(ctx, uses.Detail.Need, users.Bodies, users.Scopes))
	return &Impacted{answerOn(reading.Inventory, nil, impact.Gaps...), impact}, source.Interruption(ctx)
}

// Impact says what deleting the objects in scope would take along.
func Impact(ctx context.Context, from source.Source, scope Scope, policy metav1.DeletionPropagation) (*Impacted, error) {
	near, err := readNear(ctx, from, scope, predict.Needs)
	if err != nil {
		return nil, err
	}
	selected, err := near.scope.selectInOrder(near.Inventory, false)
	if err != nil {
		return nil, err
	}
	if len(selected.Keys) == 0 {
		if err := near.CheckNamespace(scope.Namespace); err != nil {
			return nil, err
		}
	}
	return followKubectl(ctx, near.Reading, func() (*kubectl.Requests, error) {
		requests, _ := kubectl.Delete(near.Inventory, selected, policy)
		return requests, nil
	})
}

// selectInOrder finds the objects target by target, which is the order in which kubectl deletes them.
func (s Scope) selectInOrder(inv *inventory.Inventory, ignoreNotFound bool) (selected kubectl.Selected, err error) {
	for _, target := range s.Targets {
		if target.Name != "" {
			o, err := target.Find(inv, s.Namespace)
			if err == nil {
				selected.Keys = append(selected.Keys, o.Key())
				continue
			}
			if !ignoreNotFound || !errors.Is(err, inventory.ErrNotFound) {
				return selected, err
			}
		}
		kinds, err := selection.ResolveKinds(inv, target.Type)
		if err != nil {
			return selected, err
		}
		for _, kind := range kinds {
			// A name that was not found is absent only if its kind was read whole.
			selected.Among = append(selected.Among, inventory.Scope{GroupKind: kind, Namespace: s.Namespace})
			for _, o := range inv.OfKind(kind) {
				if target.Name == "" && (s.Namespace == "" || o.Namespace == "" || o.Namespace == s.Namespace) && s.Labels.Matches(o.Labels) {
					selected.Keys = append(selected.Keys, o.Key())
				}
			}
		}
	}
	return selected, nil
}
