//go:build controllers

package pivotprepare_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
)

// datacentre is what every test on the real controllers shares.
type datacentre struct {
	source, target *managementCluster
	workload       *testcluster.Cluster
}

// hostSort is a host beside those that Machines use, or something about the control plane's.
type hostSort string

const (
	spareHost       hostSort = "spare"
	provisionedHost hostSort = "provisioned" // with no consumer
	pausedHost      hostSort = "paused"
	detachedHost    hostSort = "detached"
	externalHost    hostSort = "external"
	uninspectedHost hostSort = "uninspected" // so its hardware is only in its status
)

// fleet is one namespace: a Cluster with a control-plane Machine and a MachineDeployment, on real hosts.
type fleet struct {
	*datacentre
	t         *testing.T
	namespace string
	shell     *testcluster.Shell
	nodes     map[string]bool
	// versions are the hosts' at the last step.
	versions map[types.UID]string
}

type layout struct {
	workers      int
	controlPlane hostSort
	others       []hostSort
}

const fleetImage = "{url: 'http://127.0.0.1:1/os.raw', checksum: 'http://127.0.0.1:1/os.sha256', checksumType: sha256, %s: raw}"

const clusterManifests = `
apiVersion: v1
kind: Secret
metadata: {name: edge-kubeconfig, labels: {cluster.x-k8s.io/cluster-name: edge}}
type: cluster.x-k8s.io/secret
data: {value: $KUBECONFIG}
---
apiVersion: v1
kind: Secret
metadata: {name: bootstrap}
stringData: {value: "#cloud-config"}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata: {name: edge}
spec: {controlPlaneEndpoint: {host: 127.0.0.1, port: 1}, cloudProviderEnabled: false}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: edge}
spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Cluster, name: edge}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata: {name: control-plane}
spec: {image: $IMAGE, hostSelector: {matchLabels: {role: control-plane}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: control-plane, labels: {cluster.x-k8s.io/control-plane: ""}}
spec:
  clusterName: edge
  bootstrap: {dataSecretName: bootstrap}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: control-plane}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata: {name: workers}
spec: {template: {spec: {image: $IMAGE, hostSelector: {matchLabels: {role: worker}}}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: workers}
spec:
  clusterName: edge
  replicas: $WORKERS
  selector: {matchLabels: {pool: workers}}
  template:
    metadata: {labels: {pool: workers}}
    spec:
      clusterName: edge
      bootstrap: {dataSecretName: bootstrap}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3MachineTemplate, name: workers}
`

func hostManifests(name, role string, sort hostSort, number int) string {
	spec := fmt.Sprintf("online: true, bootMACAddress: '00:00:5e:00:53:%02x', bmc: {address: 'redfish://127.0.0.1:1/%s', credentialsName: %[2]s-bmc}", number, name)
	switch {
	case sort == externalHost:
		spec += ", externallyProvisioned: true"
	case role == "other" && sort != spareHost:
		spec += ", image: " + fmt.Sprintf(fleetImage, "format")
	}
	h := newObject("BareMetalHost", name, "spec: {"+spec+"}").labelled("role", role)
	if sort == uninspectedHost {
		h.annotated("inspect.metal3.io", "disabled").annotated("inspect.metal3.io/hardwaredetails", `{"hostname":"`+name+`","ramMebibytes":4096}`)
	}
	return manifests(newObject("Secret", name+"-bmc", "stringData: {username: admin, password: example}"), h)
}

// newFleet has the controllers provision the layout, with a spare worker, and returns once that is steady.
func (d *datacentre) newFleet(t *testing.T, namespace string, l layout) *fleet {
	t.Helper()
	d.source.restore(t)
	d.target.restore(t)
	d.purge(t)
	f := &fleet{datacentre: d, t: t, namespace: namespace, nodes: map[string]bool{}, versions: map[types.UID]string{}}
	f.shell = d.source.Shell(t, plugin, "kubectl-owner", "kubectl", "clusterctl")
	must(t, os.Symlink(d.target.Kubeconfig, filepath.Join(f.shell.Home, "target.kubeconfig")))

	sorts := map[string]hostSort{"control-plane": l.controlPlane}
	stream := hostManifests("control-plane", "control-plane", l.controlPlane, 0)
	for i := range l.workers + 1 {
		stream += hostManifests(fmt.Sprint("worker-", i), "worker", spareHost, 1+i)
	}
	for i, sort := range l.others {
		sorts[string(sort)] = sort
		stream += hostManifests(string(sort), "other", sort, 16+i)
	}
	d.source.LoadIn(t, namespace, stream)
	// CAPM3 waits half a minute if it finds no host available.
	f.await(d.source, f.hostsAreSteady)

	kubeconfig, err := os.ReadFile(d.workload.Kubeconfig)
	must(t, err)
	d.source.LoadIn(t, namespace, strings.NewReplacer(
		"$KUBECONFIG", base64.StdEncoding.EncodeToString(kubeconfig), "$IMAGE", fmt.Sprintf(fleetImage, "diskFormat"), "$WORKERS", fmt.Sprint(l.workers),
	).Replace(clusterManifests))
	f.await(d.source, f.isSteady)
	for name, sort := range sorts {
		if annotation := map[hostSort]string{pausedHost: pivot.PausedAnnotation, detachedHost: detached}[sort]; annotation != "" {
			f.annotate(d.source, f.get(d.source, "BareMetalHost", name), annotation, `""`)
		}
	}
	f.awaitSteady(d.source)
	return f
}

