// Package kubernetes is what Kubernetes' own controllers do about deletions, apart from the garbage
// collector, the namespace and CRD controllers and the protection of claims and volumes, which are in graph.
package kubernetes

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Controllers lists them.
var Controllers = []controller.Controller{volumeBinder, statefulSets, jobs}

var jobs = controller.Controller{
	Name: "job-controller", Kinds: []schema.GroupKind{graph.Pod},
	Effects: func(e *controller.Effects, _ *inventory.Object) {
		e.Explained = append(e.Explained, "batch.kubernetes.io/job-tracking")
	},
}
