package peerpod

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

type verdicts = map[string]Verdict

func verdictsOf(w *world) verdicts {
	got := verdicts{}
	for _, j := range Judge(w.Survey) {
		got[j.ID] = j.Verdict
	}
	return got
}

var leftover = []vm.Resource{{Kind: "address", ID: "a"}}

var table = []struct {
	name  string
	build func(w *world)
	want  verdicts
}{
	{"a node is not shown", func(w *world) { w.taggedVM("i-1", "", old, "here").Name = "worker-1" }, verdicts{}},
	{"nor a terminated VM", func(w *world) { w.vm("i-1", "web", old).State = vm.Gone }, verdicts{}},

	{"pods could not be listed", func(w *world) {
		w.Here = inventory.New(now)
		w.Here.Cover(inventory.Scope{GroupKind: PeerPodKind})
		w.cluster = cluster{w.Here}
		w.paired("i-1", "a/web")
		w.peerPod("a/db", "i-2", old)
	}, verdicts{"i-1": Unknown, "i-2": Unknown}},
	{"PeerPods could not be listed", func(w *world) {
		w.Here = inventory.New(now)
		w.Here.Cover(inventory.Scope{GroupKind: PodKind})
		w.vm("i-1", "web", old)
	}, verdicts{"i-1": Unknown}},
	{"there is no PeerPod CRD", func(w *world) {
		w.Here = inventory.New(now)
		w.Here.Cover(inventory.Scope{GroupKind: PodKind})
		w.Here.Catalog.Discovered = true
		w.vm("i-1", "web", old)
	}, verdicts{"i-1": Unclaimed}},
	{"a PeerPod's spec could not be read", func(w *world) {
		w.taggedVM("i-1", "web", old, "here")
		w.peerPod("a/web", "i-1", old).Details = nil
	}, verdicts{"i-1": Unknown, "": Unknown}},
	{"a PeerPod names a node", func(w *world) { i, _ := w.paired("i-1", "a/web"); i.Name = "worker-1" }, verdicts{"i-1": Unknown}},
	{"a PeerPod names another pod's VM", func(w *world) { w.vm("i-1", "web-0", old); w.peerPod("a/web", "i-1", old) }, verdicts{"i-1": Unknown}},
	{"a PeerPod has no Pod owner", func(w *world) { _, p := w.paired("i-1", "a/web"); p.Owners[0].Kind = "Job" }, verdicts{"i-1": Unknown}},
	{"restored PeerPods", func(w *world) {
		_, p := w.paired("i-1", "a/web")
		p.Labels = p.Labels.With(restoreLabel, "")
		w.peerPod("a/db", "i-2", old).Labels = p.Labels
	}, verdicts{"i-1": Unknown, "i-2": Unknown}},
	{"other providers", func(w *world) {
		w.vm("i-1", "web", old)
		w.peerPodOn("", "a/web", "i-1", old)
		w.peerPodOn("gcp", "a/db", "i-2", old)
		w.peerPodOn("byom", "a/db", "192.0.2.1", old)
		w.peerPodOn("docker", "a/db", "i-3", old)
	}, verdicts{"i-1": Unknown, "i-2": Unknown, "i-3": Unknown, "192.0.2.1": Unknown}},

	{"a PeerPod much younger than its VM is a copy", func(w *world) {
		w.vm("i-1", "web", old)
		w.peerPod("a/web", "i-1", old-6*time.Minute)
		w.vm("i-2", "db", old)
		w.peerPod("a/db", "i-2", old-5*time.Minute)
		w.taggedVM("i-3", "job", old, "elsewhere")
		w.peerPod("a/job", "i-3", 0)
	}, verdicts{"i-1": Unknown, "i-2": Dangling, "i-3": Foreign}},
	{"a quick copy shows by its pod", func(w *world) {
		const copied = old - 2*time.Minute
		for i, pod := range []string{"collected", "stale", "repaired"} {
			w.vm(fmt.Sprint("i-", i+1), pod, old)
		}
		w.peerPod("a/collected", "i-1", copied).Deleted = new(now.Add(time.Second - copied))
		w.peerPod("a/stale", "i-2", copied)
		aged(w.pod("a/stale#2", "Running"), copied+time.Second)
		w.peerPod("a/repaired", "i-3", copied)
		aged(w.pod("a/repaired", "Failed"), copied)
	}, verdicts{"i-1": Unknown, "i-2": Unknown, "i-3": Unknown}},
	{"a copy cannot be ruled out for a VM of unknown age", func(w *world) {
		i, _ := w.paired("i-1", "a/web")
		i.Created = time.Time{}
	}, verdicts{"i-1": Unknown}},
	{"a copy takes nothing from the original", func(w *world) {
		other := w.other()
		w.paired("i-1", "a/ours")
		other.peerPod("a/ours", "i-1", 0)
		w.vm("i-2", "theirs", old)
		other.peerPod("a/theirs", "i-2", old)
		w.peerPod("a/theirs", "i-2", 0)
	}, verdicts{"i-1": Dangling, "i-2": Foreign}},
	{"a copy does not succeed a pod's own PeerPod", func(w *world) {
		w.pod("a/web", "Running")
		w.paired("i-1", "a/web")
		w.vm("i-2", "web", old)
		w.peerPod("a/web", "i-2", 0)
	}, verdicts{"i-1": InUse, "i-2": InUse}},

	{"its pod runs, though its PeerPod is terminating", func(w *world) {
		w.pod("a/web", "Running")
		_, p := w.paired("i-1", "a/web")
		p.Deleted = &now
	}, verdicts{"i-1": InUse}},
	{"its pod is terminating", func(w *world) { w.pod("a/web", "Running").Deleted = &now; w.paired("i-1", "a/web") }, verdicts{"i-1": InUse}},
	{"its pod's phase is not known", func(w *world) { w.pod("a/web", "Failed").Details = nil; w.paired("i-1", "a/web") }, verdicts{"i-1": InUse}},
	{"its ID is in another letter case", func(w *world) {
		w.pod("a/web", "Pending")
		w.vm("i-a", "web", old).State = vm.Stopped
		w.peerPod("a/web", "I-A", old)
	}, verdicts{"i-a": InUse}},
	{"one of two PeerPods has a pod", func(w *world) {
		w.paired("i-1", "a/web")
		w.pod("b/web", "Running")
		w.peerPod("b/web", "i-1", old)
	}, verdicts{"i-1": InUse}},
	{"the adaptor restarted", func(w *world) { restart(w, time.Hour) }, verdicts{"i-1": Dangling, "i-2": InUse}},
	{"the adaptor has just restarted", func(w *world) { restart(w, time.Minute) }, verdicts{"i-1": InUse, "i-2": InUse}},
	{"the newer VM is stopped", func(w *world) { restart(w, time.Hour).State = vm.Stopped }, verdicts{"i-1": InUse, "i-2": InUse}},
	{"neither PeerPod is newer", func(w *world) { restart(w, old) }, verdicts{"i-1": InUse, "i-2": InUse}},
	{"the older VM is already gone", func(w *world) { restart(w, time.Hour); w.VMs = w.VMs[1:] }, verdicts{"i-1": Gone, "i-2": InUse}},

	{"each pod without a PeerPod keeps one of the newest", func(w *world) {
		w.pod("a/web", "Running")
		w.pod("b/web", "Pending")
		w.pod("c/web", "Succeeded")
		w.vm("i-1", "web", 4*old)
		w.vm("i-2", "web", 3*old)
		w.vm("i-3", "web", 2*old)
		w.vm("i-4", "web", old).State = vm.Stopped
	}, verdicts{"i-1": Unclaimed, "i-2": InUse, "i-3": InUse, "i-4": Unclaimed}},
	{"a tie or an unknown age spares it", func(w *world) {
		w.pod("a/web", "Running")
		w.vm("i-1", "web", old)
		w.vm("i-2", "web", old)
		w.vm("i-3", "web", 0).Created = time.Time{}
	}, verdicts{"i-1": Unknown, "i-2": Unknown, "i-3": Unknown}},
	{"an ordinary pod keeps no VM", func(w *world) {
		w.readyPodOfClass("a/web", 9*old, "")
		w.readyPodOfClass("b/web", 9*old, "gvisor")
		w.taggedVM("i-1", "web", old, "here")
	}, verdicts{"i-1": Dangling}},
	{"unless the VM was made as it started, since peer pods can be of any class", func(w *world) {
		w.readyPodOfClass("a/web", old-time.Minute, "")
		w.taggedVM("i-1", "web", old, "here")
	}, verdicts{"i-1": InUse}},
	{"or a PeerPod's pod has its class", func(w *world) {
		w.readyPodOfClass("a/web", 9*old, "secure")
		w.taggedVM("i-1", "web", old, "here")
		w.readyPodOfClass("a/db", old, "secure")
		w.paired("i-2", "a/db")
	}, verdicts{"i-1": Unknown, "i-2": InUse}},
	{"a pod keeps no VM that is older than itself", func(w *world) {
		aged(w.pod("a/web", "Running"), time.Hour)
		w.vm("i-1", "web", old)
	}, verdicts{"i-1": Unclaimed}},
	{"a running pod whose VM nothing shows may have any that is younger", func(w *world) {
		aged(w.pod("a/web", "Running"), 3*old)
		w.taggedVM("i-1", "web", 4*old, "here")
		w.taggedVM("i-2", "web", 2*old, "here")
		w.taggedVM("i-3", "web", old, "here")
	}, verdicts{"i-1": Dangling, "i-2": Unclaimed, "i-3": InUse}},
	{"so may a pod that is running its init containers", func(w *world) {
		w.add("v1", podStatus.Need, podMeta("a/web"),
			`{"spec":{"runtimeClassName":"kata-remote"},"status":{"phase":"Pending","initContainerStatuses":[{"containerID":"c"}]}}`)
		w.taggedVM("i-1", "web", 2*old, "here")
		w.taggedVM("i-2", "web", old, "here")
	}, verdicts{"i-1": Unclaimed, "i-2": InUse}},
	{"a pod with no sandbox is not using an old VM", func(w *world) {
		w.add("v1", podStatus.Need, podMeta("a/web"), `{"spec":{"runtimeClassName":"kata-remote"},"status":{"phase":"Pending",
			"conditions":[{"type":"PodReadyToStartContainers","status":"False","lastTransitionTime":"2029-01-01T00:00:00Z"}]}}`)
		w.taggedVM("i-1", "web", 2*old, "here")
		w.taggedVM("i-2", "web", old, "here")
	}, verdicts{"i-1": Dangling, "i-2": Unknown}},
	{"a pod has had a new sandbox, with no PeerPod", func(w *world) {
		w.readyPod("a/web", time.Hour)
		w.paired("i-1", "a/web")
		w.vm("i-2", "web", time.Hour+time.Minute)
	}, verdicts{"i-1": Unknown, "i-2": InUse}},
	{"a long name is cut", func(w *world) {
		name := strings.Repeat("web.", 15)
		w.pod("a/"+name+"0", "Running")
		w.taggedVM("i-1", name+"1", old, "here")
	}, verdicts{"i-1": InUse}},
	{"a pod with a PeerPod takes its own place among the newest", func(w *world) {
		w.pod("a/web", "Running")
		w.paired("i-2", "a/web")
		w.taggedVM("i-1", "web", 2*old, "here")
	}, verdicts{"i-1": Dangling, "i-2": InUse}},
	{"VMs that serve no pod here do not crowd it out", func(w *world) {
		w.pod("a/web", "Running")
		w.taggedVM("i-1", "web", 2*old, "here")
		w.paired("i-2", "b/web")
		w.vm("i-3", "web", old)
		w.taggedVM("i-4", "web", 90*time.Minute, "elsewhere")
	}, verdicts{"i-1": Unknown, "i-2": Dangling, "i-3": Unknown, "i-4": Foreign}},
	{"nor do those that a namesake leaked after its sandbox came up", func(w *world) {
		w.readyPod("a/web", 2*old-time.Minute)
		w.taggedVM("i-1", "web", 3*old, "here")
		w.taggedVM("i-2", "web", 2*old, "here")
		w.taggedVM("i-3", "web", old+time.Minute, "here")
		w.taggedVM("i-4", "web", old, "here")
	}, verdicts{"i-1": Dangling, "i-2": InUse, "i-3": Dangling, "i-4": Unknown}},
	{"nor does a pod with two VMs", func(w *world) {
		restart(w, time.Minute)
		w.pod("b/web", "Running")
		w.taggedVM("i-3", "web", 2*old, "here")
	}, verdicts{"i-1": InUse, "i-2": InUse, "i-3": InUse}},

	{"another cluster's tag outweighs a PeerPod", func(w *world) {
		w.taggedVM("i-1", "web", time.Minute, "elsewhere")
		w.peerPod("a/web", "i-1", old)
	}, verdicts{"i-1": Foreign}},
	{"the tag proves nothing in another subnet", func(w *world) {
		w.Adaptor.Subnets = []string{"regions/a/subnetworks/blue"}
		w.taggedVM("i-1", "web", old, "here").Subnet = "blue"
		w.taggedVM("i-2", "web", old, "here").Subnet = "red"
		w.taggedVM("i-3", "web", old, "here").Subnet = "green"
		i, _ := w.paired("i-4", "a/db")
		i.Subnet = "green"
	}, verdicts{"i-1": Dangling, "i-2": Unclaimed, "i-3": Dangling, "i-4": Dangling}},
	{"a tag cannot be compared", func(w *world) { w.Here.Cluster.UID = ""; w.taggedVM("i-1", "web", old, "here") }, verdicts{"i-1": Unknown}},
	{"young", func(w *world) {
		w.taggedVM("i-1", "web", 29*time.Minute, "here")
		w.taggedVM("i-2", "web", 30*time.Minute, "here")
		w.taggedVM("i-3", "web", -time.Hour, "here")
	}, verdicts{"i-1": Young, "i-2": Dangling, "i-3": Young}},
	{"of unknown age, it is as old as its PeerPod", func(w *world) {
		i, _ := w.paired("i-1", "a/web")
		i.Created, i.Dismantled = time.Time{}, true
		w.vm("i-2", "db", 0).Created = time.Time{}
		w.peerPod("a/db", "i-2", time.Minute)
	}, verdicts{"i-1": Dangling, "i-2": Young}},
	{"its pod is gone, replaced or finished", func(w *world) {
		w.paired("i-1", "a/gone")
		w.paired("i-2", "a/web")
		w.pod("a/web#2", "Running")
		w.paired("i-3", "a/job")
		w.pod("a/job", "Failed")
	}, verdicts{"i-1": Dangling, "i-2": Dangling, "i-3": Dangling}},
	{"the adaptor's tags tie nothing", func(w *world) { w.vm("i-1", "web", old).Tags["team"] = "here" }, verdicts{"i-1": Unclaimed}},

	{"not found", func(w *world) {
		w.peerPod("a/web", "i-1", old)
		w.peerPod("a/web", "vm-2", old)
		w.peerPod("a/db", "i-3", old)
		w.pod("a/db", "Running")
	}, verdicts{"i-1": Gone, "vm-2": Unknown, "i-3": Unknown}},
	{"not found in the wrong place, or seen terminated there", func(w *world) {
		w.Doubt = "the region is another"
		w.peerPod("a/web", "i-1", old)
		i, _ := w.paired("i-2", "a/db")
		i.State = vm.Gone
	}, verdicts{"i-1": Unknown, "i-2": Gone}},
	{"not found, with settings as they were installed", func(w *world) { notFound(w, 9*old, 9*old, time.Minute) }, verdicts{"i-1": Gone}},
	{"not found, and the region has changed since", func(w *world) { notFound(w, 9*old, time.Hour, time.Minute) }, verdicts{"i-1": Unknown}},
	{"not found, and the adaptor restarted in between", func(w *world) { notFound(w, 9*old, 3*old, 2*old) }, verdicts{"i-1": Gone}},
	{"not found, and the adaptor has not restarted", func(w *world) { notFound(w, 9*old, 3*old, 9*old) }, verdicts{"i-1": Unknown}},
	{"not found, and the adaptor restarted only later", func(w *world) { notFound(w, 9*old, 3*old, time.Hour) }, verdicts{"i-1": Unknown}},
	{"not found, and the ConfigMap was replaced under the adaptor", func(w *world) {
		notFound(w, 9*old, 3*old, time.Hour)
		w.Adaptor.Place[0].Edited = false
	}, verdicts{"i-1": Unknown}},
	{"not found, and nothing dates the region", func(w *world) {
		notFound(w, 9*old, 9*old, 9*old)
		w.Adaptor.Place[0].Written = time.Time{}
	}, verdicts{"i-1": Unknown}},
	{"not found, and the DaemonSet cannot be read", func(w *world) {
		notFound(w, 9*old, 9*old, 9*old)
		w.Adaptor.DaemonSets, w.Adaptor.DaemonSetsUnread = nil, true
	}, verdicts{"i-1": Unknown}},
	{"its ID is of another place", func(w *world) {
		w.IDPrefix = "i-here"
		w.peerPod("a/web", "i-here1", old)
		w.peerPod("a/web", "i-there1", old)
	}, verdicts{"i-here1": Gone, "i-there1": Unknown}},
	{"not listed", func(w *world) { w.Listed = false; w.peerPod("a/web", "i-1", old) }, verdicts{"i-1": Unknown}},
	{"side resources", func(w *world) {
		w.VMs = []vm.Instance{{ID: "i-1", State: vm.Gone, Resources: leftover}, {ID: "i-2", State: vm.Gone, Resources: leftover}}
		w.peerPod("a/web", "i-1", time.Minute)
		w.pod("a/db", "Pending")
		i := w.taggedVM("i-3", "db", 0, "here")
		i.State, i.Created, i.Resources = vm.Gone, time.Time{}, leftover
	}, verdicts{"i-1": Gone, "i-2": Unclaimed, "i-3": Unclaimed}},

	{"a number and the name fit", func(w *world) { w.vm("i-1", "web", old).Alias = "7"; w.peerPod("a/web", "7", old) }, verdicts{"i-1": Dangling}},
	{"a number has passed to another pod's VM", func(w *world) { w.vm("i-1", "db", old).Alias = "7"; w.peerPod("a/web", "7", old) }, verdicts{"i-1": Unknown}},
	{"a number has passed to a later VM of that name", func(w *world) {
		w.vm("i-1", "web", time.Hour).Alias = "7"
		w.peerPod("a/web", "7", old)
	}, verdicts{"i-1": Unknown}},
	{"a number has passed to a VM with a PeerPod", func(w *world) {
		i, _ := w.paired("i-1", "a/db")
		i.Alias = "7"
		w.pod("a/db", "Running")
		w.peerPod("a/web", "7", old)
	}, verdicts{"i-1": InUse, "7": Gone}},
	{"a stopped VM has lost its number", func(w *world) {
		w.vm("i-1", "web", old).State = vm.Stopped
		w.peerPod("a/web", "7", old)
	}, verdicts{"i-1": Unclaimed, "7": Unknown}},

	{"another cluster", func(w *world) {
		other := w.other()
		w.paired("i-1", "a/copied")
		other.pod("a/copied#2", "Running")
		other.peerPod("a/copied#2", "i-1", old)
		w.vm("i-2", "bare", old)
		other.pod("a/bare", "Running")
		w.vm("i-3", "leaked", old)
		other.peerPod("a/leaked", "i-3", old)
		other.peerPod("a/theirs", "i-9", old)
		w.paired("i-4", "a/ours")
	}, verdicts{"i-1": InUse, "i-2": InUse, "i-3": Foreign, "i-4": Dangling}},
	{"another cluster cannot be read", func(w *world) {
		w.Others = append(w.Others, inventory.New(now))
		w.paired("i-1", "a/web")
		w.pod("a/web", "Running")
		w.paired("i-2", "a/db")
		w.vm("i-3", "bare", old)
		w.peerPod("a/gone", "i-4", old)
	}, verdicts{"i-1": InUse, "i-2": Unknown, "i-3": Unknown, "i-4": Unknown}},
}

