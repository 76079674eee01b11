package engine

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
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
	return &Impacted{answerOn(reading.Inventory, nil, impact.Gaps...), impact}, nil
}

// Impact says what deleting the named objects would take along.
func Impact(ctx context.Context, from source.Source, scope Scope, policy metav1.DeletionPropagation) (*Impacted, error) {
	near, err := readNear(ctx, from, scope, predict.Needs)
	if err != nil {
		return nil, err
	}
	return impactOf(ctx, near.Reading, func() (s predict.Scenario, err error) {
		roots, err := near.roots()
		for _, root := range roots {
			s.Deletes = append(s.Deletes, graph.Delete{Object: root, Policy: policy})
		}
		return s, err
	})
}
