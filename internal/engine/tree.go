package engine

import (
	"context"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

// Tree lays out the dependents or the owners of the one named object, marked with what an audit finds on them.
func Tree(ctx context.Context, from source.Source, scope Scope, options tree.Options) (Answer, *tree.Tree, error) {
	checks := audit.Options{StuckAfter: DefaultStuckAfter, Checks: audit.OwnerReferenceChecks()}
	near, err := readNear(ctx, from, scope, append(checks.Needs(), options.Needs()...))
	if err != nil {
		return Answer{}, nil, err
	}
	t, err := layOut(ctx, near, options)
	if err != nil {
		return Answer{}, nil, err
	}
	keys := t.Keys()
	checks.Selects = func(key inventory.Key, _ inventory.Pairs) bool { return keys[key] }
	found := &inspection{Reading: near.Reading, from: from, checks: checks, needs: checks.Needs(), settle: DefaultSettle}
	if err = found.check(ctx); err == nil && found.Live() && len(found.result.Findings)+len(found.result.Outside) > 0 {
		if err = found.confirm(ctx); err == nil {
			t, err = layOut(ctx, near, options)
		}
	}
	if err != nil {
		return Answer{}, nil, err
	}
	findings := append(found.result.DoomedByOutside(), found.result.Findings...)
	t.Mark(findings)
	return answerOn(near.Inventory, findings, t.Gaps...), t, nil
}

// layOut draws the tree, reads what that turned out to need, and draws it again, until nothing is left to read.
func layOut(ctx context.Context, near nearby, options tree.Options) (*tree.Tree, error) {
	for {
		root, err := near.root()
		if err != nil {
			return nil, err
		}
		t := tree.Build(predict.New(near.Inventory), root, options)
		if more, err := near.More(ctx, t.Wants); err != nil || !more {
			return t, err
		}
	}
}
