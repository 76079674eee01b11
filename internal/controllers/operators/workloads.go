// Package operators finds the workload behind a custom resource's finalizer where no rule names it, by what
// service accounts may do. It does no I/O, and imports only controller, graph, rbac and the values.
package operators

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// WorkloadKinds are those that run operators.
var WorkloadKinds = []schema.GroupKind{controller.Deployment, controller.StatefulSet, controller.DaemonSet}

// Needs are the details that this package reads.
var Needs = []inventory.Need{WorkloadDetail.Need, grantDetail.Need}

// Workload is what tells an operator, its version and its health.
type Workload struct {
	Images  []string `json:"images,omitempty"`
	Account string   `json:"serviceAccount"`
	// ScaledDown says that no Pod is wanted, and Unready that its status has none ready.
	ScaledDown bool `json:"scaledDown,omitempty"`
	Unready    bool `json:"unready,omitempty"`
}

// WorkloadDetail is a workload's Workload.
var WorkloadDetail = inventory.NewDetail(inventory.Need{Name: "operator-workload", Kinds: WorkloadKinds}, func(body []byte) (Workload, error) {
	object, err := inventory.Fields[struct {
		Spec struct {
			Replicas *int32
			Template struct {
				Spec struct {
					ServiceAccountName string
					Containers         []struct{ Image string }
				}
			}
		}
		Status struct{ ObservedGeneration, ReadyReplicas, NumberReady int64 }
	}](body)
	pod, status := object.Spec.Template.Spec, object.Status
	w := Workload{
		Account:    cmp.Or(pod.ServiceAccountName, "default"),
		ScaledDown: object.Spec.Replicas != nil && *object.Spec.Replicas == 0,
		Unready:    status.ObservedGeneration > 0 && status.ReadyReplicas+status.NumberReady == 0,
	}
	for _, container := range pod.Containers {
		w.Images = append(w.Images, container.Image)
	}
	return w, err
})

// Down reports whether it is known that none of the workloads, of which there are some, has a Pod at work.
func Down(e *controller.Effects, workloads []*inventory.Object) bool {
	return len(workloads) > 0 && !slices.ContainsFunc(workloads, func(o *inventory.Object) bool {
		w, _ := controller.ReadIf(false, e, WorkloadDetail, o)
		return !w.ScaledDown && !w.Unready
	})
}
