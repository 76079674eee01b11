// Package gitops decides what is wrong between the managers of an object, which are Argo CD's Applications, Flux's
// Kustomizations and Helm's releases, and how to move an object from one to another. What each manager keeps and
// deletes it learns from the model. It does no I/O, and imports only other rules and the values.
package gitops

import (
	"slices"
	"sync"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// application is an Application or a Kustomization. A HelmRelease is not among them: its release stands for it.
type application struct {
	*controller.Application
	object *inventory.Object
	tool   *Tool
	// deletion is what deleting it comes to.
	deletion func() *predict.Prediction
}

func (a *application) String() string { return a.object.String() }

// membership is one application's hold on one object.
type membership struct {
	controller.Member
	of *application
}

// goesWithApplication reports whether deleting the application may delete the member.
func (m membership) goesWithApplication() bool {
	return m.Tracked && m.of.deletion().Outcome(m.Object).Worst() != finding.Kept
}

// Index is which managers list or track each object.
type Index struct {
	model        *predict.Model
	inv          *inventory.Inventory
	applications map[inventory.Key]*application
	memberships  map[*inventory.Object][]membership
	// releases lists the Helm releases that list an object.
	releases func(*inventory.Object) []helm.Lister
	// gaps are the applications whose members are not known.
	gaps []inventory.Gap
}

// NewIndex reads every application in the inventory. The model's Wants then has the bodies that were lacking.
func NewIndex(model *predict.Model) *Index {
	inv := model.Inventory()
	records := sync.OnceValue(func() *helm.Index { return helm.NewIndex(inv) })
	ix := &Index{
		model: model, inv: inv, applications: map[inventory.Key]*application{}, memberships: map[*inventory.Object][]membership{},
		releases: func(o *inventory.Object) []helm.Lister { return records().Listers(o) },
	}
	for _, tool := range Tools {
		for _, o := range inv.OfKind(tool.Kind) {
			ix.add(tool, o)
		}
	}
	return ix
}

func (ix *Index) add(tool *Tool, o *inventory.Object) {
	described, gaps := ix.model.Application(o)
	if described == nil {
		return
	}
	if len(described.Members)+len(described.Unseen) == 0 && described.Elsewhere == "" {
		resource := ix.inv.Catalog.ResourceName(tool.Kind)
		ix.gaps = append(ix.gaps, slices.DeleteFunc(gaps, func(gap inventory.Gap) bool { return gap.Resource != resource })...)
	}
	a := &application{described, o, tool, sync.OnceValue(func() *predict.Prediction {
		return ix.model.Predict(predict.Scenario{Deletes: []graph.Delete{{Object: o}}})
	})}
	ix.applications[o.Key()] = a
	for _, member := range described.Members {
		ix.memberships[member.Object] = append(ix.memberships[member.Object], membership{member, a})
	}
}

// leaving reports whether the object is on its way out, so that who keeps it no longer matters.
func (ix *Index) leaving(o *inventory.Object) bool {
	namespace := ix.inv.Get(inventory.Key{GroupKind: graph.Namespace, Name: o.Namespace})
	return o.Terminating() || namespace != nil && namespace.Terminating()
}
