package argocd

import (
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// noteUnrenderedSiblings leaves a gap for each Application that a Git generator made, and that lacks a render where its siblings have theirs.
// Its folder may be gone, which deletes it without changing any manifest.
func noteUnrenderedSiblings(e *controller.Effects, rendered *inventory.Object) {
	for _, ref := range rendered.Owners {
		set := e.Inventory.ByUID(ref.UID)
		if set == nil || set.GroupKind() != setKind {
			continue
		}
		// An update can have the syncs followed twice, each time into new effects.
		noted := controller.Once(e.View, "argocd-siblings", set, func() map[*controller.Effects]bool { return map[*controller.Effects]bool{} })
		if noted[e] || isSynced(e, set) {
			continue
		}
		noted[e] = true
		for _, sibling := range e.Graph.Dependents(set) {
			if sibling.GroupKind() != applicationKind || sibling.Terminating() || isSynced(e, sibling) {
				continue
			}
			if facts, _ := controller.Read(e, setDetail, set); facts.ReadsGit {
				e.Gaps = append(e.Gaps, e.Unmodelled(sibling,
					sibling.String()+" has no render, and "+set.String()+" deletes it if its folder is gone; give a render of either"))
			}
		}
	}
}
