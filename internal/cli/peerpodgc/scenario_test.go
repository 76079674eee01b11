package peerpodgc

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

func TestEndToEnd(t *testing.T) {
	f := onAWS(t)
	f.cluster.StartCollector(t)
	f.endToEnd(traits{})
}

func TestKilledAtAnyStep(t *testing.T) {
	onAWS(t).killedAtAnyStep(func(id string) string { return id })
}

// traits are how a provider or its back end differs from the usual.
type traits struct {
	noTags         bool
	idSaysWhere    bool
	experimental   bool
	noDeleteWithVM bool // a data disk cannot be set to be deleted with its VM
	noBackdating   bool // every VM is new, whatever is asked for
}

// endToEnd has a VM of every verdict, and is the same for every provider.
func (f *fixture) endToEnd(can traits) {
	inUse, bare, unclaimed := f.vm("live", old, nil), f.vm("bare", old, nil), f.vm("stray", old, nil)
	node := f.backend.Create(cloudtest.VM{Name: "worker-1", Created: time.Now().Add(-old)})
	livePeerPod := f.peerPod(f.pod("live", corev1.PodRunning), inUse)
	f.pod("bare", corev1.PodPending)
	leaked, stuck := f.leak("leaked")
	done := f.vm("job", old, nil)
	donePeerPod := f.peerPod(f.pod("job", corev1.PodSucceeded), done)
	absent := f.backend.UnusedID()
	absentPeerPod := f.orphan("absent", absent)

	keptDisk := f.backend.AttachDisk(leaked, cloudtest.DataDisk{Name: "pvc-kept", GiB: 200})

	f.doubtsAbsenceUnderNewerSettings(absent, can)

	want := verdicts{
		inUse: peerpod.InUse, bare: peerpod.InUse, unclaimed: peerpod.Unclaimed,
		leaked: peerpod.Dangling, done: peerpod.Dangling, absent: peerpod.Gone,
	}
	doomed, kept := []string{leaked, done}, []string{inUse, bare, node}
	if !can.noTags {
		tagged, foreign := f.vm("tagged", old, f.clusterTag()), f.vm("theirs", old, map[string]string{vm.ClusterTag: "another"})
		want[tagged], want[foreign] = peerpod.Dangling, peerpod.Foreign
		doomed, kept = append(doomed, tagged), append(kept, foreign)
	}
	minAge := "--min-age=30m"
	if can.noBackdating {
		minAge = "--min-age=0"
		untouched := f.keep(append(doomed, unclaimed)...)
		f.gc(cli.ExitClean, "--yes")
		untouched()
		f.wantHeld(stuck, donePeerPod)
		delete(want, absent)
	} else {
		young := f.vm("young", time.Minute, nil)
		defer f.wantHeld(f.orphan("young", young))
		want[young], kept = peerpod.Young, append(kept, young)

		// Another cluster's VM, whose PeerPod has just been copied here.
		copied, pod := f.vm("copied", 2*day, nil), f.pod("copied", corev1.PodFailed)
		defer f.wantHeld(f.newPeerPod(pod, copied))
		want[copied], kept = peerpod.Unknown, append(kept, copied)
	}

	untouched, spared, unclaimedSpared := f.keep(doomed...), f.keep(kept...), f.keep(unclaimed)
	f.wantVerdicts(f.report(cli.ExitFindings, "--check", minAge), want)
	for _, mode := range []string{"--dry-run=none", "--dry-run=client", "--dry-run=server"} {
		result := f.gc(cli.ExitFindings, mode, minAge)
		f.wantSaid(result.Stderr, "cannot be undone", "This acts on")
		f.wantSaid(result.Stdout, "this also deletes boot disk", "This keeps data disk "+keptDisk)
		if strings.Contains(result.Stderr, "is experimental") != can.experimental {
			f.Errorf("experimental is %t, but the plan says:\n%s", can.experimental, result.Stderr)
		}
	}
	untouched()
	f.wantHeld(stuck, donePeerPod)

	f.gc(cli.ExitClean, "--yes", minAge)
	f.wantGone(doomed...)
	f.cluster.AwaitGone(f, stuck, donePeerPod, absentPeerPod)
	unclaimedSpared()
	if again := f.report(cli.ExitClean, "--yes", minAge); len(again.Changes) > 0 {
		f.Errorf("a second run planned %+v", again.Changes)
	}

	f.gc(cli.ExitFindings, "--yes", "--instance", unclaimed, minAge)
	unclaimedSpared()
	f.gc(cli.ExitClean, "--yes", "--instance", unclaimed, "--allow-unclaimed", minAge)
	f.wantGone(unclaimed)
	spared()
	f.wantHeld(livePeerPod)
	if !f.backend.HasDisk(keptDisk) {
		f.Errorf("%s was destroyed", keptDisk)
	}
	if !can.noDeleteWithVM {
		f.sparesDataDisk(minAge)
	}
}