// notFound has an old PeerPod whose VM is not listed. The ages are of the adaptor's installation, its region and its pod.
func notFound(w *world, installed, written, started time.Duration) {
	w.peerPod("a/web", "i-1", old)
	w.Adaptor = Adaptor{
		Namespace: "coco", DaemonSets: []*inventory.Object{aged(&inventory.Object{UID: "caa"}, installed)},
		Place: []PlaceSetting{{Key: "AWS_REGION", Written: now.Add(-written), Edited: written != installed}},
	}
	aged(w.pod("coco/caa-1", "Running"), started).Owners = []metav1.OwnerReference{{UID: "caa"}}
}

// restart gives a running pod an old VM, and a second one of that age.
func restart(w *world, age time.Duration) *vm.Instance {
	w.pod("a/web", "Running")
	w.paired("i-1", "a/web")
	w.peerPod("a/web", "i-2", age)
	return w.vm("i-2", "web", age)
}

func TestDecisionTable(t *testing.T) {
	for _, c := range table {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld()
			c.build(w)
			if diff := cmp.Diff(c.want, verdictsOf(w)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

// TestNoVMInUseIsTornDown plays out histories of this cluster and of one that we cannot
// see, and so knows which VM each pod is really using.
func TestNoVMInUseIsTornDown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		tagging := rapid.Bool().Draw(t, "tagging")
		type running struct {
			pod, vm string
			age     time.Duration
		}
		here, elsewhere := map[string]running{}, map[string]running{}
		steps := rapid.IntRange(1, 25).Draw(t, "steps")
		for step := range steps {
			age, id := time.Duration(steps-step)*7*time.Minute, fmt.Sprint("i-", step)
			name := rapid.SampledFrom([]string{"web", "web-0", "db"}).Draw(t, "name")
			path := rapid.SampledFrom([]string{"a/", "b/"}).Draw(t, "namespace") + name
			switch event := rapid.SampledFrom([]string{"start", "start", "delete", "elsewhere"}).Draw(t, "event"); event {
			case "delete":
				delete(here, path)
			case "elsewhere":
				w.vm(id, name, age)
				elsewhere[path] = running{vm: id}
			default:
				pod := here[path].pod
				if pod == "" {
					pod = fmt.Sprint(path, "#", step)
				}
				here[path] = running{pod, id, age}
				instance := w.vm(id, name, age)
				if tagging {
					instance.Tags[vm.ClusterTag] = "here"
				}
				if rapid.IntRange(0, 2).Draw(t, "PeerPod written") > 0 {
					w.peerPod(pod, id, age)
				}
			}
		}
		for _, r := range here {
			w.readyPod(r.pod, r.age-time.Minute)
		}
		got := verdictsOf(w)
		for _, pods := range []map[string]running{here, elsewhere} {
			for path, r := range pods {
				if got[r.vm] == Dangling {
					t.Fatalf("%s is using %s, which is judged dangling", path, r.vm)
				}
			}
		}
	})
}
