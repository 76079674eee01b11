package kubernetes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const provisionerFinalizer = "external-provisioner.volume.kubernetes.io/finalizer"

// volumeBinder stands for a CSI driver's provisioner too, to which the binder leaves the reclaiming.
var volumeBinder = controller.Controller{
	Name: "persistentvolume-binder", Details: []inventory.Need{ClaimDetail.Need}, Kinds: kinds(graph.Claim, graph.Volume, graph.Namespace),
	Effects: func(e *controller.Effects, o *inventory.Object) {
		if o.GroupKind() == graph.Namespace {
			requireNamedClaims(e, o)
		} else if o.GroupKind() == graph.Volume {
			e.Explains("kubernetes.io/pv-controller", provisionerFinalizer)
		} else if volume := volumeOf(e, o); reclaimPolicy(e, volume) == corev1.PersistentVolumeReclaimDelete {
			e.Delete(graph.Cleanup{
				AfterGone: true, Reason: "its reclaim policy is Delete, and its claim, " + o.Namespace + "/" + o.Name + ", is deleted",
			}, volume)
		}
	},
	Expand: func(e *controller.Effects, volume *inventory.Object) {
		facts, _ := controller.Read(e, graph.VolumeDetail, volume)
		if facts.Status.Phase != corev1.VolumeReleased {
			return
		}
		if policy := reclaimPolicy(e, volume); policy == corev1.PersistentVolumeReclaimDelete {
			e.Delete(graph.Cleanup{Reason: "it is Released, and its reclaim policy becomes Delete"}, volume)
		} else if policy == corev1.PersistentVolumeReclaimRecycle {
			e.Outside = append(e.Outside, diskLoss(volume, nil, "erased"))
		}
	},
	Describe: func(e *controller.Effects, outcomes controller.Outcomes, o *inventory.Object) {
		if o.GroupKind() == graph.Claim {
			describeClaim(e, o)
		} else if o.GroupKind() == graph.Volume {
			describeVolume(e, outcomes, o)
		}
	},
}

// requireNamedClaims leaves a gap if a namespace's claims were not read, though a volume or a workload shows that it has some.
func requireNamedClaims(e *controller.Effects, namespace *inventory.Object) {
	claims := inventory.Scope{GroupKind: graph.Claim, Namespace: namespace.Name}
	if e.Inventory.Covers(claims) {
		return
	}
	named := slices.ContainsFunc(e.Inventory.OfKind(graph.Volume), func(volume *inventory.Object) bool {
		facts, _ := graph.VolumeDetail.Of(volume)
		return facts.Spec.Claim != nil && facts.Spec.Claim.Namespace == namespace.Name && facts.Status.Phase != corev1.VolumeReleased
	})
	if named || slices.ContainsFunc(e.Graph.Contents(namespace), mountsClaims) {
		e.Requires(claims)
	}
}

func mountsClaims(o *inventory.Object) bool {
	pod, _ := graph.PodDetail.Of(o)
	spec, _ := controller.SpecDetail.Of(o)
	return len(pod.Claims) > 0 || spec.MountsClaims
}

// ClaimFacts is what a claim is bound to.
type ClaimFacts struct {
	Spec struct {
		VolumeName      string `json:"volumeName,omitempty"`
		AttributesClass string `json:"volumeAttributesClassName,omitempty"`
	} `json:"spec"`
	Status struct {
		Phase           corev1.PersistentVolumeClaimPhase `json:"phase,omitempty"`
		AttributesClass string                            `json:"currentVolumeAttributesClassName,omitempty"`
	} `json:"status,omitzero"`
}

// ClaimDetail is a claim's ClaimFacts.
var ClaimDetail = inventory.NewDetail(inventory.Need{Name: "claim", Kinds: kinds(graph.Claim)}, inventory.Fields[ClaimFacts])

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

// podsByClaim has an index for each namespace, so that one claim's answer needs only its own namespace's Pods.
var podsByClaim = controller.Index[map[string]*index[string]]{
	Build: func(g *graph.Graph) map[string]*index[string] {
		namespaces := map[string]*index[string]{}
		for pod := range g.Inventory().EachOfKind(graph.Pod) {
			if namespaces[pod.Namespace] == nil {
				namespaces[pod.Namespace] = &index[string]{objects: map[string][]*inventory.Object{}, need: graph.PodDetail.Need}
			}
			facts, collected := graph.PodDetail.Of(pod)
			namespaces[pod.Namespace].add(pod, collected, facts.Claims)
		}
		return namespaces
	},
}

// PodsUsing lists the Pods that name a claim, scheduled or not.
func PodsUsing(e *controller.Effects, claim *inventory.Object) []*inventory.Object {
	if pods := podsByClaim.Of(e.View)[claim.Namespace]; pods != nil {
		return pods.get(e, claim.Name)
	}
	return nil
}

// volumeOf returns the volume that is released when the claim goes, or nil.
func volumeOf(e *controller.Effects, claim *inventory.Object) *inventory.Object {
	reserved := volumesByClaim.Of(e.View)[claim]
	facts, _ := controller.ReadIf(reserved == nil, e, ClaimDetail, claim)
	// Two volumes can be reserved for one claim's name, and the claim says which it has.
	named := e.Inventory.Get(inventory.Key{GroupKind: graph.Volume, Name: facts.Spec.VolumeName})
	if named == nil {
		return reserved
	}
	if bound, _ := graph.VolumeDetail.Of(named); bound.Spec.Claim != nil && e.Graph.ClaimOf(named) != claim {
		return nil // the claim is Lost, or waits in vain: the volume is another's
	}
	return named
}

