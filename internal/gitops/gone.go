package gitops

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// localManagers are the managers of one kind in this cluster. Marks do not say in which cluster their manager lives,
// so a name that is not among these is called gone only if the tool is installed here, and nothing shows another deploying here too.
type localManagers struct {
	kind       schema.GroupKind
	apiVersion string
	byName     map[string][]*inventory.Object
	namespaces map[string]bool
	// home is the namespace of those that a mark names without one.
	home string
	// installationIDs are those on the objects that Argo CD's local Applications track.
	installationIDs map[string]bool
}

// usualHome is where Argo CD is taken to run, if it has no Application left to show that.
const usualHome = "argocd"

func (l *localManagers) has(mark controller.Manager) bool {
	return slices.ContainsFunc(l.byName[mark.Name], mark.Names)
}

// localManagers has the kinds for which an absent name can be called gone.
func (ix *Index) localManagers() map[string]*localManagers {
	local := map[string]*localManagers{}
	for _, kind := range []schema.GroupKind{argoCD.Kind, flux.Kind, helmReleaseKind} {
		l := &localManagers{kind: kind, byName: map[string][]*inventory.Object{}, namespaces: map[string]bool{}, installationIDs: map[string]bool{}}
		if served := ix.inv.Catalog.Resource(kind); served != nil && len(served.Versions) > 0 {
			l.apiVersion = served.Preferred().GroupVersion().String()
		}
		for _, o := range ix.inv.OfKind(kind) {
			l.byName[o.Name], l.namespaces[o.Namespace], l.apiVersion = append(l.byName[o.Name], o), true, o.Ref().APIVersion
			if a := ix.applications[o.Key()]; a != nil {
				l.learn(a)
			}
		}
		if l.apiVersion != "" {
			local[kind.Kind] = l
		}
	}
	for _, tool := range Tools {
		if l := local[tool.Kind.Kind]; l != nil && ix.installedFromElsewhere(tool, l) {
			if delete(local, tool.Kind.Kind); tool == flux {
				delete(local, helmReleaseKind.Kind)
			}
		}
	}
	return local
}

func (l *localManagers) learn(a *application) {
	if a.Manager.Namespace == "" || l.home == "" {
		l.home = a.object.Namespace
	}
	for _, member := range a.Members {
		if member.Tracked {
			l.installationIDs[member.Object.Annotations.Get(installationID)] = true
		}
	}
}

// installedFromElsewhere reports whether the tool's own objects name an application that is not here, as when a hub has installed it.
func (ix *Index) installedFromElsewhere(tool *Tool, l *localManagers) bool {
	return slices.ContainsFunc(tool.installation, func(key inventory.Key) bool {
		for o := range ix.inv.EachOfKind(key.GroupKind) {
			if o.Name == key.Name && slices.ContainsFunc(controllers.ManagersOf(o), func(mark controller.Manager) bool {
				return mark.Kind == tool.Kind.Kind && !mark.Guessed && !l.has(mark)
			}) {
				return true
			}
		}
		return false
	})
}

// managersGone reports the objects that nothing manages, though their marks say otherwise.
func (ix *Index) managersGone() (findings []Finding) {
	local := ix.localManagers()
	if len(local) == 0 {
		return nil
	}
	for _, o := range ix.inv.Objects() {
		// An owner answers for its dependents, and Endpoints have copies of their Service's labels.
		if len(o.Owners) > 0 || ix.memberships[o] != nil || o.GroupKind() == endpointsKind || helm.IsRecord(o) {
			continue
		}
		marks := controllers.ManagersOf(o)
		for _, mark := range marks {
			if l := local[mark.Kind]; l != nil && !mark.Guessed && !l.has(mark) && !ix.leaving(o) && !ix.otherwiseManaged(o, mark, marks) {
				findings = append(findings, ix.managerGone(o, mark, l)...)
			}
		}
	}
	return findings
}

// otherwiseManaged reports whether the mark is only left over from before a move to another tool.
func (ix *Index) otherwiseManaged(o *inventory.Object, gone controller.Manager, marks []controller.Manager) bool {
	// A HelmRelease's label matters while its release is installed. After that, helm-release-gone covers the object.
	if installed := len(ix.releases(o)) > 0; installed != (gone.Kind == helmReleaseKind.Kind) {
		return true
	}
	return slices.ContainsFunc(marks, func(other controller.Manager) bool {
		kind, known := controllers.KindOf(other)
		return known && other.Tool != gone.Tool && !other.Guessed && ix.inv.Catalog.Resource(kind) == nil // it can only be in another cluster
	})
}

func (ix *Index) managerGone(o *inventory.Object, mark controller.Manager, l *localManagers) []Finding {
	key := inventory.Key{GroupKind: l.kind, Namespace: mark.Namespace, Name: mark.Name}
	key.Namespace = cmp.Or(key.Namespace, l.home, usualHome)
	id := o.Annotations.Get(installationID)
	foreign := l.kind == argoCD.Kind && (id != "" || len(l.installationIDs) > 0) && !l.installationIDs[id]
	// A hub keeps its applications in namespaces that this cluster does not have.
	foreign = foreign || ix.inv.Get(inventory.Key{GroupKind: graph.Namespace, Name: key.Namespace}) == nil && !l.namespaces[key.Namespace]
	if foreign || !ix.inv.ProvesAbsent(key) || mark.Namespace == "" && !ix.inv.Covers(inventory.Scope{GroupKind: l.kind}) {
		return nil
	}
	gone := inventory.Ref{APIVersion: l.apiVersion, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
	f := Finding{On: o, Managers: []inventory.Key{key}, Finding: finding.Finding{
		Check: ManagerGone, Severity: finding.Warning, Owner: &gone, Remedy: finding.Remedy("impact", o),
		Message: o.String() + " is marked as managed by " + gone.String() + ", which does not exist in this cluster. " +
			"No sync will update or delete it until an application adopts it. If it is not needed, see what deleting it takes.",
	}}
	if argoCD.keep.partlyOn(o) || flux.keep.on(o) || helmKeep.on(o) {
		f.Severity = finding.Info
	}
	return []Finding{f}
}
