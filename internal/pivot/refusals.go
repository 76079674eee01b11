package pivot

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// checkRefusals finds what makes clusterctl refuse, wait or fail.
func (a *assessor) checkRefusals() {
	if unserved(a.inv, clusterKind) {
		a.refuse(refOf(a.inv, crdKey(a.inv, clusterKind)), "the source does not have Cluster API")
	}
	hosts := map[*inventory.Object]*host{}
	for _, h := range a.hosts {
		hosts[h.Object] = h
	}
	for _, n := range a.order {
		switch n.GroupKind() {
		case clusterKind:
			a.checkCluster(n.Object)
		case classKind:
			a.checkResumable(n.Object, false)
		case machineKind:
			if facts, known := detail(a.source, machineDetail, n.Object); known && facts.Status.NodeRef.Name == "" {
				a.refuse(n.Ref(), n.String()+" has no node yet")
			}
		}
		a.checkReferences(n)
		if n.chosen() && n.Annotations.Has(BlockMoveAnnotation) {
			a.checkBlock(n.Object, hosts[n.Object])
		}
	}
}

func (a *assessor) refuse(object inventory.Ref, because string) *finding.Finding {
	return a.add(checkRefused, finding.Error, object, "clusterctl will refuse to move: %s.", because)
}

func (a *assessor) checkCluster(cluster *inventory.Object) {
	facts, known := detail(a.source, clusterDetail, cluster)
	switch {
	case known && !facts.InfrastructureReady:
		a.refuse(cluster.Ref(), "the infrastructure of "+cluster.String()+" is not provisioned yet")
	case known && !facts.ControlPlaneReady:
		a.refuse(cluster.Ref(), "the control plane of "+cluster.String()+" is not initialised yet")
	}
	for _, key := range a.externalClass(cluster) {
		if a.absent(key) {
			a.refuse(cluster.Ref(), cluster.String()+" needs "+refOf(a.inv, key).String()+", which does not exist")
		}
	}
	a.checkResumable(cluster, facts.Paused)
}

// checkResumable checks what clusterctl pauses on the source, and resumes on the target.
func (a *assessor) checkResumable(o *inventory.Object, paused bool) {
	if paused || o.Annotations.Has(clusterPausedAnnotation) {
		a.refuse(o.Ref(), o.String()+" is paused")
	}
	if a.stays(o) && !a.reported[o] {
		a.leftBehind(checkObjectLeft, finding.Error, o, "").Message += " clusterctl moves the rest, then fails, and leaves it paused."
	}
}

// fetchedKinds are read by clusterctl for every node, also one that only an owner reference names.
var fetchedKinds = []schema.GroupKind{clusterKind, classKind, machineKind}

func (a *assessor) checkReferences(n *node) {
	for _, ref := range a.owners(n.Object) {
		claimed := inventory.OwnerRef(ref, n.Namespace)
		owner := a.inv.ByUID(ref.UID)
		var found *finding.Finding
		switch {
		case a.nodes[owner] == nil && slices.Contains(fetchedKinds, claimed.Key().GroupKind) && !a.ownerUnread(n.Object, ref):
			found = a.refuse(n.Ref(), n.String()+" is owned by a "+ref.Kind+" "+ref.Name+" that it cannot find")
		case a.moves(owner) && a.misnames(ref, owner):
			// Whichever of the two clusterctl meets first gives the node its name, in a map's order.
			found = a.add(checkRefused, finding.Warning, n.Ref(),
				"clusterctl may fail: %s names its owner, %s, as %s %s of %s, and clusterctl can look for it there.",
				n, shortName(owner), ref.Kind, ref.Name, ref.APIVersion)
		default:
			continue
		}
		found.Owner = &claimed
		found.Remedy = finding.Remedy("fix", n.Object)
	}
}

func (a *assessor) misnames(ref metav1.OwnerReference, owner *inventory.Object) bool {
	claimed := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	resource := a.inv.Catalog.Resource(owner.GroupKind())
	return ref.Name != owner.Name || claimed.GroupKind() != owner.GroupKind() ||
		resource != nil && !slices.Contains(resource.Versions, claimed.Version)
}

func (a *assessor) checkBlock(o *inventory.Object, h *host) {
	switch {
	case h == nil:
		a.add(checkBlocked, finding.Warning, o.Ref(),
			"%s has the block-move annotation. clusterctl gives up unless a controller lifts it within minutes.", o)
	case h.known && !a.hoped.capm3Acts(h):
		a.add(checkBlocked, finding.Error, o.Ref(),
			"%s has the block-move annotation, which CAPM3 lifts only from v1.14, and only for a Metal3Machine that moves with a Cluster. "+
				"clusterctl will wait, then give up.", o).
			Remedy = text.Command(slices.Concat([]string{"kubectl", "annotate"}, o.Ref().Args(), []string{BlockMoveAnnotation + "-"})...)
	}
}
