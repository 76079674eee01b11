package graph

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Finalizers that the model knows, besides the collector's two.
const (
	crdCleanup       = "customresourcecleanup.apiextensions.k8s.io"
	namespaceCleanup = "kubernetes"
	claimProtection  = "kubernetes.io/pvc-protection"
	volumeProtection = "kubernetes.io/pv-protection"
)

// Modelled reports whether the model knows all that the finalizer's controller does.
func Modelled(finalizer string) bool {
	return !foreign(finalizer) || finalizer == claimProtection || finalizer == volumeProtection
}

// foreign reports whether a finalizer is left to a controller other than the collector and the CRD controller.
func foreign(finalizer string) bool {
	return finalizer != metav1.FinalizerOrphanDependents && finalizer != metav1.FinalizerDeleteDependents && finalizer != crdCleanup
}

// findHolds notes what would keep the node once it is deleted, apart from other objects.
func (p *Prediction) findHolds(n *node) {
	for _, finalizer := range n.finalizers {
		if foreign(finalizer) {
			n.holds = append(n.holds, Cause{Kind: Finalizer, Object: n.Object, Name: finalizer, Forever: slices.Contains(p.scenario.Abandoned[n.Object], finalizer)})
		}
	}
	if len(n.finalizers) > 0 && p.g.NamespaceGone(n.Object) {
		// Not for ever: a newer API server allows the change, and which this is was not read.
		n.holds = append(n.holds, Cause{Kind: NamespaceMissing, Object: n.Object, Name: n.Namespace})
	}
	n.immortal = immortal(n.Object)
	p.findRefusals(n)
	switch n.GroupKind() {
	case Pod:
		p.findPodHolds(n)
	case Namespace:
		p.findNamespaceHolds(n)
	case CRD:
		if r := p.g.Defines(n.Object); r == nil || !p.g.inv.Covers(inventory.Scope{GroupKind: r.GroupKind()}) {
			p.noteUnreadContents(n, n.Name, "")
			n.holds = append(n.holds, p.g.deadConversion(n.Object, r)...)
		}
	}
}

func awaitsKubelet(o *inventory.Object) bool {
	if o.GroupKind() != Pod {
		return false
	}
	pod, collected := PodDetail.Of(o)
	// Nothing else keeps a terminating Pod that has no finalizer.
	return pod.Graceful || !collected && o.Terminating() && len(o.Finalizers) == 0
}

func (p *Prediction) findPodHolds(n *node) {
	pod, collected := PodDetail.Of(n.Object)
	if awaitsKubelet(n.Object) {
		n.holds = append(n.holds, Cause{Kind: Kubelet, Object: n.Object, Name: pod.Node})
	} else if !collected && len(n.holds) == 0 {
		n.unsure[now] = true
		n.gaps = append(n.gaps, PodDetail.Missing(p.g.inv, n.Object))
	}
}

func (p *Prediction) findNamespaceHolds(n *node) {
	inv := p.g.inv
	namespace, _ := namespaceDetail.Of(n.Object)
	for _, finalizer := range namespace.Spec.Finalizers {
		if finalizer != namespaceCleanup {
			n.holds = append(n.holds, Cause{Kind: SpecFinalizer, Object: n.Object, Name: finalizer})
		}
	}
	for _, dead := range p.g.deadServices() {
		dead.Object = n.Object
		n.holds = append(n.holds, dead)
	}
	for _, r := range inv.Catalog.Resources() {
		if r.Namespaced && p.g.unlistable(r) {
			n.holds = append(n.holds, p.g.deadConversion(n.Object, r)...)
		}
	}
	// The namespace controller's own account covers what was not read, or is not modelled.
	reports := []string{"NamespaceDeletionContentFailure"}
	if len(p.g.deadServices()) == 0 {
		reports = append(reports, "NamespaceDeletionDiscoveryFailure", "NamespaceDeletionGroupVersionParsingFailure")
	}
	unread := !p.g.Read(n.Name)
	if n.members == 0 && (unread || len(inv.Gaps()) > 0) {
		reports = append(reports, "NamespaceContentRemaining", "NamespaceFinalizersRemaining")
	}
	for _, report := range reports {
		if message, found := namespace.Status.find(report, metav1.ConditionTrue); found {
			n.holds = append(n.holds, Cause{Kind: Reported, Object: n.Object, Name: message})
		}
	}
	if unread {
		p.noteUnreadContents(n, "*", n.Name)
	}
}