// doubtsAbsenceUnderNewerSettings has the adaptor's ConfigMap written after the PeerPod of an absent VM.
func (f *fixture) doubtsAbsenceUnderNewerSettings(absent string, can traits) {
	configMap := f.backdate(f.cluster.Get(f, "v1", "ConfigMap", adaptorNamespace, peerpod.ConfigMapName), time.Minute)
	defer f.backdate(configMap, installAge)
	code, want := cli.ExitIncomplete, peerpod.Unknown
	if can.idSaysWhere {
		code, want = cli.ExitFindings, peerpod.Gone
	}
	f.wantVerdicts(f.report(code, "--check", "--pod", "absent"), verdicts{absent: want})
}

func (f *fixture) sparesDataDisk(minAge string) {
	id, peerPod := f.leak("stateful")
	disk := f.backend.AttachDisk(id, cloudtest.DataDisk{Name: "pvc-doomed", GiB: 500, DeletedWithVM: true})
	spared := f.keep(id)
	f.wantSaid(f.gc(cli.ExitFindings, "--yes", "--fail-on=never", minAge).Stdout, "Left alone", "the data disk "+disk, "would be deleted with the VM")
	spared()
	f.wantHeld(peerPod)
	if !f.backend.HasDisk(disk) {
		f.Errorf("%s was destroyed", disk)
	}
}

// killedAtAnyStep kills the real binary at each write in turn, to the cloud or to the cluster.
// recorded gives the ID that the PeerPod holds.
func (f *fixture) killedAtAnyStep(recorded func(id string) string) {
	proxy := faultproxy.Start(f, f.cluster.Access)
	shell := isolated(proxy.Shell(f))
	for step := int32(1); ; step++ {
		id := f.vm("web", old, nil)
		peerPod := f.orphan("web", recorded(id))

		var requests atomic.Int32
		var process atomic.Pointer[os.Process]
		count := func() {
			if requests.Add(1) == step {
				for process.Load() == nil {
					time.Sleep(time.Millisecond)
				}
				_ = process.Load().Kill()
			}
		}
		f.faults.Set(func(op cloudtest.Op, _ int) cloudtest.Fault {
			if op == cloudtest.Write {
				count()
			}
			return cloudtest.None
		})
		proxy.Inject(func(r faultproxy.Request) faultproxy.Fault {
			if r.Method != http.MethodGet {
				count()
			}
			return nil
		})
		cmd := shell.Command(f, "kubectl-peerpod_gc", f.aimed("--yes", "--min-age=0")...)
		f.must(cmd.Start())
		process.Store(cmd.Process)
		err := cmd.Wait()
		f.faults.Set(nil)

		if requests.Load() < step {
			f.must(err)
			if step < 5 {
				f.Errorf("only %d writes were seen", step-1)
			}
			return
		}
		if len(f.backend.Left(id)) > 0 {
			f.wantHeld(peerPod)
		}
		f.gc(cli.ExitClean, "--yes", "--min-age=0")
		f.wantGone(id)
		f.cluster.AwaitGone(f, peerPod)
	}
}
