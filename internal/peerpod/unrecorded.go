package peerpod

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// longestBoot is more than the time from a PeerPod's creation to its pod's sandbox being ready.
const longestBoot = 10 * time.Minute

// fittingPod finds an unfinished pod that may be using a VM that has no PeerPod. Each peer pod
// of that name is granted one of the newest running VMs; a tie or an unknown age spares the VM.
func (j *joined) fittingPod(m *machine) (pod, bool) {
	pods := j.podsOfStem[m.stem]
	if m.State != vm.Running && m.State != vm.Starting {
		return pod{}, false
	}
	if at := slices.IndexFunc(pods, func(p pod) bool { return j.startedWith(p, m) }); at >= 0 {
		return pods[at], true
	}
	pods = j.peerPodsOfStem(m.stem)
	at := slices.IndexFunc(pods, func(p pod) bool { return p.predates(m) })
	if at < 0 {
		return pod{}, false
	}
	newer := 0
	for _, created := range j.rivals(rivalry{m.stem, j.taggedOurs(m)}) {
		if created.After(m.Created) {
			newer++
		}
	}
	return pods[at], m.Created.IsZero() || newer < len(pods)
}

// peerPodsOfStem are the unfinished pods of that name that may run in a VM.
func (j *joined) peerPodsOfStem(stem string) []pod {
	return slices.DeleteFunc(slices.Clone(j.podsOfStem[stem]), func(p pod) bool { return p.ordinary })
}

// predates reports whether the pod can have existed when the VM was made.
func (p pod) predates(m *machine) bool {
	return m.Created.IsZero() || !createdAt(p.Object).After(m.Created.Add(clockSkew))
}

// startedWith reports whether the VM was made just before the pod's sandbox came up, with no later
// one on record. Without this, VMs leaked since by a namesake in another namespace would crowd it out.
func (j *joined) startedWith(p pod, m *machine) bool {
	justBefore := func(t time.Time) bool {
		return t.After(p.sandboxReady.Add(-j.PeerPodDelay-longestBoot)) && t.Before(p.sandboxReady.Add(clockSkew))
	}
	return !p.sandboxReady.IsZero() && justBefore(m.Created) && p.predates(m) &&
		!slices.ContainsFunc(j.recordsOfPod[p.key()], func(r *record) bool { return justBefore(createdAt(r.Object)) && r.supersedes(m) })
}

// fitsNoSandbox reports whether every pod that could have the VM is known to have no sandbox, or one from another time.
func (j *joined) fitsNoSandbox(m *machine) bool {
	return !m.Created.IsZero() && !slices.ContainsFunc(j.podsOfStem[m.stem], func(p pod) bool {
		untold := p.sandboxReady.IsZero() && !sandboxDown(p.Object)
		return j.startedWith(p, m) || untold && !p.ordinary && p.predates(m)
	})
}

// supersedes reports whether the PeerPod shows its pod to have a running VM that is no older than this one.
func (r *record) supersedes(m *machine) bool {
	return r.trusted() && r.machine != nil && r.machine.State == vm.Running && !r.machine.Created.Before(m.Created)
}

// unaccountedPod finds a running pod of whose VM neither a PeerPod nor its status tells, so that it may be this one.
func (j *joined) unaccountedPod(m *machine) (pod, bool) {
	for _, p := range j.peerPodsOfStem(m.stem) {
		recorded := slices.ContainsFunc(j.recordsOfPod[p.key()], func(r *record) bool { return r.supersedes(m) })
		if m.State == vm.Running && hasContainers(p.Object) && p.sandboxReady.IsZero() && p.predates(m) && !recorded {
			return p, true
		}
	}
	return pod{}, false
}

// rivalry names the VMs that could be a pod's, in place of one that has no PeerPod.
type rivalry struct {
	stem string
	// tiedOnly leaves out VMs that may be another cluster's.
	tiedOnly bool
}

// rivals returns when each was created. A VM that is known not to serve one of the pods
// is no rival, and no pod counts twice: either could crowd out a VM in use.
func (j *joined) rivals(among rivalry) []time.Time {
	if created, known := j.rivalsOf[among]; known {
		return created
	}
	var created []time.Time
	served := map[podKey]bool{}
	for _, m := range j.machinesOfStem[among.stem] {
		rival := len(m.records) == 0 && (j.taggedOurs(m) || !among.tiedOnly && m.Tags[vm.ClusterTag] == "")
		for _, r := range m.records {
			if needed, _ := j.needed(r); needed && r.trusted() && !served[r.podKey()] && m.State == vm.Running {
				rival, served[r.podKey()] = true, true
			}
		}
		if rival && m.State == vm.Running {
			created = append(created, m.Created)
		}
	}
	j.rivalsOf[among] = created
	return created
}

// doubtSurplus makes unknown the VMs that were only guessed to be in use, where more are in use
// than there are pods of their name. One of those has leaked or is another cluster's, and would pass unseen.
func (j *joined) doubtSurplus(decisions map[*machine]decision) {
	for stem, machines := range j.machinesOfStem {
		pods := map[podKey]bool{}
		for _, p := range j.peerPodsOfStem(stem) {
			pods[p.key()] = true
		}
		inUse := slices.DeleteFunc(slices.Clone(machines), func(m *machine) bool { return decisions[m].verdict != InUse || j.young(m) })
		for _, m := range inUse {
			pods[decisions[m].user] = true
		}
		for _, m := range inUse {
			if d := decisions[m]; d.guess != "" && len(inUse) > len(pods) {
				decisions[m] = unknown(fmt.Sprintf("%s; but %d VMs fit %s of that name, and a pod uses only one",
					d.guess, len(inUse), text.Count(len(pods), "pod")))
			}
		}
	}
}
