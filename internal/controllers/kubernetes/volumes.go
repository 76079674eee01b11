package kubernetes

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var volumeBinder = controller.Controller{
	Name: "persistentvolume-binder-controller", Details: []inventory.Need{claimDetail.Need},
	Kinds: []schema.GroupKind{graph.Claim, graph.Volume},
	Effects: func(e *controller.Effects, o *inventory.Object) {
		if o.GroupKind() == graph.Claim {
			claimDeleted(e, o)
		} else {
			volumeDeleted(e, o)
		}
	},
}

type claimFacts struct {
	Spec struct {
		VolumeName string `json:"volumeName,omitempty"`
	} `json:"spec"`
}

var claimDetail = inventory.NewDetail(inventory.Need{Name: "claim", Kinds: []schema.GroupKind{graph.Claim}}, inventory.Fields[claimFacts])

var volumesByClaim = controller.Index[map[*inventory.Object]*inventory.Object]{
	Build: func(g *graph.Graph) map[*inventory.Object]*inventory.Object {
		volumes := map[*inventory.Object]*inventory.Object{}
		for _, volume := range g.Inventory().OfKind(graph.Volume) {
			if claim := g.ClaimOf(volume); claim != nil {
				volumes[claim] = volume
			}
		}
		return volumes
	},
}

func reclaimPolicy(volume *inventory.Object) corev1.PersistentVolumeReclaimPolicy {
	if volume == nil {
		return ""
	}
	facts, _ := graph.VolumeDetail.Of(volume)
	return facts.Spec.Reclaim
}

func claimDeleted(e *controller.Effects, claim *inventory.Object) {
	facts, collected := claimDetail.Of(claim)
	// Two volumes can be reserved for one claim's name, and the claim says which it has.
	volume := cmp.Or(e.Inventory.Get(inventory.Key{GroupKind: graph.Volume, Name: facts.Spec.VolumeName}), volumesByClaim.Of(e.View)[claim])
	e.Data = &controller.Data{Volume: facts.Spec.VolumeName, ReclaimPolicy: reclaimPolicy(volume)}
	if volume != nil {
		e.Data.Volume = volume.Name
	}
	switch name := e.Data.Volume; {
	case name == "" && collected:
		e.Data.Message = "it is bound to no volume"
	case name == "":
		e.Data.Message = "its volume is not known"
	case e.Inventory.ProvesAbsent(inventory.Key{GroupKind: graph.Volume, Name: name}):
		e.Data.Message = "its volume, " + name + ", is gone already"
	default:
		e.Data.Message = describeVolume(e, name, e.Data.ReclaimPolicy)
	}
	controller.ReadIf(volume == nil, e, claimDetail, claim)
	if e.Data.ReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		e.Cleanups = append(e.Cleanups, graph.Cleanup{
			Deletes: []graph.Delete{{Object: volume}}, AfterGone: true,
			Reason: "its reclaim policy is Delete, and its claim, " + claim.Namespace + "/" + claim.Name + ", is deleted",
		})
	}
}

func volumeDeleted(e *controller.Effects, volume *inventory.Object) {
	e.Data = &controller.Data{Volume: volume.Name, ReclaimPolicy: reclaimPolicy(volume), Claim: e.Graph.ClaimOf(volume)}
	e.Data.Message = describeVolume(e, volume.Name, e.Data.ReclaimPolicy)
	for _, finalizer := range volume.Finalizers {
		if finalizer == "kubernetes.io/pv-controller" || finalizer == "external-provisioner.volume.kubernetes.io/finalizer" ||
			strings.HasPrefix(finalizer, "external-attacher/") {
			e.Explained = append(e.Explained, finalizer)
		}
	}
}

func describeVolume(e *controller.Effects, name string, policy corev1.PersistentVolumeReclaimPolicy) string {
	switch policy {
	case corev1.PersistentVolumeReclaimDelete:
		return "reclaim policy Delete: the data on volume " + name + " is destroyed"
	case corev1.PersistentVolumeReclaimRecycle:
		return "reclaim policy Recycle: the data on volume " + name + " is erased"
	case corev1.PersistentVolumeReclaimRetain:
		return "reclaim policy Retain: the data on volume " + name + " is kept"
	default:
		e.Gaps = append(e.Gaps, e.Graph.Unread(e.Inventory.Catalog.ResourceName(graph.Volume), ""))
		return "the reclaim policy of volume " + name + " was not read, so its data may be destroyed"
	}
}
