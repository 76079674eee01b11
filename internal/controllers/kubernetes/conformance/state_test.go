package conformance

import (
	"encoding/json"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/livetest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// A state is the cluster at one moment.
type state struct {
	*inventory.Inventory
	// bodies are read apart from the inventory, so that the comparison does not rest on the model's own reading.
	bodies map[types.UID]body
	// members are the objects of each namespace, with the cluster-scoped ones that were made for it.
	members map[string][]*inventory.Object
}

// A body has the fields that the comparison needs, of whichever kind has them.
type body struct {
	Spec struct {
		Type                                   corev1.ServiceType
		ClaimRef, ParentRef, VolumeSnapshotRef struct{ Namespace, Name string }
		CSI                                    struct{ VolumeHandle string }
	}
	Status struct {
		Phase          string
		LoadBalancer   corev1.LoadBalancerStatus
		SnapshotHandle string
	}
}

var kindsWithBodies = []schema.GroupKind{
	{Kind: "Pod"}, {Kind: "Service"}, {Kind: "PersistentVolume"}, {Kind: "PersistentVolumeClaim"},
	{Group: "networking.k8s.io", Kind: "IPAddress"}, {Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshotContent"},
}

func readState(t *testing.T, cluster *testcluster.Cluster) *state {
	inv := livetest.Read(t, cluster, predict.SnapshotNeeds...)
	s := &state{Inventory: inv, bodies: map[types.UID]body{}, members: map[string][]*inventory.Object{}}
	for _, kind := range kindsWithBodies {
		if resource := inv.Catalog.Resource(kind); resource != nil {
			s.readBodies(t, cluster, resource.Preferred())
		}
	}
	for _, o := range inv.Objects() {
		namespace := s.namespaceOf(o)
		s.members[namespace] = append(s.members[namespace], o)
	}
	return s
}

func (s *state) readBodies(t *testing.T, cluster *testcluster.Cluster, resource schema.GroupVersionResource) {
	list, err := cluster.Dynamic.Resource(resource).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	for _, item := range list.Items {
		encoded, err := item.MarshalJSON()
		must(t, err)
		var b body
		must(t, json.Unmarshal(encoded, &b))
		s.bodies[item.GetUID()] = b
	}
}

var namedForNamespace = regexp.MustCompile(`^case-\d+`)

func (s *state) namespaceOf(o *inventory.Object) string {
	spec := s.bodies[o.UID].Spec
	for _, namespace := range []string{namedForNamespace.FindString(o.Name), o.Namespace, spec.ClaimRef.Namespace, spec.ParentRef.Namespace, spec.VolumeSnapshotRef.Namespace} {
		if namespace != "" {
			return namespace
		}
	}
	return ""
}
