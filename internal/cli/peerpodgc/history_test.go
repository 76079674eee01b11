package peerpodgc

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/awstest"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// history plays what two clusters do in one account, as the adaptor's source has it. It knows which VM each pod really uses.
type history struct {
	*rand.Rand
	cloud    *awstest.Server
	now      time.Time
	clusters [2]*modelCluster
	vms      []*modelVM
	serial   int
}

// modelSettings are the adaptor's.
type modelSettings struct{ region, clusterTag string }

type modelCluster struct {
	*fixture
	uid, subnet string
	installed   time.Time
	// configured are in the ConfigMap, and running are those that the adaptor last started with.
	configured, running           modelSettings
	regionChanged, adaptorStarted time.Time
	regions                       []string
	pods                          []*modelPod
	peerPods                      []*modelPeerPod
}

type modelPod struct {
	namespace, name       string
	uid                   types.UID
	ordinary              bool
	phase                 corev1.PodPhase
	created, sandboxReady time.Time
	vm                    *modelVM
}

type modelPeerPod struct {
	name             string
	owner            modelPod
	vm               *modelVM
	created, deleted time.Time
	// copiedBy is empty for one that the adaptor wrote.
	copiedBy string
}

type modelVM struct {
	id       string
	cluster  *modelCluster
	created  time.Time
	settings modelSettings
	dropped  bool
	dataDisk string
	// diskWouldGo says that the data disk is set to be deleted with the VM.
	diskWouldGo bool
}

// The ways in which a PeerPod is copied.
const (
	byApply  = "kubectl apply"
	byCreate = "kubectl create"
	byVelero = "velero restore"
	byFix    = "kubectl owner fix -f" // which points it at the copy of its pod, and is then applied
)

var events = []func(*history, *modelCluster){
	(*history).startPod, (*history).startPod, (*history).startPod, (*history).startPod, (*history).startOrdinaryPod,
	(*history).stopPod, (*history).crash, (*history).crash, (*history).finishPod, (*history).crashLoop,
	(*history).restartAdaptor, (*history).changeRegion, (*history).setTag, (*history).copyTag,
	(*history).copyObjects, (*history).startAndCopyAtOnce, (*history).deleteLeakByHand,
}

// longestEvent is more than any event takes.
const longestEvent = 90 * time.Minute

func pick[T any](h *history, choices ...T) T { return choices[h.IntN(len(choices))] }

func (h *history) chance(percent int) bool { return h.IntN(100) < percent }

func (h *history) wait(least, most time.Duration) {
	h.now = h.now.Add(least + time.Duration(h.Int64N(int64(most-least))))
}

func (h *history) newName(format string) string {
	h.serial++
	return fmt.Sprintf(format, h.serial)
}

// play runs up to the present, with pauses of days at first, and of minutes at the end.
func play(seed uint64, cloud *awstest.Server, fixtures [2]*fixture, uids [2]string) *history {
	end := time.Now()
	h := &history{Rand: rand.New(rand.NewPCG(seed, 0)), cloud: cloud, now: end.Add(-40 * day)}
	sameSubnet := h.chance(30)
	for i, f := range fixtures {
		c := &modelCluster{fixture: f, uid: uids[i], subnet: fmt.Sprint("subnet-", i), installed: h.now, regions: []string{awstest.Region}}
		if sameSubnet {
			c.subnet = "subnet-shared"
		}
		if c.configured.region = awstest.Region; h.chance(50) {
			c.configured.clusterTag = c.uid
		}
		c.running, c.adaptorStarted, h.clusters[i] = c.configured, h.now, c
	}
	for left := 6 + h.IntN(15); left > 0 && end.Sub(h.now) > longestEvent; left-- {
		if spare := (end.Sub(h.now) - longestEvent) / time.Duration(left); h.chance(60) {
			h.wait(0, spare)
		}
		h.wait(time.Minute, 5*time.Minute)
		pick(h, events...)(h, pick(h, h.clusters[:]...))
	}
	h.now = end.Add(-10 * time.Minute)
	switch c := pick(h, h.clusters[:]...); h.IntN(4) {
	case 0:
		h.startPod(c)
	case 1: // a pod whose VM is still booting
		h.makeVM(c, h.newPod(c, "shop", "lab"))
	}
	return h
}

