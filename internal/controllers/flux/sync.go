package flux

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const untilResumed = "it is suspended, and does so once it is resumed"

// kustomizationSynced applies the manifests and then, if all of that succeeds, prunes what the inventory has beyond them.
func kustomizationSynced(e *controller.Effects, s controller.Sync) {
	o := s.Application
	k, collected := controller.Read(e, kustomizationDetail, o)
	b, described := controller.Read(e, buildDetail, o)
	if !collected || o.Terminating() {
		return
	}
	c := commitOf(e.View)
	next, nextBuild := specIn(c, o, k, inventory.Fields[kustomization]), specIn(c, o, b, readBuild)
	rendered := map[inventory.Key]bool{}
	for _, r := range c.of[o] {
		rendered[r.key] = true
	}
	stale := slices.DeleteFunc(k.Status.Inventory.keys(e, o), func(key inventory.Key) bool { return rendered[naming{}.apply(e.View, key)] })
	r := pruning(e, o, k, next)
	if k.Spec.KubeConfig != nil {
		// Without the live objects, nothing shows that a StatefulSet keeps its size or that nothing is replaced.
		if len(stale) > 0 && r.leaves == "" || b.Force || nextBuild.Force || slices.ContainsFunc(c.of[o], func(r rendering) bool {
			return r.key.GroupKind == controller.StatefulSet || forceEnabled.on(r.Object)
		}) {
			e.DeletesElsewhere(o, remoteCluster)
		}
		return
	}
	a := applier{Effects: e, application: o, force: b.Force && nextBuild.Force, mayForce: b.Force || nextBuild.Force, ignores: nextBuild.Ignores}
	if k.Spec.Suspend || next.Spec.Suspend {
		a.doubt = untilResumed
	}
	if why := unfinished(o, nextBuild, s.Manifests); why != "" {
		e.Gaps = append(e.Gaps, e.Unmodelled(o, "the manifests of "+o.String()+" "+why+"; render them with flux build"))
		a.doubt = cmp.Or(a.doubt, "its manifests "+why)
	} else if !described {
		a.doubt = cmp.Or(a.doubt, "where it puts its manifests was not read")
	}
	if a.doubt = cmp.Or(a.doubt, c.mayDeleteFirst(e.View, o)); b.naming != nextBuild.naming {
		a.doubt = cmp.Or(a.doubt, c.parentHeldUp(e, o))
	}
	r.doubt = cmp.Or(r.doubt, a.applyAll(c.of[o], len(stale) > 0))
	for _, member := range e.Members(o, stale, r.leaves == "") {
		// The manifests as written do not show a name that the Kustomization's spec changes.
		to := b.rename(e.View, member.Key(), nextBuild.naming)
		if !r.prune(member, rendered[to]) {
			continue
		}
		if a.dropInput(member); rendered[to] {
			callOutRename(e, member, to)
		}
	}
}

// pruning is the removal of what leaves a Kustomization's manifests. The source and a new spec reach it in either order,
// and what it drops from its inventory while it does not prune is never pruned.
func pruning(e *controller.Effects, o *inventory.Object, k, next kustomization) removal {
	r := removal{Effects: e, application: o, cause: "as it leaves the manifests of " + o.String()}
	switch {
	case !k.Spec.Prune && !next.Spec.Prune:
		r.leaves = o.String() + " does not prune"
	case k.Spec.Suspend || next.Spec.Suspend:
		r.doubt = untilResumed
	case k.Spec.Prune != next.Spec.Prune:
		r.doubt = changedByCommit
	}
	return r
}

// unfinished says how manifests from kustomize build fall short of what Flux applies, or "" if they do not.
func unfinished(k *inventory.Object, b build, manifests []controller.Manifest) string {
	for _, m := range manifests {
		switch {
		case strings.Contains(m.Object.Namespace+m.Object.Name, "${"):
			return "have a variable in a name"
		case b.Reshapes && !built(k, m.Object):
			return "lack the patches or components in its spec"
		}
	}
	return ""
}
