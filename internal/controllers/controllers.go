// Package controllers is the one list of the controllers that every prediction follows, with a package for each
// beneath it. They do no I/O, and import only other rules and the values.
package controllers

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/argocd"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/declared"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/flux"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/kubernetes"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// All lists them. Helm makes requests and is no controller, so it is here only as a manager.
var All = slices.Concat(kubernetes.Controllers, flux.Controllers, declared.Controllers, []controller.Controller{
	argocd.Controller,
	argocd.SetController,
	argocd.ProjectController,
	{Name: "helm", Managers: helm.Managers},
})

// Declared are inventory.Rules that the model can follow.
type Declared interface {
	Controllers() []controller.Controller
}

// Of lists the controllers that a prediction on the inventory follows: All, and the
// user's rules. One of the user's takes the place of a built-in rule set of its name.
func Of(inv *inventory.Inventory) []controller.Controller {
	rules, given := inv.Rules.(Declared)
	if !given {
		return All
	}
	own := rules.Controllers()
	return append(slices.DeleteFunc(slices.Clone(All), func(builtIn controller.Controller) bool {
		return builtIn.Declared && slices.ContainsFunc(own, func(c controller.Controller) bool { return c.Name == builtIn.Name })
	}), own...)
}

// Details are all that the controllers read of bodies: to follow the deletions that are under way and, with requests, to answer those too.
func Details(requests bool) []inventory.Need {
	var needs []inventory.Need
	for _, c := range All {
		if needs = append(needs, c.Details...); requests {
			needs = append(needs, c.RequestDetails...)
		}
	}
	return inventory.MergeNeeds(needs)
}

// ManagingKinds are the kinds, such as Argo CD's Application, whose deletion may take some of these objects, by their own marks.
func ManagingKinds(objects []*inventory.Object) (kinds []schema.GroupKind) {
	for _, c := range All {
		if c.Managers != nil && len(c.Kinds) > 0 && slices.ContainsFunc(objects, func(o *inventory.Object) bool { return len(c.Managers(o)) > 0 }) {
			kinds = append(kinds, c.Kinds...)
		}
	}
	return kinds
}

// ManagersOf says who manages an object, by its own labels and annotations. A guess stands only where nothing else does.
func ManagersOf(o *inventory.Object) []controller.Manager {
	var managers []controller.Manager
	for _, c := range All {
		if c.Managers != nil {
			managers = append(managers, c.Managers(o)...)
		}
	}
	if named := slices.DeleteFunc(slices.Clone(managers), func(m controller.Manager) bool { return m.Guessed }); len(named) > 0 {
		return named
	}
	return managers
}
