package kubernetes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// inEveryNamespace and inEveryCluster are the objects that the control plane makes again.
var (
	inEveryNamespace = []inventory.Key{{GroupKind: graph.ServiceAccount, Name: "default"}, {GroupKind: graph.ConfigMap, Name: "kube-root-ca.crt"}}
	inEveryCluster   = []inventory.Key{
		{GroupKind: graph.Namespace, Name: corev1.NamespaceNodeLease},
		{GroupKind: graph.Service, Namespace: corev1.NamespaceDefault, Name: "kubernetes"},
	}
)

var builtIns = controller.Controller{
	Name: "built-in-objects", Kinds: kinds(graph.ServiceAccount, graph.ConfigMap, graph.Namespace, graph.Service),
	Describe: func(e *controller.Effects, _ controller.Outcomes, o *inventory.Object) {
		e.Recreated = e.Recreated || slices.Contains(inEveryCluster, o.Key()) ||
			slices.Contains(inEveryNamespace, inventory.Key{GroupKind: o.GroupKind(), Name: o.Name})
	},
}