func (h *history) other(c *modelCluster) *modelCluster {
	return h.clusters[1-slices.Index(h.clusters[:], c)]
}

func (c *modelCluster) find(namespace, name string) *modelPod {
	if at := slices.IndexFunc(c.pods, func(p *modelPod) bool { return p.namespace == namespace && p.name == name }); at >= 0 {
		return c.pods[at]
	}
	return nil
}

// newPod replaces any pod of its name. The few names make for namesakes, within a cluster and across the two.
func (h *history) newPod(c *modelCluster, namespaces ...string) *modelPod {
	namespace, name := pick(h, namespaces...), pick(h, "web-0", "db-0", "job")
	if previous := c.find(namespace, name); previous != nil {
		h.removePod(c, previous)
	}
	return h.addPod(c, namespace, name)
}

func (h *history) addPod(c *modelCluster, namespace, name string) *modelPod {
	pod := &modelPod{namespace: namespace, name: name, uid: types.UID(h.newName("pod-%d")), phase: corev1.PodPending, created: h.now}
	c.pods = append(c.pods, pod)
	return pod
}

// removePod leaves its VMs running, and its PeerPods terminating.
func (h *history) removePod(c *modelCluster, pod *modelPod) {
	c.pods = slices.DeleteFunc(c.pods, func(p *modelPod) bool { return p == pod })
	for _, peerPod := range c.peerPods {
		if peerPod.owner.uid == pod.uid {
			peerPod.deleted = h.now
		}
	}
}

func (h *history) makeVM(c *modelCluster, pod *modelPod) {
	h.wait(time.Second, 20*time.Second)
	v := &modelVM{cluster: c, created: h.now, settings: c.running}
	made := cloudtest.VM{Name: h.newName("podvm-" + pod.name + "-%08x"), Created: h.now, Subnet: c.subnet, Image: "ami-1"}
	if c.running.clusterTag != "" {
		made.Tags = map[string]string{vm.ClusterTag: c.running.clusterTag}
	}
	v.id = h.cloud.CreateIn(c.running.region, made)
	if h.chance(15) {
		v.diskWouldGo = h.chance(50)
		v.dataDisk = h.cloud.AttachDisk(v.id, cloudtest.DataDisk{GiB: 500, DeletedWithVM: v.diskWouldGo})
	}
	h.vms, pod.vm = append(h.vms, v), v
}

// startSandbox fails to write one PeerPod in five.
func (h *history) startSandbox(c *modelCluster, pod *modelPod) {
	h.makeVM(c, pod)
	if h.wait(time.Second, 2*time.Minute); h.chance(80) {
		c.peerPods = append(c.peerPods, &modelPeerPod{name: h.newName(pod.name + "-resource-%d"), owner: *pod, vm: pod.vm, created: h.now})
	}
	h.wait(time.Minute, 2*time.Minute)
	pod.phase, pod.sandboxReady = corev1.PodRunning, h.now
}

func (h *history) startPod(c *modelCluster) { h.startSandbox(c, h.newPod(c, "shop", "lab")) }

func (h *history) startOrdinaryPod(c *modelCluster) {
	pod := h.newPod(c, "plain")
	pod.ordinary, pod.phase, pod.sandboxReady = true, corev1.PodRunning, h.now
}

func (c *modelCluster) runningPeerPods() []*modelPod {
	return slices.DeleteFunc(slices.Clone(c.pods), func(p *modelPod) bool { return p.ordinary || p.phase != corev1.PodRunning })
}

func (h *history) onRunningPod(c *modelCluster, act func(*modelPod)) {
	if pods := c.runningPeerPods(); len(pods) > 0 {
		act(pick(h, pods...))
	}
}

func (h *history) drop(v *modelVM) {
	h.cloud.DropVM(v.id)
	v.dropped = true
}

func (h *history) stopPod(c *modelCluster) {
	h.onRunningPod(c, func(pod *modelPod) {
		h.drop(pod.vm)
		h.removePod(c, pod)
		c.peerPods = slices.DeleteFunc(c.peerPods, func(p *modelPeerPod) bool { return p.vm == pod.vm && p.copiedBy == "" })
	})
}

