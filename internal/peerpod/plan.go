package peerpod

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Selection is the user's word on unclaimed VMs.
type Selection struct {
	// IDs are canonical.
	IDs map[string]bool
	// Tags must all match.
	Tags map[string]string
	// AllowUnclaimed answers the question that picking any VM raises.
	AllowUnclaimed bool
}

// Ground is why a VM may be torn down. Its text is shown with the change.
type Ground string

// The grounds.
const (
	NoGround Ground = ""
	Tied     Ground = "it is this cluster's, and no pod uses it"
	Named    Ground = "unclaimed, and named by its ID"
	Tagged   Ground = "unclaimed, and matched by --tag"
)

// Ground says why the VM, or what is left of it, may be torn down.
func (s Selection) Ground(j Judgement) Ground {
	switch {
	case !j.Listed() || !j.Exists():
		return NoGround
	case j.Verdict == Dangling || j.Verdict == Gone:
		return Tied
	case j.Verdict == Unclaimed && s.IDs[j.ID]:
		return Named
	case j.Verdict == Unclaimed && s.matches(j) && !j.Created.IsZero():
		return Tagged
	default:
		return NoGround
	}
}

func (s Selection) matches(j Judgement) bool {
	for key, want := range s.Tags {
		if value, tagged := j.Tags[key]; !tagged || value != want {
			return false
		}
	}
	return len(s.Tags) > 0
}

// Actor is the part of a plan that talks to the cloud.
type Actor interface {
	// TearDown returns the teardown of a VM, which first checks that the ground still holds.
	TearDown(Judgement, Ground) plan.External
	// ConfirmGone asks after a VM that was not listed.
	ConfirmGone(context.Context, Judgement) error
}

// Plan tears down each VM for which there is a ground, and only then releases its PeerPods.
// The judgements of those VMs must have their disks.
func Plan(judgements []Judgement, s Selection, actor Actor) *plan.Plan {
	p := &plan.Plan{}
	var picked []Judgement
	unproved := 0
	for _, j := range judgements {
		switch ground, refusal := s.Ground(j), j.refusal(); {
		case ground != NoGround && refusal != "":
			check := map[bool]string{true: CheckDangling, false: CheckUnclaimed}[ground == Tied]
			p.LeftAlone = append(p.LeftAlone, plan.LeftAlone{Object: j.Ref(), Check: check, Reason: refusal})
		case ground != NoGround:
			teardown := p.TearDown(j.Ref(), actor.TearDown(j, ground), string(ground))
			nameParts(teardown, j)
			for _, change := range release(p, j, "once its VM is confirmed gone") {
				change.After(teardown)
			}
			if ground != Tied {
				picked = append(picked, j)
			}
		case j.Verdict == Gone, j.MayBeElsewhere && s.IDs[j.ID]:
			reason := "once its VM is confirmed gone"
			if j.MayBeElsewhere {
				reason, unproved = "its VM was named by its ID, and is not found here", unproved+1
			}
			for _, change := range release(p, j, reason) {
				change.Precondition = func(ctx context.Context) error { return actor.ConfirmGone(ctx, j) }
			}
		case s.IDs[j.ID]:
			p.Leave(j.Ref(), "It was named, but its verdict is "+string(j.Verdict)+": "+j.Reason+".")
		case j.Verdict == Unclaimed && s.matches(j):
			p.Leave(j.Ref(), "It matches --tag, but its age is unknown. Name it with --instance.")
		}
	}
	for _, batch := range Batches(picked) {
		p.Warn("Unclaimed: " + batch.String())
	}
	var dangers []string
	if len(picked) > 0 {
		dangers = append(dangers, "This tears down "+text.Count(len(picked), "VM")+" that nothing proves to be this cluster's. Another cluster's live VMs look the same from here.")
	}
	if unproved > 0 {
		dangers = append(dangers, "This deletes the only record of "+text.Count(unproved, "VM")+" that may still be running elsewhere.")
	}
	if len(dangers) > 0 {
		p.Consents = append(p.Consents, plan.Consent{Danger: strings.Join(dangers, " "), Flag: "--allow-unclaimed", Given: s.AllowUnclaimed})
	}
	return p
}

// refusal is a sentence that says why the VM's disks forbid its teardown, or empty.
func (j Judgement) refusal() string {
	if j.DisksErr != nil {
		return "Its disks could not be read, so a data disk may be among them: " + j.DisksErr.Error() + "."
	}
	if err := vm.SpareDataDisks(j.Disks); err != nil {
		return "It is " + string(j.Verdict) + ", but " + err.Error() + "."
	}
	return ""
}

// nameParts adds to a teardown all that goes with the VM, and the disks that stay.
func nameParts(teardown *plan.Change, j Judgement) {
	var going, staying []string
	for _, disk := range j.Disks {
		if disk.DeletedWithVM {
			going = append(going, disk.String())
		} else {
			staying = append(staying, disk.String())
		}
	}
	for _, side := range j.Resources {
		if !slices.ContainsFunc(j.Disks, func(disk vm.Disk) bool { return strings.EqualFold(disk.ID, path.Base(side.ID)) }) {
			going = append(going, side.Kind+" "+side.ID)
		}
	}
	if len(going) > 0 {
		teardown.Reasons = append(teardown.Reasons, "this also deletes "+text.List(going, len(going)))
	}
	if len(staying) > 0 {
		teardown.Warn("This keeps " + text.List(staying, len(staying)) + ", which will go on costing money.")
	}
}

// release removes a VM's PeerPods, and returns the first change to each.
func release(p *plan.Plan, j Judgement, reason string) (first []*plan.Change) {
	for _, peerPod := range j.PeerPods {
		var changes []*plan.Change
		if peerPod.HasFinalizer(Finalizer) {
			changes = append(changes, p.Patch(peerPod, reason).RemoveFinalizer(Finalizer))
		}
		if !peerPod.Terminating() {
			deletion := p.Delete(peerPod, reason).After(changes...)
			deletion.ResourceVersion = "" // the patch changes it
			deletion.Irreversible = "a PeerPod is of no use without its VM"
			changes = append(changes, deletion)
		}
		first = append(first, changes[:min(1, len(changes))]...)
	}
	return first
}
