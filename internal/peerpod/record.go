package peerpod

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// flaw says how a PeerPod contradicts itself or its VM, if it does.
func (j *joined) flaw(r *record) string {
	peerPod, m := r.String()+j.where(r.cluster), r.machine
	switch {
	case r.owner.UID == "":
		return peerPod + " is not owned by one Pod"
	case m == nil:
		return ""
	case r.provider != j.Provider:
		return fmt.Sprintf("%s names it, but for the provider %q", peerPod, r.provider)
	case m.State == vm.Gone && m.Name == "": // only side resources, which carry its ID
		return ""
	case m.stem != j.Naming.Stem(r.owner.Name):
		return fmt.Sprintf("%s names it, but it is not named after that PeerPod's pod, %s", peerPod, r.owner.Name)
	case r.id == m.Alias && !j.aliasFits(r, m):
		return peerPod + " names it by a number that is reused, and is older than the VM"
	}
	return ""
}

const (
	// quickestCopy is the least time in which a VM can be made, recorded, and its PeerPod copied.
	quickestCopy = time.Minute
	// collectorDelay is more than the garbage collector takes to delete a new object whose owner is absent.
	collectorDelay = 10 * time.Second
)

// signOfCopy says what shows that the adaptor did not write this PeerPod here, if anything does. The
// adaptor makes a VM for an existing pod, then gets that pod by name, and writes the PeerPod at once.
func (j *joined) signOfCopy(r *record) string {
	pod := r.pod()
	switch {
	case r.Labels.Has(restoreLabel):
		return "came from a restore"
	case r.exported:
		return "was applied from another PeerPod's manifest"
	case pod != nil && pod.UID != r.owner.UID && pod.Created != 0 && pod.Created < r.Created:
		return "is owned by a pod that did not exist here when it was written"
	case r.machine == nil || r.machine.Created.IsZero():
		return ""
	}
	switch delay := createdAt(r.Object).Sub(r.machine.Created); {
	case delay > j.PeerPodDelay:
		return "is " + duration.HumanDuration(delay) + " younger than the VM"
	case delay <= quickestCopy:
		return ""
	case r.Terminating() && r.Deleted.Sub(createdAt(r.Object)) <= collectorDelay:
		return "was deleted as soon as it was written, as one is whose pod was never here"
	case pod != nil && pod.UID == r.owner.UID && createdAt(pod).Sub(r.machine.Created) > quickestCopy:
		return "is owned by a pod that is younger than the VM"
	}
	return ""
}

func (j *joined) copyReason(r *record) string {
	return r.String() + j.where(r.cluster) + " " + r.signOfCopy + ", so it is a copy, and may name another cluster's VM"
}

// trusted reports whether the PeerPod proves that its cluster made the VM.
func (r *record) trusted() bool { return r.flaw == "" && r.signOfCopy == "" }

// pod is the pod that now has the owner's name, or nil.
func (r *record) pod() *inventory.Object {
	return r.cluster.Get(inventory.OwnerRef(r.owner, r.Namespace).Key())
}

// needed reports whether the PeerPod's pod needs its VM, and gives the evidence either way.
func (j *joined) needed(r *record) (bool, string) {
	name := inventory.OwnerRef(r.owner, r.Namespace).String() + j.where(r.cluster)
	switch pod := r.pod(); {
	case pod == nil:
		return false, name + " is gone"
	case pod.UID != r.owner.UID:
		return false, name + " was replaced by another of that name"
	case finished(pod):
		return false, name + " has finished"
	}
	if newer := j.successor(r); newer != nil {
		return false, name + " has moved on to " + newer.ID
	}
	return true, name + " has not finished"
}

// successor is the settled VM of a newer PeerPod of the same pod, which a restart of the adaptor leaves.
func (j *joined) successor(r *record) *machine {
	for _, other := range j.recordsOfPod[r.podKey()] {
		m := other.machine
		if other.Created > r.Created && m != nil && m != r.machine && m.State == vm.Running && other.trusted() && !j.young(m) {
			return m
		}
	}
	return nil
}

// young takes a VM of unknown age to be no older than its oldest PeerPod.
func (j *joined) young(m *machine) bool {
	since := m.Created
	if since.IsZero() && m.State != vm.Gone {
		for _, r := range m.records {
			if since.IsZero() || createdAt(r.Object).Before(since) {
				since = createdAt(r.Object)
			}
		}
	}
	return j.MinAge > 0 && !since.IsZero() && j.Now.Sub(since) < j.MinAge
}