const detached = "baremetalhost.metal3.io/detached"

// fleetKinds are in an order in which no controller makes again what has been purged.
var fleetKinds = []struct{ kind, apiVersion string }{
	{"MachineDeployment", capi}, {"MachineSet", capi}, {"Machine", capi}, {"Metal3Machine", infra}, {"Metal3MachineTemplate", infra},
	{"Metal3Cluster", infra}, {"Cluster", capi}, {"BareMetalHost", metal3}, {"HardwareData", metal3}, {"HostFirmwareSettings", metal3},
	{"HostFirmwareComponents", metal3}, {"FirmwareSchema", metal3},
}

// purge spares the controllers the fleets of earlier tests.
func (d *datacentre) purge(t *testing.T) {
	for _, m := range []*managementCluster{d.source, d.target} {
		for _, k := range fleetKinds {
			for _, o := range list(t, m.Cluster, k.apiVersion, k.kind, "") {
				client := m.Resource(t, k.apiVersion, k.kind, o.GetNamespace())
				mustUnlessGone(t, client.Delete(t.Context(), o.GetName(), metav1.DeleteOptions{}))
				_, err := client.Patch(t.Context(), o.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
				mustUnlessGone(t, err)
			}
		}
	}
	must(t, d.workload.Resource(t, "v1", "Node", "").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}

func (f *fleet) list(m *managementCluster, kind string) []unstructured.Unstructured {
	f.t.Helper()
	i := slices.IndexFunc(fleetKinds, func(k struct{ kind, apiVersion string }) bool { return k.kind == kind })
	return list(f.t, m.Cluster, fleetKinds[i].apiVersion, kind, f.namespace)
}

func (f *fleet) get(m *managementCluster, kind, name string) *unstructured.Unstructured {
	f.t.Helper()
	for _, o := range f.list(m, kind) {
		if o.GetName() == name {
			return &o
		}
	}
	f.t.Fatalf("there is no %s %s", kind, name)
	return nil
}

// annotate takes the value as JSON, in which null removes it.
func (f *fleet) annotate(m *managementCluster, o *unstructured.Unstructured, key, value string) {
	f.t.Helper()
	patch(f.t, m.Cluster, o, `{"metadata":{"annotations":{"`+key+`":`+value+`}}}`)
}

func (f *fleet) workers(m *managementCluster) []unstructured.Unstructured {
	return slices.DeleteFunc(f.list(m, "Machine"), func(o unstructured.Unstructured) bool { return o.GetName() == "control-plane" })
}

func (f *fleet) changeWorkers(spec string) {
	f.t.Helper()
	patch(f.t, f.source.Cluster, f.get(f.source, "MachineDeployment", "workers"), `{"spec":`+spec+`}`)
}

type realHost struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		ConsumerRef struct{ Name string }
		Image       struct {
			URL string
		}
	}
	Status struct {
		OperationalStatus string
		PoweredOn         bool
		Provisioning      struct{ State string }
	}
}

func (h realHost) has(annotation string) bool {
	return metav1.HasAnnotation(h.Metadata, annotation)
}

// unsteady is judged here, and not by the plugin's rules.
func (h realHost) unsteady() error {
	state, wanted := h.Status.Provisioning.State, "available"
	switch {
	case h.Metadata.Name == string(externalHost):
		wanted = "externally provisioned"
	case h.Spec.Image.URL != "" || h.Spec.ConsumerRef.Name != "":
		wanted = "provisioned"
	}
	switch {
	case state != wanted || h.Spec.ConsumerRef.Name != "" && h.Spec.Image.URL == "":
		return fmt.Errorf("host %s is %q, and is to be %s", h.Metadata.Name, state, wanted)
	case h.has(pivot.PausedAnnotation):
		return nil
	case h.has(pivot.StatusAnnotation) || h.has(detached) != (h.Status.OperationalStatus == "detached") || !h.Status.PoweredOn:
		return fmt.Errorf("the operator has not finished with host %s: %+v", h.Metadata.Name, h.Status)
	default:
		return nil
	}
}

