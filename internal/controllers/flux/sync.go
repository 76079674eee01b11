package flux

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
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
		if len(stale) > 0 && r.leaves == "" {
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
	a.doubt = cmp.Or(a.doubt, a.refusal(c.of[o], len(stale) > 0))
	r.doubt = cmp.Or(r.doubt, a.doubt)
	for _, manifest := range c.of[o] {
		a.apply(manifest)
	}
	for _, member := range e.Members(o, stale, r.leaves == "") {
		// The manifests as written do not show a name that the Kustomization's spec changes.
		if to := b.rename(e.View, member.Key(), nextBuild.naming); r.prune(member) && rendered[to] {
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

// applier is the apply of one application's manifests.
type applier struct {
	*controller.Effects
	application *inventory.Object
	// force holds before and after the commit, and mayForce at either time.
	force, mayForce bool
	ignores         bool
	// doubt says why it may not happen, or not yet.
	doubt string
}

func (a applier) forces(r rendering, live *inventory.Object) (certainly, possibly bool) {
	marked := forceEnabled.on(r.Object) || forceEnabled.on(live)
	return a.force || marked, a.mayForce || marked
}

// refusal says which manifest the API server would refuse, which stops the whole sync. It reads bodies only where that spares something.
func (a applier) refusal(manifests []rendering, prunes bool) string {
	for _, r := range manifests {
		live := a.Inventory.Get(r.key)
		if live == nil || !r.applies(live) || !appliedDetail.Applies(live) || live.GroupKind() == secretKind {
			continue
		}
		applied, _ := appliedDetail.Of(live)
		if prunes {
			applied, _ = controller.ReadIf(false, a.Effects, appliedDetail, live)
		}
		if _, forced := a.forces(r, live); !forced {
			if field := applied.Changed(r.key.GroupKind, r.Body); field != "" {
				return "the sync fails for as long as it changes the immutable " + field + " of " + live.String()
			}
		}
	}
	return ""
}

func (a applier) apply(r rendering) {
	live, unseen := a.Lookup(r.key)
	updatable := slices.Contains(controller.SpecDetail.Kinds, r.key.GroupKind)
	if unseen != nil && (updatable || a.mayForce || forceEnabled.on(r.Object) || isApplication(r.key)) {
		a.Find(r.key)
	}
	switch {
	case live == nil && unseen == nil && r.key.GroupKind == controller.Autoscaler:
		if spec, err := controller.SpecOf(r.Body); err == nil {
			u := controller.Creation(r.key, spec)
			u.Possible = a.doubt != ""
			a.Causes = append(a.Causes, u)
		}
	case live == nil || live.Terminating() || !r.applies(live):
	case a.replaces(r, live):
	case updatable:
		a.update(r, live)
	default:
		a.reconfigure(r, live)
	}
}

// replaces deletes an object whose immutable field changes under force, and reports whether that is certain.
func (a applier) replaces(r rendering, live *inventory.Object) bool {
	certainly, possibly := a.forces(r, live)
	if !possibly || !slices.Contains(controller.ImmutableKinds, live.GroupKind()) {
		return false
	}
	applied, _ := controller.Read(a.Effects, appliedDetail, live)
	field, doubt := applied.Changed(r.key.GroupKind, r.Body), a.doubt
	if field == "" && applied.Sealed {
		field, doubt = "data", cmp.Or(doubt, "a Secret's data is not compared")
	}
	if field == "" {
		return false
	}
	if !certainly {
		doubt = cmp.Or(doubt, changedByCommit)
	}
	cause, verb := "and makes it again, since "+a.application.String()+" forces a change of its immutable "+field, " is"
	cleanup := graph.Cleanup{Reason: "Flux deletes it " + cause}
	if doubt != "" {
		cleanup, verb = graph.Cleanup{Possible: true, Reason: "Flux may delete it " + strings.Replace(cause, "makes", "make", 1) + ": " + doubt}, " may be"
	}
	a.Delete(cleanup, live)
	a.Callouts = append(a.Callouts, controller.Callout{
		Object: live.Ref(), Hazard: controller.Replaced,
		Message: live.String() + verb + " deleted and made again: its " + field + " is immutable, and " + a.application.String() + " applies it with force.",
	})
	return doubt == ""
}

// update sets what the manifest sets, and resets what only kustomize-controller had set.
func (a applier) update(r rendering, live *inventory.Object) {
	to, err := controller.SpecOf(r.Body)
	if err != nil {
		a.Gaps = append(a.Gaps, a.Unmodelled(live, "the manifest of "+live.String()+" cannot be read: "+err.Error()))
		return
	}
	u := controller.Update{Object: live, To: to, Possible: a.doubt != "" || a.ignores}
	spec, _ := controller.SpecDetail.Of(live)
	if appliedDetail.Applies(live) {
		applied, _ := controller.Read(a.Effects, appliedDetail, live)
		if applied.Owned != nil {
			u.From = *applied.Owned
		} else if live.GroupKind() == controller.StatefulSet && to.Replicas == nil && spec.Replicas != nil {
			// A dump has no managed fields, so the count may be one that the last manifest set.
			u.From.Replicas, u.Possible = spec.Replicas, true
		}
	}
	if spec.MountsClaims {
		a.Requires(inventory.Scope{GroupKind: graph.Claim, Namespace: live.Namespace})
		u.MayRollOut = deletedClaims.Of(a.View)[live.Namespace]
	}
	a.Causes = append(a.Causes, u)
}

// deletedClaims are the namespaces with a claim that only its Pods still hold, which a rollout lets go.
var deletedClaims = &controller.Index[map[string]bool]{Build: func(g *graph.Graph) map[string]bool {
	namespaces := map[string]bool{}
	for claim := range g.Inventory().EachOfKind(graph.Claim) {
		if claim.Terminating() {
			namespaces[claim.Namespace] = true
		}
	}
	return namespaces
}}
