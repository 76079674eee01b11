package pivot

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Verification is how a finished move compares with the saved list.
type Verification struct {
	Hosts    []Arrival
	Objects  int // on the list
	Findings []finding.Finding
	Gaps     []inventory.Gap
}

// Arrival is one host after the move.
type Arrival struct {
	Object   inventory.Ref `json:"object"`
	OnTarget bool          `json:"onTarget"`
	State    string        `json:"state"`
	// Status is where the target has it: "status", "annotation" or "none".
	Status       string `json:"status"`
	Needs        int    `json:"needs"`
	NeedsArrived int    `json:"needsArrived"`
	// Verified says that nothing about the host is wrong or unknown.
	Verified bool `json:"verified"`
}

type verifier struct {
	from, to *source
	findings []finding.Finding
	// sound remembers each object, since hosts share some.
	sound map[inventory.Key]bool
}

// Verify checks that all on the list is on the target, and gone from the source.
func Verify(expected Expected, from, target *inventory.Inventory) Verification {
	v := &verifier{
		from: newSource(from, expected.Namespace), to: newSource(target, expected.Namespace),
		sound: map[inventory.Key]bool{},
	}
	arrivals := []Arrival{}
	for _, h := range expected.Hosts {
		arrivals = append(arrivals, v.verifyHost(h))
	}
	v.verifyMachines(expected)
	for _, o := range expected.Others {
		v.verifyObject(o, finding.Error, "")
	}
	for _, o := range v.from.local(HostKind) {
		if _, listed := v.sound[o.Key()]; !listed {
			v.add(checkStillOnSource, finding.Error, o.Ref(), "%s is on the source, and not on the list: it was added after preparing.", o).
				Remedy = prepareCommand(o.Namespace)
		}
	}
	for _, o := range v.to.local(HostKind) {
		if _, listed := v.sound[o.Key()]; !listed {
			v.verifyNewcomer(o, expected.SavedAt)
		}
	}
	return Verification{
		Hosts: arrivals, Objects: len(v.sound), Findings: v.findings, Gaps: slices.Concat(v.from.sortedGaps(), v.to.sortedGaps()),
	}
}

func (v *verifier) add(check string, severity finding.Severity, object inventory.Ref, format string, args ...any) *finding.Finding {
	v.findings = append(v.findings, newFinding(check, severity, object, format, args...))
	return &v.findings[len(v.findings)-1]
}

func (v *verifier) arrived(o ExpectedObject) *inventory.Object {
	if copied := v.to.inv.Get(o.Object.Key()); copied != nil && !copied.Terminating() {
		return copied
	}
	return nil
}

func (v *verifier) verifyHost(h ExpectedHost) Arrival {
	row := Arrival{Object: h.Object, Status: "none", Needs: len(h.Needs)}
	copied := v.arrived(h.ExpectedObject)
	if copied == nil && h.Departed && v.from.inv.Get(h.Object.Key()) == nil {
		v.verifyObject(h.ExpectedObject, finding.Warning, ", which had left the source before it was last prepared,")
		return row
	}
	row.OnTarget, row.Verified = copied != nil, v.verifyObject(h.ExpectedObject, finding.Error, "")
	for _, need := range h.Needs {
		row.Verified = v.verifyObject(need, finding.Error, ", needed by "+h.Object.Name+",") && row.Verified
		if v.arrived(need) != nil {
			row.NeedsArrived++
		}
	}
	if copied != nil {
		row.Verified = v.verifyStatus(h, copied, &row) && row.Verified
	}
	return row
}

func (v *verifier) verifyStatus(h ExpectedHost, copied *inventory.Object, row *Arrival) bool {
	facts := v.to.host(copied)
	row.State = facts.State
	switch {
	case facts.HasStatus:
		row.Status = "status"
	case facts.restorable():
		row.Status = "annotation"
	}
	var found *finding.Finding
	switch {
	case !facts.known:
		return false
	case !facts.restorable():
		found = v.add(checkStatusLost, finding.Error, copied.Ref(),
			"%s is on the target with neither a status nor a status annotation. Unless it is paused, %s.", copied, wipes)
	case facts.State != h.State:
		// A host that arrived with no status soon has a new one, which only its state gives away.
		found = v.add(checkStatusLost, finding.Error, copied.Ref(),
			"%s was %s when it was prepared, and is %s on the target. Unless you changed that, its status was lost and the operator has started afresh.",
			copied, cmp.Or(h.State, "in no state"), cmp.Or(facts.State, "in no state"))
	case h.History != nil && (facts.Inspected != h.History.Inspected || facts.Provisioned != h.History.Provisioned):
		found = v.add(checkStatusLost, finding.Error, copied.Ref(),
			"%s has been inspected or provisioned since it was prepared. Unless you did that, its status was lost and the operator has started afresh.", copied)
	case h.History != nil && h.History.Hardware && !facts.Hardware && !v.hardwareArrived(h, facts):
		v.add(checkStatusLost, finding.Error, copied.Ref(),
			"%s had status.hardware, and has arrived with neither that nor HardwareData. Restore it with the annotation %s.", copied, hardwareDetailsAnnotation)
		return false
	case facts.Pending != "" && !facts.pausedByOther() && !facts.Detached:
		found = v.add(checkBusy, finding.Error, copied.Ref(),
			"%s has a spec on the target that asks for it to be %s. Unless you want that, put the spec right before it is unpaused.", copied, facts.Pending)
	default:
		return true
	}
	if !copied.Annotations.Has(PausedAnnotation) {
		found.Message += " Pause it on the target now."
	}
	return false
}