func (f *fleet) hostsAreSteady(m *managementCluster) error {
	var waiting []error
	for _, o := range f.list(m, "BareMetalHost") {
		waiting = append(waiting, decode[realHost](f.t, &o).unsteady())
	}
	return errors.Join(waiting...)
}

type realMachines struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Replicas int
	}
	Status struct {
		ObservedGeneration int64
		NodeRef            struct{ Name string }
		Replicas           int
		UpToDateReplicas   int
		Conditions         []metav1.Condition
	}
}

// steadyConditions are as Cluster API leaves them on any object that has them.
var steadyConditions = map[string]metav1.ConditionStatus{
	"RollingOut": "False", "ScalingUp": "False", "ScalingDown": "False", "Deleting": "False", "Paused": "False",
	"ControlPlaneInitialized": "True",
}

func (f *fleet) isSteady(m *managementCluster) error {
	waiting := []error{f.hostsAreSteady(m)}
	for _, kind := range []string{"Cluster", "MachineDeployment", "MachineSet", "Machine"} {
		for _, o := range f.list(m, kind) {
			now := decode[realMachines](f.t, &o)
			status := now.Status
			if now.Metadata.DeletionTimestamp != nil || status.ObservedGeneration != now.Metadata.Generation || status.Replicas != now.Spec.Replicas ||
				kind == "Machine" && status.NodeRef.Name == "" ||
				kind == "MachineDeployment" && (status.UpToDateReplicas != status.Replicas || len(f.workers(m)) != status.Replicas) {
				waiting = append(waiting, fmt.Errorf("%s %s is changing", kind, o.GetName()))
			}
			for _, c := range status.Conditions {
				if wanted, matters := steadyConditions[c.Type]; matters && c.Status != wanted {
					waiting = append(waiting, fmt.Errorf("%s %s has %s=%s: %s", kind, o.GetName(), c.Type, c.Status, c.Message))
				}
			}
		}
	}
	return errors.Join(waiting...)
}

// step does what the rest of a datacentre would: it boots a Node on each host that a Machine has
// taken. It also wakes the controllers of a host that is changing, which would sleep for 5 to 30 seconds.
func (f *fleet) step(m *managementCluster) {
	f.t.Helper()
	m.runDeployments(f.t)
	hasNode := map[string]bool{} // a Machine and its Metal3Machine have one name
	for _, o := range f.list(m, "Machine") {
		hasNode[o.GetName()] = decode[realMachines](f.t, &o).Status.NodeRef.Name != ""
	}
	for _, o := range f.list(m, "BareMetalHost") {
		h := decode[realHost](f.t, &o)
		consumer := h.Spec.ConsumerRef.Name
		if consumer != "" && !f.nodes[consumer] {
			f.nodes[consumer] = true
			f.workload.Load(f.t, fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {metal3.io/uuid: %s}}, "+
				"status: {conditions: [{type: Ready, status: 'True'}, {type: MemoryPressure, status: 'False'}, "+
				"{type: DiskPressure, status: 'False'}, {type: PIDPressure, status: 'False'}]}}", consumer, o.GetUID()))
		}
		idle := f.versions[o.GetUID()] == o.GetResourceVersion()
		f.versions[o.GetUID()] = o.GetResourceVersion()
		if idle && (h.unsteady() != nil || o.GetDeletionTimestamp() != nil || consumer != "" && !hasNode[consumer]) {
			woken := fmt.Appendf(nil, `{"metadata":{"annotations":{"example.com/woken":"%d"}}}`, time.Now().UnixNano())
			_, err := m.Resource(f.t, metal3, "BareMetalHost", f.namespace).Patch(f.t.Context(), o.GetName(), types.MergePatchType, woken, metav1.PatchOptions{})
			mustUnlessGone(f.t, err)
		}
	}
}

func (f *fleet) await(m *managementCluster, condition func(*managementCluster) error) {
	f.t.Helper()
	testcluster.Eventually(f.t, func() error {
		f.step(m)
		return condition(m)
	})
}

// awaitSteady also waits until the operator has stopped writing.
func (f *fleet) awaitSteady(m *managementCluster) {
	f.t.Helper()
	var last string
	unchanged := 0
	f.await(m, func(m *managementCluster) error {
		if err := f.isSteady(m); err != nil {
			unchanged = 0
			return err
		}
		var versions string
		for _, o := range f.list(m, "BareMetalHost") {
			versions += " " + o.GetResourceVersion()
		}
		if unchanged++; versions != last {
			last, unchanged = versions, 0
		}
		if unchanged < 2 {
			return errors.New("the hosts are still being written")
		}
		time.Sleep(300 * time.Millisecond)
		return f.isSteady(m)
	})
}

