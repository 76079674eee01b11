package protect

import (
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file has the routes with no request to refuse. A guard stops each only when it reaches a guarded object.

// findUnderWay finds the deletions that need no further request, such as that of an object whose owner is gone.
func (s *search) findUnderWay() {
	for _, o := range s.Covers {
		if !s.idle.Touched(o) || o.GroupKind() == graph.Volume && s.idle.Touched(s.model.Graph.ClaimOf(o)) {
			continue
		}
		loses := []*inventory.Object{o}
		route := s.newRoute(s.guardOn(guard.Delete, o, loses), loses)
		route.Description = "a deletion of " + o.String() + " that needs no request"
		route.Advice = "Nobody has to act: " + s.idle.Reason(o) + ". A guard refuses each attempt, until it is lifted. 'kubectl owner audit' gives the remedy."
		s.Routes = append(s.Routes, route)
	}
}

// tool is how a manager comes to delete an object, and the annotation on that which forbids it.
type tool struct {
	trigger, annotation, value string
	// advised is the value to write, which can close more than this route.
	advised string
}

var tools = map[string]tool{
	"Helm":    {"an uninstall or an upgrade of", "helm.sh/resource-policy", "keep", "keep"},
	"Argo CD": {"a commit synced by", "argocd.argoproj.io/sync-options", "Prune=false", "Prune=false,Delete=false"},
	"Flux":    {"a commit synced by", "kustomize.toolkit.fluxcd.io/prune", "disabled", "disabled"},
}

func (t tool) spares(o *inventory.Object) bool {
	return slices.ContainsFunc(strings.Split(o.Annotations.Get(t.annotation), ","), func(value string) bool { return strings.TrimSpace(value) == t.value })
}

// findSyncs goes by each guarded object's own marks, since its application may be in another cluster.
func (s *search) findSyncs() {
	for _, r := range s.refused {
		if r.action != guard.Delete {
			continue
		}
		for _, manager := range controllers.ManagersOf(r.object) {
			t, known := tools[manager.Tool]
			// Helm does the deleting for a HelmRelease, and is listed as a manager too.
			if !known || manager.Kind == "HelmRelease" || !s.prunes(manager, r.object) {
				continue
			}
			g := s.guardOn(guard.Delete, r.object, r.loses)
			g.AllowsOrphan = true // a guard that lets that through stops the tool all the same
			route := s.newRoute(g, r.loses)
			route.Manager, route.Description = &manager, t.trigger+" "+manager.String()+" that deletes "+r.object.String()
			if t.spares(r.object) {
				route.State, route.Advice = Closed, "It has "+t.annotation+": "+t.value+". That has to be in its manifest, and not only on the live object."
			} else {
				route.Advice = "This starts outside the API server. A guard keeps the object, but " + manager.Tool + " deletes the rest and then fails. " +
					"To close it for good, annotate the manifest of " + r.object.String() + " with " + t.annotation + ": " + t.advised + "."
			}
			s.Routes = append(s.Routes, route)
		}
	}
}

// prunes asks the manager's own object, where that is in this cluster. Otherwise a mark counts unless other tools set it too.
func (s *search) prunes(manager controller.Manager, member *inventory.Object) bool {
	for _, kind := range controllers.ManagingKinds([]*inventory.Object{member}) {
		for _, o := range s.model.Inventory().OfKind(kind) {
			if kind.Kind != manager.Kind || o.Name != manager.Name || manager.Namespace != "" && o.Namespace != manager.Namespace {
				continue
			}
			if application, gaps := s.model.Application(o); application != nil && application.Elsewhere == "" && len(gaps) == 0 {
				// Someone can always ask Argo CD to prune.
				return (application.Prunes || manager.Tool == "Argo CD") &&
					slices.ContainsFunc(application.Members, func(m controller.Member) bool { return m.Object == member && m.Tracked })
			}
		}
	}
	return !manager.Guessed
}
