package flux

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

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

// applyAll applies the manifests, and returns the doubt on that. It reads what decides a refusal only if something is at stake.
func (a applier) applyAll(manifests []rendering, prunes bool) (doubt string) {
	before := *a.Effects
	for _, r := range manifests {
		a.apply(r)
	}
	atStake := prunes || len(a.Cleanups) > len(before.Cleanups) || slices.ContainsFunc(a.Causes[len(before.Causes):], func(u controller.Update) bool {
		live, _ := controller.SpecDetail.Of(u.Object)
		return u.MayDelete(live)
	})
	if a.doubt != "" || !atStake {
		return a.doubt
	}
	if a.doubt = a.refusal(manifests); a.doubt != "" {
		before.Lacks = a.Lacks
		*a.Effects = before
		return a.applyAll(manifests, prunes)
	}
	return ""
}

// refusal says which manifest the API server would refuse, which stops the whole sync.
func (a applier) refusal(manifests []rendering) string {
	for _, r := range manifests {
		live := a.Inventory.Get(r.key)
		if live == nil || !r.applies(live) || !appliedDetail.Applies(live) {
			continue
		}
		applied, _ := controller.ReadIf(false, a.Effects, appliedDetail, live)
		if _, forced := a.forces(r, live); !forced && !r.unresolved {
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
	case live == nil && unseen == nil:
		a.changeInput(r, nil)
	case live == nil:
		a.findInput(r.key)
	case live.Terminating() || !r.applies(live):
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
	if !possibly {
		return false
	}
	if !slices.Contains(controller.ImmutableKinds, live.GroupKind()) {
		if a.MayHoldData(live) && !strings.HasSuffix(live.Type.Group, ".fluxcd.io") {
			a.Gaps = append(a.Gaps, a.Unmodelled(live, a.application.String()+" applies "+live.String()+
				" with force, which replaces it if the API server refuses a change; compare the two with kubectl diff --server-side"))
		}
		return false
	}
	if !appliedDetail.Applies(live) {
		a.Gaps = append(a.Gaps, a.Unmodelled(live, a.application.String()+" takes over "+live.String()+
			" with force, which replaces it if an immutable field differs; compare the two with kubectl diff --server-side"))
		return false
	}
	applied, _ := controller.Read(a.Effects, appliedDetail, live)
	field, doubt := applied.Changed(r.key.GroupKind, r.Body), a.doubt
	if field == "" && applied.Sealed {
		field, doubt = "data", cmp.Or(doubt, "a Secret's data is not compared")
	}
	if field == "" {
		if field = applied.Unset(r.key.GroupKind, applied.OwnedFields, r.Body); field != "" {
			doubt = cmp.Or(doubt, "the manifest no longer sets it")
		}
	}
	if field == "" {
		// Without managed fields, a class that the last manifest set looks like the default one.
		if applied.Owned == nil && live.GroupKind() == graph.Claim && applied.Unset(graph.Claim, []string{"spec.storageClassName"}, r.Body) != "" {
			a.Gaps = append(a.Gaps, a.Unmodelled(live, "force replaces "+live.String()+
				" if its manifest has dropped storageClassName; to tell, dump it with --show-managed-fields, or take a snapshot"))
		}
		return false
	}
	if r.unresolved {
		a.unresolved(r)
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
	if a.Steady(live, to) {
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
		u.MayRollOut = a.HasDeletedClaims(live.Namespace)
	}
	a.Causes = append(a.Causes, u)
}