// run runs a command line as a user would type it, while the source's Deployments are acted on.
func (f *fleet) run(line string) testcluster.Result {
	f.t.Helper()
	sh, err := exec.LookPath("sh")
	must(f.t, err)
	cmd, done := f.shell.Command(f.t, sh, "-c", "exec "+line), make(chan testcluster.Result, 1)
	go func() { done <- testcluster.Capture(f.t, cmd) }()
	for {
		select {
		case result := <-done:
			return result
		case <-time.After(200 * time.Millisecond):
			f.source.runDeployments(f.t)
		}
	}
}

func (f *fleet) exits(code int, line string) string {
	f.t.Helper()
	result := f.run(line)
	if result.Code != code {
		f.t.Fatalf("%s: exit code %d, want %d\n%s%s", line, result.Code, code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

func (f *fleet) command(flags string) string {
	return "kubectl pivot-prepare -n " + f.namespace + " " + flags
}

const (
	prepareFlags = "--stop-operator --yes --to-kubeconfig target.kubeconfig"
	checkFlags   = "--check --to-kubeconfig target.kubeconfig"
	verifyFlags  = "--verify --to-kubeconfig target.kubeconfig"
)

func (f *fleet) report(code int, flags string) document {
	f.t.Helper()
	return parseReport(f.t, code, f.run(f.command(flags+" -o json")))
}

// past is all that a wipe or a lost status would change of a host.
type past struct{ State, Consumer, Image, Hardware, Inspected, Provisioned, Deprovisioned string }

func (f *fleet) pasts(m *managementCluster) map[string]past {
	all := map[string]past{}
	for _, o := range f.list(m, "BareMetalHost") {
		at := func(path string) string { return string(field(f.t, &o, strings.Split(path, ".")...)) }
		began := func(operation string) string {
			start, _, _ := unstructured.NestedString(o.Object, "status", "operationHistory", operation, "start")
			return start
		}
		all[o.GetName()] = past{
			at("status.provisioning.state"), at("spec.consumerRef.name"), at("status.provisioning.image.url"), at("status.hardware"),
			began("inspect"), began("provision"), began("deprovision"),
		}
	}
	return all
}

func (f *fleet) machines(m *managementCluster) (names []string) {
	for _, o := range f.list(m, "Machine") {
		names = append(names, o.GetName())
	}
	return names
}

// watchStates returns a function that gives, for each host, every state that either cluster has had it in since.
func (f *fleet) watchStates() func() map[string][]string {
	var mu sync.Mutex
	var watchers sync.WaitGroup
	var stops []func()
	seen := map[string][]string{}
	for _, m := range []*managementCluster{f.source, f.target} {
		watcher, err := m.Resource(f.t, metal3, "BareMetalHost", f.namespace).Watch(f.t.Context(), metav1.ListOptions{})
		must(f.t, err)
		stops = append(stops, watcher.Stop)
		watchers.Go(func() {
			for event := range watcher.ResultChan() {
				o, isHost := event.Object.(*unstructured.Unstructured)
				if !isHost {
					continue
				}
				state, _, _ := unstructured.NestedString(o.Object, "status", "provisioning", "state")
				mu.Lock()
				if state != "" && !slices.Contains(seen[o.GetName()], state) {
					seen[o.GetName()] = append(seen[o.GetName()], state)
				}
				mu.Unlock()
			}
		})
	}
	return func() map[string][]string {
		for _, stop := range stops {
			stop()
		}
		watchers.Wait()
		return seen
	}
}

// arrivesWhole runs the steps from the move on, lets the target's controllers finish, and judges what they did.
func (f *fleet) arrivesWhole(steps func()) {
	t := f.t
	t.Helper()
	pasts, machines, states := f.pasts(f.source), f.machines(f.source), f.watchStates()
	var paused []string
	for _, o := range f.list(f.source, "BareMetalHost") {
		if value, has := o.GetAnnotations()[pivot.PausedAnnotation]; has && value == "" {
			paused = append(paused, o.GetName())
		}
	}
	steps()
	for _, name := range paused {
		arrived := f.get(f.target, "BareMetalHost", name)
		same(t, "whether the user's pause of "+name+" stays", decode[realHost](t, arrived).has(pivot.PausedAnnotation), true)
		f.annotate(f.target, arrived, pivot.PausedAnnotation, "null")
	}
	f.awaitSteady(f.target)
	same(t, "the hosts on the target", f.pasts(f.target), pasts)
	same(t, "the Machines on the target", f.machines(f.target), machines)
	same(t, "the hosts left on the source", slices.Collect(maps.Keys(f.pasts(f.source))), nil)
	oneStateEach := map[string][]string{}
	for name, before := range pasts {
		oneStateEach[name] = []string{strings.Trim(before.State, `"`)}
	}
	same(t, "the states that the hosts passed through", states(), oneStateEach)
}
