package peerpod

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// decision is a verdict and its evidence.
type decision struct {
	verdict Verdict
	reason  string
	// user is the pod that has the VM in use. guess is set, to the evidence, if no PeerPod says so.
	user  podKey
	guess string
	// mayBeElsewhere is as in Judgement.
	mayBeElsewhere bool
}

func decide(verdict Verdict, reason string) decision {
	return decision{verdict: verdict, reason: reason}
}

func unknown(reason string) decision { return decide(Unknown, reason) }

// Judge gives a verdict on every pod VM, and on every PeerPod whose VM is not listed.
func Judge(s Survey) []Judgement {
	j := join(s)
	decisions := map[*machine]decision{}
	for _, m := range j.machines {
		if j.concernsUs(m) {
			decisions[m] = j.judge(m)
		}
	}
	j.doubtSurplus(decisions)
	var all []Judgement
	for m, d := range decisions {
		all = append(all, j.judgement(m.Instance, s.Provider, d, j.ours(m)))
	}
	for _, r := range j.unmatched {
		all = append(all, j.judgement(vm.Instance{ID: r.id}, r.provider, j.judgeUnlisted(r), []*record{r}))
	}
	slices.SortStableFunc(all, func(a, b Judgement) int {
		return cmp.Or(
			cmp.Compare(slices.Index(Verdicts, a.Verdict), slices.Index(Verdicts, b.Verdict)),
			cmp.Compare(a.stem, b.stem), cmp.Compare(a.looks, b.looks), a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID),
		)
	})
	j.addBatches(all)
	return all
}

// concernsUs leaves out the nodes and other machines that live beside pod VMs, and VMs of which nothing is left.
func (j *joined) concernsUs(m *machine) bool {
	nameless := m.State == vm.Gone && m.Name == ""
	return len(j.ours(m)) > 0 || m.Exists() && (strings.HasPrefix(m.Name, vm.Prefix) || nameless)
}

func (j *joined) judgement(instance vm.Instance, provider string, d decision, records []*record) Judgement {
	result := Judgement{
		Instance: instance, Provider: provider, Verdict: d.verdict, Reason: d.reason, MayBeElsewhere: d.mayBeElsewhere, stem: vm.StemOf(instance.Name),
		unseen: d.verdict == Unknown && (!j.Listed || len(j.unreadable) > 0), abandoned: len(records) > 0 && j.hereIsComplete(),
	}
	if d.verdict == Unclaimed && instance.State != vm.Gone {
		result.looks = j.usual.describe(instance)
	}
	for _, r := range records {
		needed, _ := j.needed(r)
		result.abandoned = result.abandoned && !needed && r.trusted()
		result.PeerPods, result.stem = append(result.PeerPods, r.Object), cmp.Or(result.stem, j.Naming.Stem(r.owner.Name))
	}
	return result
}

func (j *joined) hereIsComplete() bool { return !slices.Contains(j.unreadable, j.Here) }

func (j *joined) unreadableReason() string {
	if !j.hereIsComplete() {
		return "not every Pod and PeerPod could be read"
	}
	return "context " + contextOf(j.unreadable[0]) + " could not be read, and may be using it"
}

// judge is the decision table: the first row that fits decides.
func (j *joined) judge(m *machine) decision {
	if !j.hereIsComplete() {
		return unknown(j.unreadableReason())
	}
	for _, r := range m.records {
		if r.flaw != "" {
			return unknown(r.flaw)
		}
	}
	for _, r := range m.records {
		needed, evidence := j.needed(r)
		switch {
		case !needed || slices.Contains(j.unreadable, r.cluster):
		case m.State == vm.Gone:
			return unknown("the VM is gone, but " + evidence)
		case sandboxReady(r.pod()).Sub(createdAt(r.Object)) > longestBoot:
			return unknown(evidence + ", but its sandbox came up long after its PeerPod named this VM, which has probably leaked")
		default:
			return decision{verdict: InUse, reason: evidence + ", and its PeerPod names this VM", user: r.podKey()}
		}
	}
	if len(m.records) == 0 && !j.taggedForeign(m) {
		if pod, fits := j.fittingPod(m); fits {
			evidence := "it has no PeerPod, and its name and age fit " + pod.String() + j.where(pod.cluster)
			if j.fitsNoSandbox(m) && !j.young(m) {
				return unknown(evidence + "; but no sandbox of such a pod came up with it, so it has probably leaked")
			}
			return decision{verdict: InUse, reason: evidence, user: pod.key(), guess: evidence}
		}
	}
	if len(j.unreadable) > 0 {
		return unknown(j.unreadableReason())
	}
	return j.judgeUnused(m)
}

// judgeUnused is the rest of the table, for a VM that no pod is known to use.
func (j *joined) judgeUnused(m *machine) decision {
	tag, trusted, ours := m.Tags[vm.ClusterTag], trustedOf(m.records), trustedOf(j.ours(m))
	switch {
	case tag != "" && uidOf(j.Here) == "":
		return unknown("it carries a " + vm.ClusterTag + ", and this cluster's own UID could not be read")
	case j.taggedForeign(m):
		return decide(Foreign, "its "+vm.ClusterTag+" is "+tag+", which is another cluster's")
	case len(ours) == 0 && len(trusted) > 0:
		return decide(Foreign, trusted[0].String()+j.where(trusted[0].cluster)+" names it")
	case len(ours) == 0 && len(m.records) > 0:
		return unknown(j.copyReason(m.records[0]))
	case m.Exists() && j.young(m):
		return decide(Young, "it may be younger than --min-age ("+duration.HumanDuration(j.MinAge)+"), so its pod may still be starting")
	case len(ours) > 0:
		return j.judgeRecorded(m, ours[0])
	case tag != "":
		return j.judgeTagged(m)
	case m.State == vm.Gone:
		return decide(Unclaimed, "these are side resources whose VM is gone, and nothing ties them to this cluster")
	default:
		return decide(Unclaimed, "no PeerPod or tag ties it to this cluster; another may be using it")
	}
}

// judgeRecorded is for an unused VM that a PeerPod of this cluster names.
func (j *joined) judgeRecorded(m *machine, r *record) decision {
	_, evidence := j.needed(r)
	switch {
	case m.State == vm.Gone:
		return decide(Gone, evidence+", and the VM no longer exists")
	case m.Created.IsZero() && !m.Dismantled && !j.taggedOurs(m):
		return unknown(evidence + ", but the VM's age is unknown, so " + r.String() + " may be a copy")
	default:
		return decide(Dangling, evidence+", and its PeerPod names this VM")
	}
}

// judgeTagged is for an unused VM that only this cluster's tag ties to it.
func (j *joined) judgeTagged(m *machine) decision {
	const tagged = "it carries this cluster's " + vm.ClusterTag
	if pods := j.peerPodsOfStem(m.stem); m.Created.IsZero() && len(pods) > 0 {
		return decide(Unclaimed, tagged+", but its age is unknown, so it may be in the making for "+pods[0].String())
	}
	if pod, found := j.unaccountedPod(m); found {
		return decide(Unclaimed, tagged+", but nothing shows which VM "+pod.String()+j.where(pod.cluster)+" runs in")
	}
	if j.usual.subnets.excludes(m.Subnet) {
		return decide(Unclaimed, tagged+", but is in another subnet; a cluster whose configuration was copied from this one may be using it")
	}
	return decide(Dangling, tagged+", and no pod uses it")
}
