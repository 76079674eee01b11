package kubernetes

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var attachmentKind = schema.GroupKind{Group: "storage.k8s.io", Kind: "VolumeAttachment"}

type attachmentFacts struct {
	Spec struct {
		Node   string `json:"nodeName"`
		Source struct {
			Volume string `json:"persistentVolumeName,omitempty"`
		} `json:"source"`
	} `json:"spec"`
}

var attachmentDetail = inventory.NewDetail(inventory.Need{Name: "attachment", Kinds: kinds(attachmentKind)}, inventory.Fields[attachmentFacts])

// attachmentsOf has each VolumeAttachment under its node, and under its volume.
var attachmentsOf = indexBy(attachmentKind, attachmentDetail, func(_ *inventory.Object, facts attachmentFacts) []inventory.Key {
	return []inventory.Key{{GroupKind: graph.Node, Name: facts.Spec.Node}, {GroupKind: graph.Volume, Name: facts.Spec.Source.Volume}}
})

// An attachment holds no data, so one that was not read is no gap.
var attachments = controller.Controller{
	Name: "persistentvolume-attach-detach", RequestDetails: []inventory.Need{attachmentDetail.Need},
	Kinds: kinds(graph.Node, graph.Pod, graph.Claim, graph.Volume, attachmentKind),
	Effects: func(e *controller.Effects, o *inventory.Object) {
		for _, finalizer := range o.Finalizers {
			if strings.HasPrefix(finalizer, "external-attacher/") && (o.GroupKind() == graph.Volume || o.GroupKind() == attachmentKind) {
				e.Explains(finalizer)
			}
		}
		ix := attachmentsOf.Of(e.View)
		if len(ix.objects)+len(ix.undetailed) == 0 {
			return
		}
		ofClaim := func(claim *inventory.Object) []*inventory.Object {
			facts, _ := controller.ReadIf(false, e, ClaimDetail, claim)
			if facts.Spec.VolumeName == "" {
				return nil
			}
			return slices.Clone(ix.getIf(false, e, inventory.Key{GroupKind: graph.Volume, Name: facts.Spec.VolumeName}))
		}
		detach := graph.Cleanup{AfterGone: true, Reason: "its volume is detached once " + o.String() + " has gone"}
		switch o.GroupKind() {
		case graph.Node:
			e.Delete(detach, ix.getIf(false, e, o.Key())...)
		case graph.Claim:
			e.Delete(detach, ofClaim(o)...)
		case graph.Pod:
			detach.Possible, detach.Reason = true, detach.Reason+", unless another Pod on the node uses it"
			pod, _ := graph.PodDetail.Of(o)
			for _, name := range pod.Claims {
				if claim := e.Inventory.Get(inventory.Key{GroupKind: graph.Claim, Namespace: o.Namespace, Name: name}); claim != nil {
					e.Delete(detach, slices.DeleteFunc(ofClaim(claim), func(attachment *inventory.Object) bool {
						facts, _ := attachmentDetail.Of(attachment)
						return facts.Spec.Node != pod.Node
					})...)
				}
			}
		}
	},
}
