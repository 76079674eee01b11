package kubernetes

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file has the controllers whose finalizer only keeps an object while it is in use.

var (
	attributesClassKind = schema.GroupKind{Group: "storage.k8s.io", Kind: "VolumeAttributesClass"}
	resourceClaimKind   = schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaim"}
	podGroupKind        = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PodGroup"}
)

var (
	claimsByClass = indexBy(graph.Claim, ClaimDetail, func(_ *inventory.Object, claim ClaimFacts) []string {
		return slices.Compact([]string{claim.Spec.AttributesClass, claim.Status.AttributesClass})
	})
	volumesByClass = indexBy(graph.Volume, graph.VolumeDetail, func(_ *inventory.Object, volume graph.VolumeFacts) []string {
		return []string{volume.Spec.AttributesClass}
	})
)

var attributesClasses = controller.Controller{
	Name: "volumeattributesclass-protection", Kinds: kinds(attributesClassKind),
	Effects: func(e *controller.Effects, class *inventory.Object) {
		e.Protects(class, "kubernetes.io/vac-protection",
			slices.Concat(claimsByClass.Of(e.View).get(e, class.Name), volumesByClass.Of(e.View).get(e, class.Name)))
	},
}

type resourceClaimFacts struct {
	Status struct {
		ReservedFor []struct {
			UID types.UID `json:"uid"`
		} `json:"reservedFor,omitempty"`
	} `json:"status"`
}

var resourceClaimDetail = inventory.NewDetail(inventory.Need{Name: "resource-claim", Kinds: kinds(resourceClaimKind)}, inventory.Fields[resourceClaimFacts])

var resourceClaims = controller.Controller{
	Name: "resourceclaim", Details: []inventory.Need{resourceClaimDetail.Need}, Kinds: kinds(resourceClaimKind),
	Effects: func(e *controller.Effects, claim *inventory.Object) {
		facts, _ := controller.Read(e, resourceClaimDetail, claim)
		var users []*inventory.Object
		for _, consumer := range facts.Status.ReservedFor {
			// The controller takes a Pod that has ended off the list by itself.
			if user := e.Inventory.ByUID(consumer.UID); user != nil {
				users = append(users, user)
			}
		}
		e.Protects(claim, "resource.kubernetes.io/delete-protection", users)
	},
}

var podsByGroup = indexBy(graph.Pod, graph.PodDetail, func(o *inventory.Object, pod graph.PodFacts) []inventory.Key {
	if pod.Ended || pod.Group == "" {
		return nil
	}
	return []inventory.Key{{GroupKind: podGroupKind, Namespace: o.Namespace, Name: pod.Group}}
})

var podGroups = controller.Controller{
	Name: "podgroup-protection", Kinds: kinds(podGroupKind),
	Effects: func(e *controller.Effects, group *inventory.Object) {
		e.Protects(group, "scheduling.k8s.io/podgroup-protection", podsByGroup.Of(e.View).get(e, group.Key()))
	},
}
