package engine

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

// Explained is why an object is still there. Of one that is not terminating, only Object and Refusals are set.
type Explained struct {
	Answer
	Object *inventory.Object
	Causes []Cause
	// Forever says that it provably stays until someone acts.
	Forever bool
	// Waits is what it waits for.
	Waits *tree.Tree
	// Webhooks must answer before a finalizer can be removed, and are not known to be dead.
	Webhooks []string
	// Probe is a command that passes through those webhooks and changes nothing.
	Probe string
	// Refusals are the requests for it that a protection refuses.
	Refusals []predict.Refusal

	admitters []*graph.Admitter
}

// Why follows the deletion of the one named object down to what holds it up.
func Why(ctx context.Context, from source.Source, scope Scope, dryRun DryRun) (*Explained, error) {
	near, err := readNear(ctx, from, scope, predict.Needs)
	if err != nil {
		return nil, err
	}
	root, err := near.root()
	if err != nil {
		return nil, err
	}
	if !root.Terminating() {
		return near.explainGuards(ctx, root)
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
	explained, err := Predict(ctx, near.Reading, func(model *predict.Model) (*Explained, error) {
		root, err := near.root()
		if err != nil {
			return nil, err
		}
		return explain(model, root), nil
	})
	if err == nil && near.Live() && len(explained.admitters) > 0 && len(explained.Causes) > 0 && explained.Causes[0].Kind == graph.Finalizer {
		explained.confirmRemedy(ctx, dryRun, explained.admitters)
	}
	return explained, err
}

// explain uses the same check and the same prediction as an audit, so that the two cannot differ.
func explain(model *predict.Model, root *inventory.Object) *Explained {
	result := audit.Run(model, audit.Options{
		Checks:  []string{audit.DeletionBlocked},
		Selects: func(key inventory.Key, _ inventory.Pairs) bool { return key == root.Key() },
	})
	p := result.Prediction
	blockage, waits := p.Blockage(root), tree.Waits(p.Prediction, root)
	e := &Explained{
		Answer: answerOn(model.Inventory(), result.Findings, append(result.Gaps, p.GapsOf(root)...)...),
		Object: root, Causes: withStalls(model, withRemedies(model, p, blockage), waits), Forever: blockage.Forever, Waits: waits,
	}
	held := root
	if len(e.Causes) > 0 {
		held = e.Causes[0].Object
	}
	e.admitters = model.Graph.Admitters(held, admissionv1.Update)
	for _, a := range e.admitters {
		if a.Outage == "" && !a.IsPolicy() {
			e.Webhooks = append(e.Webhooks, a.Name)
		}
	}
	if len(e.Webhooks) > 0 {
		e.Probe = text.Command(slices.Concat([]string{"kubectl", "patch"}, held.Ref().Args(), []string{"--type=merge", "-p", "{}", "--dry-run=server"})...)
	}
	return e
}
