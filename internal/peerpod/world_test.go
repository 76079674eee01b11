package peerpod

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

const old = 2 * time.Hour

// world builds a survey. Pods are written "namespace/name", or "namespace/name#2" for a later one of that name.
type world struct {
	Survey
	cluster
}

type cluster struct{ inv *inventory.Inventory }

func newCluster(name string) cluster {
	inv := inventory.New(now)
	inv.Cluster = &inventory.Cluster{Context: name, UID: types.UID(name)}
	inv.Cover(inventory.Scope{GroupKind: PodKind})
	inv.Cover(inventory.Scope{GroupKind: PeerPodKind})
	return cluster{inv}
}

func newWorld() *world {
	here := newCluster("here")
	return &world{cluster: here, Survey: Survey{
		Provider: "aws", Supported: []string{"aws", "gcp"}, Listed: true, Here: here.inv, MinAge: 30 * time.Minute, Now: now,
		PeerPodDelay: 5 * time.Minute,
		Naming:       vm.Naming{MaxName: 63, FoldCase: true, ID: regexp.MustCompile(`^i-\w+$`), Alias: regexp.MustCompile(`^\d+$`)},
	}}
}

func (w *world) other() cluster {
	other := newCluster("other")
	w.Others = append(w.Others, other.inv)
	return other
}

// vm adds a running VM, named after a pod. The result is valid until the next is added.
func (w *world) vm(id, pod string, age time.Duration) *vm.Instance {
	w.VMs = append(w.VMs, vm.Instance{
		ID: id, Name: vm.Prefix + w.Naming.Stem(pod) + "-0a1b2c3d", State: vm.Running, Created: now.Add(-age), Tags: map[string]string{},
	})
	return &w.VMs[len(w.VMs)-1]
}

func (w *world) taggedVM(id, pod string, age time.Duration, cluster string) *vm.Instance {
	instance := w.vm(id, pod, age)
	instance.Tags[vm.ClusterTag] = cluster
	return instance
}

func podMeta(pod string) metav1.ObjectMeta {
	path, _, _ := strings.Cut(pod, "#")
	namespace, name, _ := strings.Cut(path, "/")
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(pod)}
}

func (c cluster) add(apiVersion string, need inventory.Need, meta metav1.ObjectMeta, body string) *inventory.Object {
	kind := need.Kinds[0].WithVersion(apiVersion)
	o := inventory.NewObject(&kind, &meta)
	if err := need.Collect(o, []byte(body)); err != nil {
		panic(err)
	}
	c.inv.Add(o)
	return o
}

func (c cluster) pod(pod, phase string) *inventory.Object {
	return c.add("v1", podStatus.Need, podMeta(pod), fmt.Sprintf(`{"spec":{"runtimeClassName":"kata-remote"},"status":{"phase":%q}}`, phase))
}

func aged(o *inventory.Object, age time.Duration) *inventory.Object {
	o.Created = now.Add(-age).Unix()
	return o
}

// readyPod is running in a sandbox of that age.
func (c cluster) readyPod(pod string, age time.Duration) { c.readyPodOfClass(pod, age, "kata-remote") }

func (c cluster) readyPodOfClass(pod string, age time.Duration, class string) {
	c.add("v1", podStatus.Need, podMeta(pod), fmt.Sprintf(`{"spec":{"runtimeClassName":%q},
		"status":{"phase":"Running","conditions":[{"type":"PodReadyToStartContainers","status":"True","lastTransitionTime":%q}]}}`,
		class, now.Add(-age).Format(time.RFC3339)))
}

func (c cluster) peerPod(pod, id string, age time.Duration) *inventory.Object {
	return c.peerPodOn("aws", pod, id, age)
}

func (c cluster) peerPodOn(provider, pod, id string, age time.Duration) *inventory.Object {
	owner := podMeta(pod)
	name := fmt.Sprintf("%s-resource-%d", owner.Name, len(c.inv.Objects()))
	return c.add("v1alpha1", peerPodSpec.Need, metav1.ObjectMeta{
		Namespace: owner.Namespace, Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(now.Add(-age)),
		Finalizers: []string{Finalizer}, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: owner.Name, UID: owner.UID}},
	}, fmt.Sprintf(`{"spec":{"instanceID":%q,"cloudProvider":%q}}`, id, provider))
}

// paired adds an old VM and its PeerPod.
func (w *world) paired(id, pod string) (*vm.Instance, *inventory.Object) {
	return w.vm(id, podMeta(pod).Name, old), w.peerPod(pod, id, old)
}
