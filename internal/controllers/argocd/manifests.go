package argocd

import (
	"cmp"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// written is a manifest of one of the scenario's syncs.
type written struct {
	controller.Manifest
	// by is the application, of any tool, whose manifest it is.
	by *inventory.Object
}

// keyOf is where a manifest is applied. Argo CD takes a kind that it does not know for namespaced.
func keyOf(inv *inventory.Inventory, manifest *inventory.Object, namespace string) inventory.Key {
	key := manifest.Key()
	resource, unscoped := inv.Catalog.Resource(key.GroupKind), inventory.Key{GroupKind: key.GroupKind, Name: key.Name}
	if resource != nil && !resource.Namespaced || resource == nil && inv.Get(unscoped) != nil {
		return unscoped
	}
	key.Namespace = cmp.Or(key.Namespace, namespace)
	return key
}

// writtenBy finds a manifest for that object in the syncs of any application but one, or returns nil.
func writtenBy(e *controller.Effects, key inventory.Key, except *inventory.Object) *written {
	if len(e.Syncs) == 0 {
		return nil
	}
	all := controller.Once(e.View, "argocd-written", nil, func() map[inventory.Key][]written {
		all := map[inventory.Key][]written{}
		for _, s := range e.Syncs {
			namespace := s.Application.Namespace
			if facts, isApplication := applicationDetail.Of(s.Application); isApplication && !facts.deploysTo(e.Inventory) {
				continue
			} else if isApplication {
				namespace = facts.Spec.Destination.Namespace
			}
			for _, manifest := range s.Manifests {
				key := keyOf(e.Inventory, manifest.Object, namespace)
				all[key] = append(all[key], written{manifest, s.Application})
			}
		}
		return all
	})[key]
	if at := slices.IndexFunc(all, func(w written) bool { return w.by != except }); at >= 0 {
		return &all[at]
	}
	return nil
}

// moves calls out a member that is deleted here and applied by another application, and returns what its deletion then depends on.
func (a *application) moves(e *controller.Effects, m member, v verdict) (condition string) {
	to := writtenBy(e, m.Key(), a.Object)
	if to == nil || v.deleted == no {
		return ""
	}
	callout := controller.Callout{
		Object: m.Ref(), Hazard: controller.Moved,
		Message: "It moves from " + a.String() + " to " + to.by.String() + ", and is deleted in between unless that syncs first.",
	}
	if !slices.Contains(e.Callouts, callout) {
		e.Callouts = append(e.Callouts, callout)
	}
	return "unless " + to.by.String() + " takes it over first"
}

// hookPhases are the values of the two hook annotations that make a sync create the object.
var hookPhases = []string{"PreSync", "Sync", "PostSync", "SyncFail", "pre-install", "pre-upgrade", "post-install", "post-upgrade"}

func phasesOf(o *inventory.Object) []string {
	if phases := splitList(o.Annotations.Get("argocd.argoproj.io/hook")); len(phases) > 0 {
		return phases
	}
	return splitList(o.Annotations.Get("helm.sh/hook"))
}

// skipped is true of a manifest that counts as one of the Application's, and is never applied or pruned.
func skipped(o *inventory.Object) bool { return slices.Equal(phasesOf(o), []string{"Skip"}) }

func isHook(o *inventory.Object) bool {
	if o.Annotations.Has("argocd.argoproj.io/hook") {
		return !skipped(o)
	}
	phase, hooked := o.Annotations.Lookup("helm.sh/hook")
	return hooked && phase != "crd-install"
}
