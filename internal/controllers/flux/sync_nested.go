package flux

import (
	"cmp"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file follows a commit into a child application whose spec it changes, and whose own manifests were not given.

func isApplication(key inventory.Key) bool {
	return key.GroupKind == kustomizationKind || key.GroupKind == helmReleaseKind
}

func (a applier) reconfigure(r rendering, child *inventory.Object) {
	if _, synced := commitOf(a.View).of[child]; synced || !isApplication(r.key) {
		return
	}
	if r.key.GroupKind == kustomizationKind {
		a.reconfigureKustomization(child)
	} else {
		a.reconfigureHelmRelease(child)
	}
}

// unrendered is the gap left by a child whose manifests change in a way that only rendering them shows.
func (a applier) unrendered(child *inventory.Object, what string) {
	a.Gaps = append(a.Gaps, a.Unmodelled(child, "the commit changes the "+what+" of "+child.String()+", which may then delete more; give its manifests too, with --each"))
}

func (a applier) reconfigureKustomization(child *inventory.Object) {
	k, collected := controller.Read(a.Effects, kustomizationDetail, child)
	b, described := controller.Read(a.Effects, buildDetail, child)
	if !collected || !described {
		return
	}
	next, nextBuild := afterCommit(a.View, child, k, inventory.Fields[kustomization]), afterCommit(a.View, child, b, readBuild)
	if !next.Spec.Prune {
		return
	}
	switch {
	case b.folder(child.Namespace) != nextBuild.folder(child.Namespace):
		a.unrendered(child, "source or path")
		return
	case b.naming == nextBuild.naming:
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
		if !renamed[member.Key()] && r.prune(member) {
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

func (a applier) reconfigureHelmRelease(child *inventory.Object) {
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
	case was != is || h.Spec.ChartRef != next.Spec.ChartRef:
		a.unrendered(child, "chart")
	case h.Inputs != next.Inputs:
		a.unrendered(child, "values")
	}
}
