package kubernetes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var configMapKind = schema.GroupKind{Kind: "ConfigMap"}

// inEveryNamespace and inEveryCluster are the objects that the control plane makes again.
var (
	inEveryNamespace = []inventory.Key{{GroupKind: serviceAccountKind, Name: "default"}, {GroupKind: configMapKind, Name: "kube-root-ca.crt"}}
	inEveryCluster   = []inventory.Key{
		{GroupKind: graph.Namespace, Name: corev1.NamespaceNodeLease},
		{GroupKind: controller.Service, Namespace: corev1.NamespaceDefault, Name: "kubernetes"},
	}
)

var builtIns = controller.Controller{
	Name: "built-in-objects", Kinds: kinds(serviceAccountKind, configMapKind, graph.Namespace, controller.Service),
	Describe: func(e *controller.Effects, _ controller.Outcomes, o *inventory.Object) {
		e.Recreated = e.Recreated || slices.Contains(inEveryCluster, o.Key()) ||
			slices.Contains(inEveryNamespace, inventory.Key{GroupKind: o.GroupKind(), Name: o.Name})
	},
}