func (p *Prediction) noteUnreadContents(n *node, resource, namespace string) {
	n.gaps = append(n.gaps, p.g.Unread(resource, namespace))
	n.unsure[now] = n.Terminating()
}

// claimUsers indexes the Pods that keep a claim in use.
type claimUsers struct {
	byClaim map[inventory.Key][]*inventory.Object
	// unread holds, for a namespace, a Pod whose claims are not known.
	unread map[string]*inventory.Object
}

func (g *Graph) indexClaimUsers() claimUsers {
	users := claimUsers{map[inventory.Key][]*inventory.Object{}, map[string]*inventory.Object{}}
	for _, o := range g.inv.OfKind(Pod) {
		pod, collected := PodDetail.Of(o)
		if !collected {
			users.unread[o.Namespace] = o
		}
		if pod.Node == "" {
			continue
		}
		for _, claim := range pod.Claims {
			key := inventory.Key{GroupKind: Claim, Namespace: o.Namespace, Name: claim}
			users.byClaim[key] = append(users.byClaim[key], o)
		}
	}
	for _, claim := range g.inv.OfKind(Claim) {
		if pod := g.EphemeralOwner(claim); pod != nil {
			// A Pod that its kubelet has stopped no longer uses an ephemeral volume, though it does any other.
			if facts, _ := PodDetail.Of(pod); facts.Node != "" && (facts.Graceful || !pod.Terminating()) {
				users.byClaim[claim.Key()] = append(users.byClaim[claim.Key()], pod)
			}
		}
	}
	return users
}

// EphemeralOwner returns the Pod whose generic ephemeral volume the claim is, or nil. The claim may be nil.
func (g *Graph) EphemeralOwner(claim *inventory.Object) *inventory.Object {
	if claim == nil {
		return nil
	}
	for _, link := range g.Links(claim) {
		if link.Controls() && link.Resolves() && namedForVolumeOf(link.Owner, claim) {
			return link.Owner
		}
	}
	return nil
}

// namedForVolumeOf reports whether the claim has the name of one of the Pod's generic ephemeral volumes.
func namedForVolumeOf(pod, claim *inventory.Object) bool {
	facts, _ := PodDetail.Of(pod)
	return slices.ContainsFunc(facts.Ephemeral, func(volume string) bool { return claim.Name == pod.Name+"-"+volume })
}

// usersOf lists what must go before a protection finalizer is cleared.
func (p *Prediction) usersOf(n *node) []*inventory.Object {
	switch {
	case n.GroupKind() == Claim && slices.Contains(n.finalizers, claimProtection):
		n.protection = claimProtection
		users := p.g.claimUsers()
		if pod := users.unread[n.Namespace]; pod != nil {
			n.unsure[eventually] = true
			n.gaps = append(n.gaps, PodDetail.Missing(p.g.inv, pod))
		}
		return users.byClaim[n.Key()]
	case n.GroupKind() == Volume && slices.Contains(n.finalizers, volumeProtection):
		n.protection = volumeProtection
		if claim := p.g.ClaimOf(n.Object); claim != nil {
			return []*inventory.Object{claim}
		}
	}
	return n.protected
}

// ClaimOf returns the claim to which a PersistentVolume is bound, or nil.
func (g *Graph) ClaimOf(volume *inventory.Object) *inventory.Object {
	facts, _ := VolumeDetail.Of(volume)
	ref := facts.Spec.Claim
	if ref == nil {
		return nil
	}
	claim := g.inv.Get(inventory.Key{GroupKind: Claim, Namespace: ref.Namespace, Name: ref.Name})
	if claim == nil || ref.UID != "" && claim.UID != "" && ref.UID != claim.UID {
		return nil
	}
	return claim
}
