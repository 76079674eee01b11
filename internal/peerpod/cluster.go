package peerpod

import (
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Finalizer holds a PeerPod until its VM is deleted.
const Finalizer = "peer.pod/finalizer"

const restoreLabel = "velero.io/restore-name"

// The kinds that are read, in all namespaces.
var (
	PodKind     = schema.GroupKind{Kind: "Pod"}
	PeerPodKind = schema.GroupKind{Group: "confidentialcontainers.org", Kind: "PeerPod"}
)

type peerPodBody struct {
	InstanceID string `json:"instanceID"`
	Provider   string `json:"cloudProvider"`
	// Exported says that kubectl applied it from what it had printed of another PeerPod.
	Exported bool `json:"exported,omitempty"`
}

func extractPeerPod(body []byte) (peerPodBody, error) {
	type manifest struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     peerPodBody       `json:"spec"`
	}
	stored, err := inventory.Fields[manifest](body)
	// The annotation is absent from what the adaptor writes.
	applied, _ := inventory.Fields[manifest]([]byte(stored.Metadata.Annotations["kubectl.kubernetes.io/last-applied-configuration"]))
	was, is := applied.Metadata, stored.Metadata
	stored.Spec.Exported = was.UID != "" && was.UID != is.UID || !was.CreationTimestamp.IsZero() && !was.CreationTimestamp.Equal(&is.CreationTimestamp)
	return stored.Spec, err
}

type podBody struct {
	Spec struct {
		RuntimeClassName string `json:"runtimeClassName"`
	} `json:"spec"`
	Status struct {
		Phase                 string `json:"phase"`
		InitContainerStatuses []struct {
			ContainerID string `json:"containerID"`
		} `json:"initContainerStatuses"`
		Conditions []struct {
			Type               string    `json:"type"`
			Status             string    `json:"status"`
			LastTransitionTime time.Time `json:"lastTransitionTime"`
		} `json:"conditions"`
	} `json:"status"`
}

var (
	peerPodSpec = inventory.NewDetail(inventory.Need{Name: "peerpod-spec", Kinds: []schema.GroupKind{PeerPodKind}}, extractPeerPod)
	podStatus   = inventory.NewDetail(inventory.Need{Name: "peerpod-pod-status", Kinds: []schema.GroupKind{PodKind}}, inventory.Fields[podBody])
)

// Needs are the details to read of a cluster, given the VMs. Few of its pods are peer pods.
func Needs(naming vm.Naming, vms []vm.Instance) []inventory.Need {
	statuses := podStatus.Need
	statuses.Wanted = func(inv *inventory.Inventory) func(*inventory.Object) bool {
		stems := map[string]bool{}
		for _, instance := range vms {
			stems[vm.StemOf(instance.Name)] = true
		}
		for peerPod := range inv.EachOfKind(PeerPodKind) {
			for _, owner := range peerPod.Owners {
				stems[naming.Stem(owner.Name)] = true
			}
		}
		return func(pod *inventory.Object) bool { return stems[naming.Stem(pod.Name)] }
	}
	return []inventory.Need{peerPodSpec.Need, statuses}
}

// ProvidersIn lists the providers that a cluster's PeerPods name.
func ProvidersIn(inv *inventory.Inventory) []string {
	var providers []string
	for peerPod := range inv.EachOfKind(PeerPodKind) {
		body, _ := peerPodSpec.Of(peerPod)
		providers = append(providers, body.Provider)
	}
	slices.Sort(providers)
	return slices.Compact(providers)
}

// complete reports whether every Pod and PeerPod of the cluster was seen.
func complete(inv *inventory.Inventory) bool {
	if !inv.Covers(inventory.Scope{GroupKind: PodKind}) {
		return false
	}
	for peerPod := range inv.EachOfKind(PeerPodKind) {
		if _, collected := peerPodSpec.Of(peerPod); !collected {
			return false
		}
	}
	notServed := inv.Catalog.Discovered && inv.Catalog.Resource(PeerPodKind) == nil && !inv.Catalog.GroupFailed(PeerPodKind.Group)
	return notServed || inv.Covers(inventory.Scope{GroupKind: PeerPodKind})
}

// finished is false for a pod whose phase could not be read.
func finished(pod *inventory.Object) bool {
	body, _ := podStatus.Of(pod)
	return body.Status.Phase == "Succeeded" || body.Status.Phase == "Failed"
}

// hasContainers reports whether a container has been created for the pod, which takes a sandbox.
func hasContainers(pod *inventory.Object) bool {
	body, _ := podStatus.Of(pod)
	initContainers := body.Status.InitContainerStatuses
	return body.Status.Phase == "Running" || len(initContainers) > 0 && initContainers[0].ContainerID != ""
}

// peerRuntime matches the usual names of a runtime class for peer pods, such as kata-remote.
var peerRuntime = regexp.MustCompile(`remote|peer`)

// ordinaryPods returns a test for the pods that are no peer pods. The runtime class of peer pods can have any
// name, so a pod of a class that no PeerPod's pod has is ordinary only once its sandbox has come up: the
// time of that shows whether a VM is its own.
func ordinaryPods(inv *inventory.Inventory) func(*inventory.Object) bool {
	peerClasses := map[string]bool{}
	for peerPod := range inv.EachOfKind(PeerPodKind) {
		owner := podOwner(peerPod)
		if pod := inv.Get(inventory.OwnerRef(owner, peerPod.Namespace).Key()); pod != nil && pod.UID == owner.UID {
			body, _ := podStatus.Of(pod)
			peerClasses[body.Spec.RuntimeClassName] = true
		}
	}
	return func(pod *inventory.Object) bool {
		body, collected := podStatus.Of(pod)
		class := body.Spec.RuntimeClassName
		return collected && !peerClasses[class] && !peerRuntime.MatchString(class) && (class == "" || !sandboxReady(pod).IsZero())
	}
}

// sandboxReady is when the pod's present sandbox, and so its VM, came up; zero if that is not known.
func sandboxReady(pod *inventory.Object) time.Time { return sandboxSince(pod, "True") }

// sandboxDown reports whether the pod is known to have no sandbox.
func sandboxDown(pod *inventory.Object) bool { return !sandboxSince(pod, "False").IsZero() }

func sandboxSince(pod *inventory.Object, status string) time.Time {
	body, _ := podStatus.Of(pod)
	for _, condition := range body.Status.Conditions {
		if condition.Type == "PodReadyToStartContainers" && condition.Status == status {
			return condition.LastTransitionTime
		}
	}
	return time.Time{}
}

// podOwner is the zero reference unless exactly one Pod owns the object.
func podOwner(o *inventory.Object) metav1.OwnerReference {
	pods := slices.DeleteFunc(slices.Clone(o.Owners), func(ref metav1.OwnerReference) bool {
		return ref.APIVersion != "v1" || ref.Kind != PodKind.Kind
	})
	if len(pods) != 1 {
		return metav1.OwnerReference{}
	}
	return pods[0]
}

func contextOf(inv *inventory.Inventory) string {
	if inv.Cluster == nil {
		return ""
	}
	return inv.Cluster.Context
}

func uidOf(inv *inventory.Inventory) string {
	if inv.Cluster == nil {
		return ""
	}
	return string(inv.Cluster.UID)
}