func (h *history) crash(c *modelCluster) {
	h.onRunningPod(c, func(pod *modelPod) { h.removePod(c, pod) })
}

func (h *history) finishPod(c *modelCluster) {
	h.onRunningPod(c, func(pod *modelPod) { pod.phase, pod.vm = corev1.PodSucceeded, nil })
}

// crashLoop leaks a VM, with no PeerPod, at each attempt.
func (h *history) crashLoop(c *modelCluster) {
	pod := h.newPod(c, "shop", "lab")
	for range pick(h, 1, 2, 3, 11) {
		h.makeVM(c, pod)
		h.wait(5*time.Minute, 6*time.Minute)
	}
	switch pod.vm = nil; h.IntN(3) {
	case 0:
		h.startSandbox(c, pod)
	case 1:
		h.removePod(c, pod)
	}
}

// restartAdaptor has it read its settings, and gives each pod a second VM.
func (h *history) restartAdaptor(c *modelCluster) {
	c.running, c.adaptorStarted = c.configured, h.now
	for _, pod := range c.runningPeerPods() {
		h.startSandbox(c, pod)
	}
}

func (h *history) maybeRestartAdaptor(c *modelCluster) {
	if h.wait(time.Second, time.Minute); h.chance(60) {
		h.restartAdaptor(c)
	}
}

func (h *history) changeRegion(c *modelCluster) {
	c.regions = []string{awstest.Region, "us-east-2"}
	c.configured.region, c.regionChanged = c.regions[1-slices.Index(c.regions, c.configured.region)], h.now
	h.maybeRestartAdaptor(c)
}

func (h *history) setTag(c *modelCluster) {
	c.configured.clusterTag = c.uid
	h.maybeRestartAdaptor(c)
}

// copyTag gives a cluster the other's TAGS. In one subnet, nothing could then tell their VMs apart: docs/peer-pods.md says so.
func (h *history) copyTag(c *modelCluster) {
	if from := h.other(c); from.subnet != c.subnet {
		c.configured.clusterTag = from.configured.clusterTag
		h.maybeRestartAdaptor(c)
	}
}

// copyObjects copies the running pods and their PeerPods to the other cluster, which starts VMs of its own for them.
func (h *history) copyObjects(from *modelCluster) {
	to, tool := h.other(from), pick(h, byApply, byCreate, byVelero, byFix)
	var copies []*modelPod
	for _, pod := range from.runningPeerPods() {
		if to.find(pod.namespace, pod.name) == nil {
			copies = append(copies, h.addPod(to, pod.namespace, pod.name))
		}
		for _, original := range from.peerPods {
			if original.owner.uid != pod.uid || slices.ContainsFunc(to.peerPods, func(p *modelPeerPod) bool { return p.name == original.name }) {
				continue
			}
			copied := &modelPeerPod{name: original.name, owner: *pod, vm: original.vm, created: h.now, copiedBy: tool}
			if tool == byFix {
				copied.owner = *to.find(pod.namespace, pod.name)
			} else {
				copied.deleted = h.now.Add(time.Second) // by the garbage collector
			}
			to.peerPods = append(to.peerPods, copied)
		}
	}
	for _, pod := range copies {
		if h.chance(70) {
			h.startSandbox(to, pod)
		} else {
			h.removePod(to, pod)
		}
	}
}

func (h *history) startAndCopyAtOnce(c *modelCluster) {
	h.startPod(c)
	h.wait(time.Second, time.Minute)
	h.copyObjects(c)
}

func (h *history) deleteLeakByHand(c *modelCluster) {
	if leaks := slices.DeleteFunc(slices.Clone(h.vms), func(v *modelVM) bool { return v.cluster != c || !v.leaked() }); len(leaks) > 0 {
		h.drop(pick(h, leaks...))
	}
}

func (v *modelVM) inUse() bool {
	return slices.ContainsFunc(v.cluster.pods, func(p *modelPod) bool { return p.vm == v })
}

func (v *modelVM) leaked() bool { return !v.dropped && !v.inUse() }
