package kubernetes

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const snapshotGroup = "snapshot.storage.kubernetes.io"

var (
	snapshotKind = schema.GroupKind{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}
	contentKind  = controller.SnapshotContent
)

type contentFacts struct {
	Spec struct {
		DeletionPolicy string        `json:"deletionPolicy"`
		Driver         string        `json:"driver"`
		Snapshot       inventory.Ref `json:"volumeSnapshotRef"`
	} `json:"spec"`
	Status struct {
		Handle string `json:"snapshotHandle,omitempty"`
	} `json:"status"`
}

var contentDetail = inventory.NewDetail(inventory.Need{Name: "snapshot-content", Kinds: kinds(contentKind)}, inventory.Fields[contentFacts])

func (f contentFacts) snapshot() inventory.Key {
	return inventory.Key{GroupKind: snapshotKind, Namespace: f.Spec.Snapshot.Namespace, Name: f.Spec.Snapshot.Name}
}

// boundTo allows for a content that was made ahead of its snapshot, and has no UID yet.
func (f contentFacts) boundTo(snapshot *inventory.Object) bool {
	return snapshot != nil && cmp.Or(f.Spec.Snapshot.UID, snapshot.UID) == snapshot.UID
}

// destroysSnapshot reports whether the content's deletion policy is Delete, once the scenario's updates are made.
func destroysSnapshot(e *controller.Effects, content *inventory.Object) bool {
	facts, _ := contentDetail.Of(content)
	return *e.Updates[content].Applied(controller.Spec{Reclaim: &facts.Spec.DeletionPolicy}).Reclaim == controller.Delete
}

var contentsBySnapshot = indexBy(contentKind, contentDetail, func(_ *inventory.Object, facts contentFacts) []inventory.Key {
	return []inventory.Key{facts.snapshot()}
})

var snapshots = controller.Controller{
	Name: "snapshot", Details: []inventory.Need{contentDetail.Need}, Kinds: kinds(snapshotKind, contentKind, graph.Claim),
	Effects: func(e *controller.Effects, o *inventory.Object) {
		switch o.GroupKind() {
		case graph.Claim:
			e.Explains(snapshotGroup + "/pvc-as-source-protection")
		case snapshotKind:
			e.Explains(snapshotGroup+"/volumesnapshot-bound-protection", snapshotGroup+"/volumesnapshot-as-source-protection")
			e.Requires(inventory.Scope{GroupKind: contentKind})
			for _, content := range contentsBySnapshot.Of(e.View).get(e, o.Key()) {
				if facts, _ := contentDetail.Of(content); facts.boundTo(o) && destroysSnapshot(e, content) {
					e.Delete(graph.Cleanup{Reason: "its deletion policy is Delete, and " + o.String() + " is deleted"}, content)
				}
			}
		case contentKind:
			facts, _ := controller.Read(e, contentDetail, o)
			var users []*inventory.Object
			if snapshot := e.Inventory.Get(facts.snapshot()); facts.boundTo(snapshot) {
				users = append(users, snapshot)
			}
			e.Protects(o, snapshotGroup+"/volumesnapshotcontent-bound-protection", users)
		}
	},
	Describe: func(e *controller.Effects, _ controller.Outcomes, o *inventory.Object) {
		if facts, _ := contentDetail.Of(o); o.GroupKind() == contentKind && destroysSnapshot(e, o) {
			snapshot := strings.TrimSpace("snapshot " + facts.Status.Handle)
			e.Outside = append(e.Outside, controller.Outside{
				Object: o.Ref(), What: controller.Snapshot, Message: snapshot + " of " + facts.Spec.Driver + " is destroyed",
			})
		}
	},
}
