// Package uses says which other objects a workload, an Ingress, a Gateway, a route or a role binding names in its
// spec. Using is not owning: nothing here is deleted with what it uses, it only stops working. It does no I/O, and
// imports only graph and the values.
package uses

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// How is a way to use an object. Scripts match on these.
type How string

// The ways.
const (
	Volume         How = "volume"
	Env            How = "env"
	ImagePull      How = "image-pull"
	ServiceAccount How = "service-account"
	Backend        How = "backend"
	TLS            How = "tls"
	Parent         How = "parent" // the Gateway that a route attaches to
	Role           How = "role"
	Subject        How = "subject"
)

// Use is one object that another names. It holds names alone, never a value.
type Use struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// Namespace is set only where the user spells it out: see Key.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	How       How    `json:"how"`
	// Optional says that a Pod starts without it.
	Optional bool `json:"optional,omitempty"`
}

// Key is where the object is found, for a user in that namespace.
func (u Use) Key(namespace string) inventory.Key {
	key := inventory.Key{GroupKind: schema.GroupKind{Group: u.Group, Kind: u.Kind}, Name: u.Name}
	if key.GroupKind != clusterRoleKind {
		key.Namespace = cmp.Or(u.Namespace, namespace)
	}
	return key
}

// Facts is what one object uses.
type Facts struct {
	// Uses has each object once for each way, sorted by kind and name.
	Uses []Use `json:"uses,omitempty"`
	// Finished says that it is a Pod or a Job that has ended, and so needs nothing more.
	Finished bool `json:"finished,omitempty"`
}

const (
	gatewayGroup = "gateway.networking.k8s.io"
	rbacGroup    = "rbac.authorization.k8s.io"
)

var (
	ingressKind     = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	gatewayKind     = schema.GroupKind{Group: gatewayGroup, Kind: "Gateway"}
	roleKind        = schema.GroupKind{Group: rbacGroup, Kind: "Role"}
	clusterRoleKind = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRole"}

	routeKinds = []schema.GroupKind{
		{Group: gatewayGroup, Kind: "HTTPRoute"}, {Group: gatewayGroup, Kind: "GRPCRoute"}, {Group: gatewayGroup, Kind: "TLSRoute"},
		{Group: gatewayGroup, Kind: "TCPRoute"}, {Group: gatewayGroup, Kind: "UDPRoute"},
	}
	bindingKinds = []schema.GroupKind{{Group: rbacGroup, Kind: "RoleBinding"}, {Group: rbacGroup, Kind: "ClusterRoleBinding"}}
)

// WorkloadKinds are the Pod, and the kinds that have a Pod template.
var WorkloadKinds = []schema.GroupKind{
	{Kind: "Pod"}, {Kind: "ReplicationController"},
	{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "ReplicaSet"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"},
	{Group: "batch", Kind: "Job"}, {Group: "batch", Kind: "CronJob"},
}

// Detail is an object's Facts.
var Detail = inventory.NewDetail(inventory.Need{
	Name: "uses", Kinds: slices.Concat(WorkloadKinds, []schema.GroupKind{ingressKind, gatewayKind}, routeKinds, bindingKinds),
}, func(body []byte) (Facts, error) { return Read(body), nil })

var userKinds = map[schema.GroupKind][]schema.GroupKind{
	graph.Secret:         append(slices.Clone(WorkloadKinds), ingressKind, gatewayKind),
	graph.ConfigMap:      WorkloadKinds,
	graph.Claim:          WorkloadKinds,
	graph.ServiceAccount: slices.Concat(WorkloadKinds, bindingKinds),
	graph.Service:        append(slices.Clone(routeKinds), ingressKind),
	gatewayKind:          routeKinds,
	roleKind:             bindingKinds[:1],
	clusterRoleKind:      bindingKinds,
}

// UserKinds are those whose objects can use one of that kind. Most kinds have none. Do not change the slice.
func UserKinds(used schema.GroupKind) []schema.GroupKind { return userKinds[used] }

var grantKind = schema.GroupKind{Group: gatewayGroup, Kind: "ReferenceGrant"}

// MayCross reports whether users of that kind can name, from other namespaces, the objects of a kind in a namespace.
func MayCross(inv *inventory.Inventory, user schema.GroupKind, used inventory.Scope) bool {
	switch {
	case user.Group == rbacGroup:
		return used.GroupKind != roleKind
	case user.Group != gatewayGroup:
		return false
	case used.GroupKind == gatewayKind:
		return true
	}
	for grant := range inv.EachOfKind(grantKind) {
		if grant.Namespace == used.Namespace {
			return true
		}
	}
	return false
}
