package engine

import (
	"context"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

// Tree lays out the dependents or the owners of the one named object, marked with what an audit finds on them.
func Tree(ctx context.Context, from source.Source, scope Scope, direction tree.Direction) (Answer, *tree.Tree, error) {
	checks := audit.Options{StuckAfter: DefaultStuckAfter, Checks: audit.OwnerReferenceChecks()}
	near, err := readNear(ctx, from, scope, checks.Needs())
	if err != nil {
		return Answer{}, nil, err
	}
	root, err := near.root()
	if err == nil && root.Namespace == "" && direction == tree.Down {
		err = near.readEverywhere(ctx)
	}
	if err != nil {
		return Answer{}, nil, err
	}
	t, err := layOut(near, direction)
	if err != nil {
		return Answer{}, nil, err
	}
	keys := t.Keys()
	checks.Selects = func(key inventory.Key, _ inventory.Pairs) bool { return keys[key] }
	found := &inspection{Reading: near.Reading, from: from, checks: checks, needs: checks.Needs(), settle: DefaultSettle}
	if err = found.check(ctx); err == nil && found.Live() && len(found.result.Findings)+len(found.result.Outside) > 0 {
		if err = found.confirm(ctx); err == nil {
			t, err = layOut(near, direction)
		}
	}
	if err != nil {
		return Answer{}, nil, err
	}
	findings := append(found.result.DoomedByOutside(), found.result.Findings...)
	t.Mark(findings)
	return answerOn(near.Inventory, findings, t.Gaps...), t, nil
}

func layOut(near nearby, direction tree.Direction) (*tree.Tree, error) {
	root, err := near.root()
	if err != nil {
		return nil, err
	}
	g := graph.New(near.Inventory)
	t := tree.Build(g, root, direction)
	if direction == tree.Down && near.Catalog.Discovered && !g.Read(root.Namespace) {
		t.Gaps = append(t.Gaps, inventory.Gap{Resource: "*", Reason: inventory.NotCollected, Message: "dependents in other namespaces were not read"})
	}
	return t, nil
}