func (v *verifier) hardwareArrived(h ExpectedHost, copied *host) bool {
	// If it is on the list and not on the target, that is reported as a need.
	return slices.ContainsFunc(h.Needs, func(need ExpectedObject) bool { return need.Object.Key() == copied.hardwareData() })
}

var machineKinds = []schema.GroupKind{machineDeploymentKind, machineSetKind, machineKind, metal3MachineKind}

// verifyMachines catches a deletion or a scale that began after the last check. While
// the hosts are still paused, the target's controllers have not yet wiped one for it.
func (v *verifier) verifyMachines(expected Expected) {
	var hosts []*host
	clusters := map[string]bool{}
	for _, h := range expected.Hosts {
		if copied := v.arrived(h.ExpectedObject); copied != nil {
			hosts = append(hosts, v.to.host(copied))
			if name, consumed := copied.Labels.Lookup(clusterNameLabel); consumed {
				clusters[name] = true
			}
		}
	}
	var objects []*inventory.Object
	for _, kind := range machineKinds {
		objects = append(objects, slices.DeleteFunc(v.to.local(kind), func(o *inventory.Object) bool { return !clusters[o.Labels.Get(clusterNameLabel)] })...)
		if scope := (inventory.Scope{GroupKind: kind, Namespace: expected.Namespace}); len(clusters) > 0 && v.to.unlisted(scope) {
			v.to.gaps[targetGap(v.to.inv, inventory.Key{GroupKind: kind, Namespace: scope.Namespace})] = true
		}
	}
	for _, c := range v.to.changes(objects, false) {
		v.add(checkChanging, finding.Error, c.object.Ref(), "%s %s on the target. If you did not ask for that there, it was under way "+
			"during the move, and may take a healthy Machine: see which before you unpause the hosts.", c.object, c.doing)
	}
	v.findings = append(v.findings, v.to.mismatches(hosts, nil)...)
}

// verifyNewcomer checks a host of the target that is not on the list. A label on
// the CRD also moves a host that was added after preparing, with no status annotation.
func (v *verifier) verifyNewcomer(o *inventory.Object, savedAt time.Time) {
	switch facts, known := detail(v.to, hostDetail, o); {
	case !known || facts.Annotation != noAnnotation:
	case !facts.HasStatus:
		v.add(checkStatusLost, finding.Error, o.Ref(),
			"%s is on the target, not on the list, and has neither a status nor a status annotation. Unless it is paused, %s.", o, wipes)
	case o.Created > savedAt.Unix():
		v.add(checkStatusLost, finding.Warning, o.Ref(),
			"%s is not on the list, and came to the target after that was saved. If the move brought it, see that it should be %s.",
			o, cmp.Or(facts.State, "in no state"))
	}
}

// verifyObject reports whether the object is known to be where it should. The aside follows its name.
func (v *verifier) verifyObject(o ExpectedObject, severity finding.Severity, aside string) bool {
	key := o.Object.Key()
	if sound, checked := v.sound[key]; checked {
		return sound
	}
	copied, original := v.to.inv.Get(key), v.from.inv.Get(key)
	switch {
	case copied != nil && copied.Terminating():
		v.add(checkNotOnTarget, finding.Error, o.Object, "%s%s is being deleted on the target.", o.Object, aside)
	case copied == nil && !provesAbsent(v.to.inv, key):
		v.to.gaps[targetGap(v.to.inv, key)] = true
	case copied == nil && original != nil:
		v.add(checkNotOnTarget, severity, o.Object, "%s%s is not on the target. It is still on the source.", o.Object, aside)
	case copied == nil && v.from.absent(key):
		v.add(checkNotOnTarget, severity, o.Object, "%s%s is on neither cluster.", o.Object, aside).Outcome = finding.Settled(finding.Deleted)
	case copied == nil:
		v.add(checkNotOnTarget, severity, o.Object, "%s%s is not on the target.", o.Object, aside)
	case original != nil && !o.Shared:
		v.add(checkStillOnSource, finding.Error, o.Object, "%s%s is on the target, and still on the source: the move did not finish.", o.Object, aside)
	}
	v.sound[key] = v.arrived(o) != nil && (o.Shared || v.from.absent(key))
	return v.sound[key]
}
