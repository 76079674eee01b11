package flux

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Both controllers delete only what they list, so an object that merely has the labels is no member.

func kustomizationApplication(e *controller.Effects, o *inventory.Object) controller.Application {
	a := controller.Application{Manager: manager(o.Key())}
	k, collected := controller.Read(e, kustomizationDetail, o)
	if !collected {
		return a
	}
	b, _ := controller.ReadIf(false, e, buildDetail, o)
	a.Sources, a.Prunes = sources(e, o, b.SourceRef, b.Path, b.Revision), k.Spec.Prune && !k.Spec.Suspend
	var keys []inventory.Key
	if k.Spec.KubeConfig != nil {
		a.Elsewhere = remoteCluster
	} else {
		keys = k.Status.Inventory.keys(e, o)
	}
	addMembers(e, &a, o, keys, func(member *inventory.Object) (tracked, prunable bool) {
		// The version is not worth a further list here, so it counts only if it has been read.
		why, doubt := spared(&controller.Effects{View: e.View}, o, member)
		return labelled(kustomizationKind, member) == o.Key(), why == "" || doubt
	})
	if o.Terminating() && o.HasFinalizer(finalizer) {
		if a.Stalled = stopped(e, kustomizeController); len(a.Stalled) == 0 && k.orphans() == "" {
			a.Stalled = kustomizationStalls(e, o, k, b, keys, a)
		}
	}
	return a
}

func helmReleaseApplication(e *controller.Effects, o *inventory.Object) controller.Application {
	a := controller.Application{Manager: manager(o.Key())}
	h, collected := controller.Read(e, helmReleaseDetail, o)
	if !collected {
		return a
	}
	latest, _ := h.latest()
	chart := h.Spec.Chart.Spec
	a.Sources, a.Prunes = sources(e, o, cmp.Or(h.Spec.ChartRef, chart.SourceRef), chart.Chart, latest.ChartVersion), !h.Spec.Suspend
	var keys []inventory.Key
	if h.Spec.KubeConfig != nil {
		a.Elsewhere = remoteCluster
	} else {
		keys = h.listed(e, o, readRelease(false, e, h.installed(o)))
	}
	addMembers(e, &a, o, keys, func(member *inventory.Object) (tracked, prunable bool) {
		// An upgrade deletes what its last manifest listed, whoever has it now.
		return labelled(helmReleaseKind, member) == o.Key(), !keptByHelm(member)
	})
	if o.Terminating() && o.HasFinalizer(finalizer) {
		if a.Stalled = stopped(e, helmController); len(a.Stalled) == 0 && !h.Spec.Suspend {
			a.Stalled = helmReleaseStalls(e, o, h, keys, a)
		}
	}
	return a
}

func addMembers(e *controller.Effects, a *controller.Application, o *inventory.Object, keys []inventory.Key, judge func(*inventory.Object) (tracked, prunable bool)) {
	for _, key := range keys {
		switch member, unseen := e.Lookup(key); {
		case unseen != nil:
			a.Unseen = append(a.Unseen, *unseen)
		case member != nil && member != o:
			tracked, prunable := judge(member)
			a.Members = append(a.Members, controller.Member{Object: member, Listed: true, Tracked: tracked, Prunable: prunable})
		}
	}
}

// stopped is the stall of every application whose controller does not run.
func stopped(e *controller.Effects, program string) []controller.Stall {
	found := deployments.Of(e.View)[program]
	if len(found) == 0 || slices.ContainsFunc(found, func(deployment *inventory.Object) bool {
		installed, _ := controller.ReadIf(false, e, installationDetail, deployment)
		return !installed.Stopped
	}) {
		return nil
	}
	remedy := text.Command(append([]string{"kubectl", "describe"}, found[0].Ref().Args()...)...)
	if installed, _ := installationDetail.Of(found[0]); installed.ScaledDown {
		remedy = controller.ScaleUp(found[0])
	}
	return []controller.Stall{{
		Reason: found[0].String() + " has no available replica, and only it removes the finalizer",
		Advice: "Get it running again. It then finishes the deletion, with all that follows from that.",
		Remedy: remedy,
	}}
}

// bySuspending is a stall that ends if the application is suspended.
func bySuspending(o *inventory.Object, reason, advice string) controller.Stall {
	return controller.Stall{
		Reason: reason, Advice: advice + ", or suspend it: it then goes, and leaves whatever it has not deleted.",
		Remedy: text.Command(slices.Concat([]string{"kubectl", "patch"}, o.Ref().Args(), []string{"--type=merge", "-p", `{"spec":{"suspend":true}}`})...),
	}
}

func kustomizationStalls(e *controller.Effects, o *inventory.Object, k kustomization, b build, keys []inventory.Key, a controller.Application) (stalls []controller.Stall) {
	if a.Elsewhere != "" {
		return []controller.Stall{bySuspending(o, "it retries until it can delete its objects in the cluster of its spec.kubeConfig", "Make that cluster reachable")}
	}
	if kinds := unserved(e, keys); kinds != "" {
		stalls = append(stalls, bySuspending(o, "its inventory lists "+kinds+", which the cluster does not serve", "Install the CRD again"))
	}
	undeleted, terminating := pending(a)
	if undeleted != "" && b.ServiceAccountName != "" {
		stalls = append(stalls, bySuspending(o, "it has not deleted "+undeleted+", and retries as service account "+b.ServiceAccountName, "Check that account's rights"))
	}
	if terminating != "" && k.Spec.DeletionPolicy == "WaitForTermination" {
		stalls = append(stalls, waiting(terminating))
	}
	return stalls
}

func helmReleaseStalls(e *controller.Effects, o *inventory.Object, h helmRelease, keys []inventory.Key, a controller.Application) []controller.Stall {
	if kinds := unserved(e, keys); kinds != "" {
		return []controller.Stall{bySuspending(o, "Helm cannot uninstall its release, which lists "+kinds+" that the cluster does not serve", "Install the CRD again")}
	}
	for _, condition := range h.Status.Conditions {
		if condition.Reason == "UninstallFailed" {
			return []controller.Stall{bySuspending(o, "the uninstall of its release failed, and is retried", "Mend what its Ready condition names, such as a pre-delete hook")}
		}
	}
	if _, terminating := pending(a); terminating != "" && !h.Spec.Uninstall.DisableWait {
		return []controller.Stall{waiting(terminating)}
	}
	return nil
}

func waiting(terminating string) controller.Stall {
	return controller.Stall{Reason: "it waits for " + terminating + " to go", Advice: "It gives up waiting after its timeout, and then goes."}
}

const namedInAClause = 3

// pending names the members that should have been deleted and have not been, and those that are terminating.
func pending(a controller.Application) (undeleted, terminating string) {
	var left, going []string
	for _, member := range a.Members {
		if member.Object.Terminating() {
			going = append(going, member.Object.String())
		} else if member.Prunable {
			left = append(left, member.Object.String())
		}
	}
	return text.List(left, namedInAClause), text.List(going, namedInAClause)
}

func unserved(e *controller.Effects, keys []inventory.Key) string {
	catalog := &e.Inventory.Catalog
	var kinds []string
	seen := map[schema.GroupKind]bool{}
	for _, key := range keys {
		if !seen[key.GroupKind] && catalog.Discovered && catalog.Resource(key.GroupKind) == nil && !catalog.GroupFailed(key.Group) {
			seen[key.GroupKind], kinds = true, append(kinds, fmt.Sprint("a ", key.GroupKind))
		}
	}
	return text.List(kinds, namedInAClause)
}
