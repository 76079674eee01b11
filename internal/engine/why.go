package engine

import (
	"context"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

// Explained is why an object is still there. Of one that is not terminating, only Object is set.
type Explained struct {
	Answer
	Object *inventory.Object
	graph.Blockage
	// Waits is what it waits for.
	Waits *tree.Tree
	// Webhooks must answer before a finalizer can be removed, and are not known to be dead.
	Webhooks []string
	// Probe is a command that passes through those webhooks and changes nothing.
	Probe string
}

// Why follows the deletion of the one named object down to what holds it up.
func Why(ctx context.Context, from source.Source, scope Scope) (*Explained, error) {
	near, err := readNear(ctx, from, scope, predict.Needs)
	if err != nil {
		return nil, err
	}
	root, err := near.root()
	if err != nil {
		return nil, err
	}
	if !root.Terminating() { // the object alone gives this answer, so no gap bears on it
		return &Explained{Answer: Answer{Inventory: near.Inventory, Covered: len(near.Objects())}, Object: root}, nil
	}
	waitsOnlyForContents := root.GroupKind() == graph.Namespace && len(root.Finalizers) == 0 && root.Name == near.scope.Namespace
	if root.Namespace == "" && !waitsOnlyForContents {
		if err := near.readEverywhere(ctx); err != nil {
			return nil, err
		}
	}
	if err := LookUpServices(ctx, near.Reading); err != nil {
		return nil, err
	}
	return Predict(ctx, near.Reading, func(model *predict.Model) (*Explained, error) {
		root, err := near.root()
		if err != nil {
			return nil, err
		}
		return explain(model, root), nil
	})
}

// explain uses the same check and the same prediction as an audit, so that the two cannot differ.
func explain(model *predict.Model, root *inventory.Object) *Explained {
	result := audit.Run(model, audit.Options{
		Checks:  []string{audit.DeletionBlocked},
		Selects: func(key inventory.Key, _ inventory.Pairs) bool { return key == root.Key() },
	})
	p := result.Prediction
	e := &Explained{
		Answer: answerOn(model.Inventory(), result.Findings, append(result.Gaps, p.GapsOf(root)...)...),
		Object: root, Blockage: p.Blockage(root), Waits: tree.Waits(p.Prediction, root),
	}
	held := root
	if len(e.Causes) > 0 {
		held = e.Causes[0].Object
	}
	if e.Webhooks = model.Graph.Webhooks(held); len(e.Webhooks) > 0 {
		e.Probe = text.Command(slices.Concat([]string{"kubectl", "patch"}, held.Ref().Args(), []string{"--type=merge", "-p", "{}", "--dry-run=server"})...)
	}
	return e
}