// reclaimPolicy is the volume's once the scenario's updates are made, or "" if that is not known.
func reclaimPolicy(e *controller.Effects, volume *inventory.Object) corev1.PersistentVolumeReclaimPolicy {
	if volume == nil {
		return ""
	}
	facts, collected := graph.VolumeDetail.Of(volume)
	if !collected {
		return ""
	}
	return corev1.PersistentVolumeReclaimPolicy(*e.Updates[volume].Applied(controller.Spec{Reclaim: new(string(facts.Spec.Reclaim))}).Reclaim)
}

func describeClaim(e *controller.Effects, claim *inventory.Object) {
	facts, collected := ClaimDetail.Of(claim)
	volume := volumeOf(e, claim)
	e.Data = &controller.Data{Volume: facts.Spec.VolumeName, ReclaimPolicy: reclaimPolicy(e, volume)}
	if volume != nil {
		e.Data.Volume = volume.Name
	}
	key := inventory.Key{GroupKind: graph.Volume, Name: e.Data.Volume}
	switch {
	case key.Name == "" && collected:
		e.Data.Message = "it is bound to no volume"
	case key.Name == "":
		e.Data.Message = "its volume is not known"
		e.Outside = append(e.Outside, controller.Outside{Object: claim.Ref(), What: controller.Disk, Message: "its volume is not known", Uncertain: true})
	case e.Inventory.ProvesAbsent(key):
		e.Data.Message = "its volume, " + key.Name + ", is gone already"
	case volume == nil && e.Inventory.Get(key) != nil:
		e.Data.Message = "it names volume " + key.Name + ", which is bound to another claim, and is not touched"
	default:
		describeReclaim(e, key.Name)
	}
	// A claim that a Pod holds up takes its disk along as soon as that Pod is restarted.
	switch e.Data.ReclaimPolicy {
	case corev1.PersistentVolumeReclaimDelete:
		e.Outside = append(e.Outside, diskLoss(volume, e.Graph.EphemeralOwner(claim), "destroyed"))
	case corev1.PersistentVolumeReclaimRecycle:
		e.Outside = append(e.Outside, diskLoss(volume, e.Graph.EphemeralOwner(claim), "erased"))
	}
}

func describeVolume(e *controller.Effects, outcomes controller.Outcomes, volume *inventory.Object) {
	policy, claim := reclaimPolicy(e, volume), e.Graph.ClaimOf(volume)
	if claim == nil || outcomes.Stays(claim) { // otherwise its claim speaks for it
		e.Data = &controller.Data{Volume: volume.Name, ReclaimPolicy: policy}
		describeReclaim(e, volume.Name)
	}
	if policy == corev1.PersistentVolumeReclaimDelete {
		e.Outside = append(e.Outside, diskLoss(volume, e.Graph.EphemeralOwner(claim), "destroyed"))
	}
}

// describeReclaim words what the reclaim policy in e.Data does to the data.
func describeReclaim(e *controller.Effects, volume string) {
	switch e.Data.ReclaimPolicy {
	case corev1.PersistentVolumeReclaimDelete:
		e.Data.Message = "reclaim policy Delete: the data on volume " + volume + " is destroyed"
	case corev1.PersistentVolumeReclaimRecycle:
		e.Data.Message = "reclaim policy Recycle: the data on volume " + volume + " is erased"
	case corev1.PersistentVolumeReclaimRetain:
		e.Data.Message = "reclaim policy Retain: the data on volume " + volume + " is kept"
	default:
		e.Data.Message = "the reclaim policy of volume " + volume + " was not read, so its data may be destroyed"
		e.Gaps = append(e.Gaps, e.Graph.Unread(e.Inventory.Catalog.ResourceName(graph.Volume), ""))
		e.Outside = append(e.Outside, controller.Outside{
			Object: inventory.Ref{APIVersion: "v1", Kind: graph.Volume.Kind, Name: volume}, What: controller.Disk,
			Message: "its reclaim policy was not read", Uncertain: true,
		})
	}
}

// diskLoss is the end of a volume's storage. A generic ephemeral volume, which has a Pod, was never meant to outlive that.
func diskLoss(volume, pod *inventory.Object, how string) controller.Outside {
	facts, _ := graph.VolumeDetail.Of(volume)
	disk := "its disk"
	if csi := facts.Spec.CSI; csi != nil {
		disk = "disk " + csi.Handle + " of " + csi.Driver
	}
	loss := controller.Outside{Object: volume.Ref(), What: controller.Disk, Message: disk + " is " + how}
	// A provisioner passes over a volume that is terminating without its finalizer.
	loss.Uncertain = facts.Spec.CSI != nil && volume.Terminating() && !volume.HasFinalizer(provisionerFinalizer)
	if pod != nil {
		loss.What, loss.Message = controller.ScratchDisk, loss.Message+"; it is the scratch space of Pod "+pod.Name
	} else if claim := facts.Spec.Claim; claim != nil {
		loss.Message += ", with the data of claim " + claim.Namespace + "/" + claim.Name
	}
	return loss
}
