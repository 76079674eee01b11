package flux

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file follows a commit into the child applications whose specs it changes, or that it drops.

// mayDeleteFirst is the doubt on the sync of an application that the same commit drops from its parent, or from that one's.
func (c *commit) mayDeleteFirst(v *controller.View, o *inventory.Object) string {
	seen := map[*inventory.Object]bool{}
	for child := o; child != nil && !seen[child]; {
		parent := v.Inventory.Get(labelled(kustomizationKind, child))
		if _, synced := c.of[parent]; synced && !slices.ContainsFunc(c.renderings[child.Key()], func(r rendering) bool { return r.by == parent }) {
			return "the same commit may delete " + o.String() + " first"
		}
		seen[child], child = true, parent
	}
	return ""
}

// parentHeldUp says why the spec that the commit gives an application may not reach it.
func (c *commit) parentHeldUp(e *controller.Effects, o *inventory.Object) string {
	for _, r := range c.renderings[o.Key()] {
		k, _ := kustomizationDetail.Of(r.by)
		b, _ := buildDetail.Of(r.by)
		if k.Spec.Suspend {
			return r.by.String() + ", which changes its spec, is suspended"
		}
		if why := cmp.Or(c.mayDeleteFirst(e.View, r.by), applier{Effects: e, mayForce: b.Force}.refusal(c.of[r.by])); why != "" {
			return why
		}
	}
	return ""
}

// nextManifest is the object's among those that the commit gives the application. Synced says that it gives it any.
func (r removal) nextManifest(o *inventory.Object) (manifest *inventory.Object, synced bool) {
	c := commitOf(r.View)
	for _, rendering := range c.renderings[o.Key()] {
		if rendering.by == r.application {
			manifest = rendering.Object
		}
	}
	_, synced = c.of[r.application]
	return manifest, synced
}

// removeAdopted is for an application that is both synced and deleted. It may take over the rest of its new manifests' objects first.
func (r removal) removeAdopted(listed []inventory.Key) {
	r.doubt = "it may reconcile the commit, and take the object over, before it is deleted"
	for _, manifest := range commitOf(r.View).of[r.application] {
		if live := r.Inventory.Get(manifest.key); live != nil && r.leaves == "" && !slices.Contains(listed, manifest.key) {
			r.remove(live, "", false)
		}
	}
}

func isApplication(key inventory.Key) bool {
	return key.GroupKind == kustomizationKind || key.GroupKind == helmReleaseKind
}

func (a applier) reconfigure(r rendering, child *inventory.Object) {
	switch _, synced := commitOf(a.View).of[child]; {
	case !isApplication(r.key):
		a.changeInput(r, child)
		a.Rewrite(controller.Rewritten{Object: child, Body: r.Body})
	case r.unresolved:
		a.unresolved(r)
	case synced:
	case r.key.GroupKind == kustomizationKind:
		a.reconfigureKustomization(r, child)
	default:
		a.reconfigureHelmRelease(r, child)
	}
}

// unrendered is the gap left by a child whose manifests change in a way that only rendering them shows.
func (a applier) unrendered(child *inventory.Object, what string) {
	a.Gaps = append(a.Gaps, a.Unmodelled(child, "the commit changes the "+what+" of "+child.String()+", which may then delete more; give its manifests too, with --each"))
}

// resumes reports whether a manifest ends a suspension. One that says nothing of it leaves what "flux suspend" has set.
func resumes(r rendering, byHand bool) bool {
	manifest, _ := inventory.Fields[struct{ Spec struct{ Suspend *bool } }](r.Body) // the API server refuses what this cannot read
	if suspend := manifest.Spec.Suspend; suspend != nil {
		return !*suspend
	}
	return !byHand
}

func (a applier) resumed(child *inventory.Object) {
	a.Gaps = append(a.Gaps, a.Unmodelled(child, "the commit resumes "+child.String()+", which then applies the commits that it missed; give its manifests too, with --each"))
}

func (a applier) reconfigureKustomization(manifest rendering, child *inventory.Object) {
	k, collected := controller.Read(a.Effects, kustomizationDetail, child)
	b, described := controller.Read(a.Effects, buildDetail, child)
	if !collected || !described {
		return
	}
	next, nextBuild := afterCommit(a.View, child, k, inventory.Fields[kustomization]), afterCommit(a.View, child, b, readBuild)
	switch {
	case k.Spec.Suspend && resumes(manifest, b.SuspendedByHand):
		a.resumed(child)
		return
	case b.folder(child.Namespace) != nextBuild.folder(child.Namespace):
		a.unrendered(child, "source or path")
		return
	case b.Inputs != nextBuild.Inputs:
		a.unrendered(child, "patches, components or variables")
		return
	case b.naming == nextBuild.naming || !next.Spec.Prune:
		return
	case k.Spec.KubeConfig != nil:
		a.DeletesElsewhere(child, remoteCluster)
		return
	case b.TargetNamespace != "" && nextBuild.TargetNamespace == "":
		a.unrendered(child, "targetNamespace")
		return
	}
	// The new names come with the new spec, so only that decides.
	next.Spec.Suspend = next.Spec.Suspend || k.Spec.Suspend
	r := pruning(a.Effects, child, next, next)
	r.doubt, r.cause = cmp.Or(r.doubt, a.doubt), "as "+child.String()+" gives it another name or namespace"
	members := a.Members(child, k.Status.Inventory.keys(a.Effects, child), true)
	renamed := map[inventory.Key]bool{}
	for _, member := range members {
		renamed[b.rename(a.View, member.Key(), nextBuild.naming)] = true
	}
	for _, member := range members {
		if !renamed[member.Key()] && r.prune(member, true) {
			callOutRename(a.Effects, member, b.rename(a.View, member.Key(), nextBuild.naming))
		}
	}
}

// rename gives the name under the next naming of an object that was made under this one.
func (n naming) rename(v *controller.View, key inventory.Key, next naming) inventory.Key {
	if key.GroupKind != graph.Namespace && key.GroupKind != graph.CRD {
		key.Name = strings.TrimSuffix(strings.TrimPrefix(key.Name, n.NamePrefix), n.NameSuffix)
	}
	return next.apply(v, key)
}

func callOutRename(e *controller.Effects, o *inventory.Object, to inventory.Key) {
	e.Callouts = append(e.Callouts, controller.Callout{
		Object: o.Ref(), Hazard: controller.Renamed,
		Message: o.String() + " is renamed to " + inventory.Ref{Kind: to.Kind, Namespace: to.Namespace, Name: to.Name}.String() +
			": the old one is deleted, and the new one starts empty.",
	})
}

func (a applier) reconfigureHelmRelease(manifest rendering, child *inventory.Object) {
	h, collected := controller.Read(a.Effects, helmReleaseDetail, child)
	if !collected {
		return
	}
	next := afterCommit(a.View, child, h, readHelmRelease)
	if a.reinstalls(child, h, next) {
		return
	}
	was, is := h.Spec.Chart.Spec, next.Spec.Chart.Spec
	was.Version, is.Version = cmp.Or(was.Version, "*"), cmp.Or(is.Version, "*")
	switch {
	case h.Spec.Suspend && resumes(manifest, h.SuspendedByHand):
		a.resumed(child)
	case was != is || h.Spec.ChartRef != next.Spec.ChartRef:
		a.unrendered(child, "chart")
	case h.Inputs != next.Inputs:
		a.unrendered(child, "values")
	}
}
