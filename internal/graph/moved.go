package graph

import "k8s.io/apimachinery/pkg/runtime/schema"

// leftExtensions says where the kinds of the group extensions went. No cluster since Kubernetes 1.22 serves it, and no CRD can.
var leftExtensions = map[string]string{
	"DaemonSet": "apps", "Deployment": "apps", "ReplicaSet": "apps", "Ingress": "networking.k8s.io", "NetworkPolicy": "networking.k8s.io",
}

// MovedTo returns the kind that took the place of one which is no longer served.
func MovedTo(kind schema.GroupKind) (schema.GroupKind, bool) {
	group, moved := leftExtensions[kind.Kind]
	return schema.GroupKind{Group: group, Kind: kind.Kind}, moved && kind.Group == "extensions"
}
