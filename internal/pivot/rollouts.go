package pivot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// rolloutKinds make, replace or are Machines. A control plane of another kind shows in its Cluster's conditions.
var rolloutKinds = []schema.GroupKind{
	clusterKind, machineDeploymentKind, machineSetKind, machineKind,
	{Group: capiGroup, Kind: "MachinePool"},
	{Group: controlPlaneGroup, Kind: "KubeadmControlPlane"},
	{Group: controlPlaneGroup, Kind: "RKE2ControlPlane"},
	{Group: controlPlaneGroup, Kind: "KThreesControlPlane"},
	{Group: controlPlaneGroup, Kind: "K0sControlPlane"},
	{Group: controlPlaneGroup, Kind: "TalosControlPlane"},
}

type rolloutFacts struct {
	Replicas *int `json:"replicas,omitempty"`
	// Doing is what the status shows under way: "is rolling out".
	Doing string `json:"doing,omitempty"`
}

type reasonedCondition struct {
	condition
	Reason string
}

// rolloutBody has the fields of both v1beta2 and v1beta1.
type rolloutBody struct {
	Metadata struct {
		Generation  int64
		Annotations map[string]string
	}
	Spec   struct{ Replicas *int }
	Status struct {
		ObservedGeneration                          int64
		Replicas, UpToDateReplicas, UpdatedReplicas *int
		Conditions                                  []reasonedCondition
		V1Beta2                                     struct{ Conditions []reasonedCondition }
	}
}

const (
	scaling    = "is scaling"
	rollingOut = "is rolling out"
	remediated = "is being remediated"
)

var busyConditions = map[condition]string{
	{"RollingOut", metav1.ConditionTrue}:            rollingOut,
	{"TopologyReconciled", metav1.ConditionFalse}:   "has not caught up with its topology",
	{"ScalingUp", metav1.ConditionTrue}:             scaling,
	{"ScalingDown", metav1.ConditionTrue}:           scaling,
	{"Updating", metav1.ConditionTrue}:              "is being updated in place",
	{"Remediating", metav1.ConditionTrue}:           "is remediating a Machine",
	{"OwnerRemediated", metav1.ConditionFalse}:      remediated,
	{"ExternallyRemediated", metav1.ConditionFalse}: remediated,
}

var rolloutDetail = inventory.NewDetail(inventory.Need{Name: "pivot-rollout", Kinds: rolloutKinds}, func(body []byte) (rolloutFacts, error) {
	o, err := inventory.Fields[rolloutBody](body)
	return rolloutFacts{Replicas: o.Spec.Replicas, Doing: o.doing()}, err
})

func (o rolloutBody) doing() string {
	status := o.Status
	for _, c := range slices.Concat(status.Conditions, status.V1Beta2.Conditions) {
		// An upgrade that the user has deferred does not begin by itself.
		if doing := busyConditions[c.condition]; doing != "" && !strings.HasSuffix(c.Reason, "Deferred") {
			return doing
		}
	}
	_, marked := o.Metadata.Annotations[remediateAnnotation]
	upToDate := cmp.Or(status.UpToDateReplicas, status.UpdatedReplicas)
	switch {
	case marked:
		return "has the annotation " + remediateAnnotation
	case status.ObservedGeneration != 0 && status.ObservedGeneration < o.Metadata.Generation:
		return "has a change that its controller has not acted on"
	case o.Spec.Replicas != nil && status.Replicas != nil && *o.Spec.Replicas != *status.Replicas:
		return scaling
	case upToDate != nil && status.Replicas != nil && *upToDate < *status.Replicas:
		return rollingOut
	default:
		return ""
	}
}

// change is something under way on one object. A copy has neither a deletion timestamp nor a
// status, so the target's controllers would start again from the spec, and may pick another Machine.
type change struct {
	object *inventory.Object
	doing  string
}

// changes finds what is under way among the objects, once for each cause. Statuses
// are heeded only if asked: those of a cluster that was just moved to are being rebuilt.
func (s *source) changes(objects []*inventory.Object, heedStatus bool) []change {
	dependents := map[*inventory.Object][]*inventory.Object{}
	for _, o := range objects {
		for _, ref := range o.Owners {
			if owner := s.inv.ByUID(ref.UID); owner != nil {
				dependents[owner] = append(dependents[owner], o)
			}
		}
	}
	var all []change
	explained := map[*inventory.Object]bool{}
	for _, o := range objects {
		doing := s.doing(o, dependents[o], heedStatus)
		if doing == "" {
			continue
		}
		all = append(all, change{o, doing})
		for _, d := range dependents[o] {
			if o.Terminating() || d.GroupKind() == machineSetKind && o.GroupKind() == machineDeploymentKind {
				explained[d] = true
			}
		}
	}
	// A Cluster's conditions sum up those of its parts.
	summary := func(c change) bool { return c.object.GroupKind() == clusterKind && !c.object.Terminating() }
	parts := slices.DeleteFunc(slices.Clone(all), func(c change) bool { return summary(c) || explained[c.object] })
	if len(parts) > 0 {
		return parts
	}
	return all
}

func (s *source) doing(o *inventory.Object, dependents []*inventory.Object, heedStatus bool) string {
	switch {
	case o.Terminating():
		return "is being deleted"
	case o.GroupKind() == remediationKind:
		return "is remediating its Machine"
	case !slices.Contains(rolloutKinds, o.GroupKind()):
		return ""
	}
	facts, _ := detail(s, rolloutDetail, o)
	if mismatch := s.miscount(o, facts.Replicas, dependents); mismatch != "" || !heedStatus {
		return mismatch
	}
	return facts.Doing
}

// miscount compares the replicas wanted with what there is, which holds even if no controller has written a status.
func (s *source) miscount(o *inventory.Object, wanted *int, dependents []*inventory.Object) string {
	part, counted := map[schema.GroupKind]schema.GroupKind{machineSetKind: machineKind, machineDeploymentKind: machineSetKind}[o.GroupKind()]
	if !counted || wanted == nil || !s.inv.Covers(inventory.Scope{GroupKind: part, Namespace: o.Namespace}) {
		return ""
	}
	machines, setsInUse := 0, 0
	for _, d := range dependents {
		switch facts, _ := rolloutDetail.Of(d); {
		case d.GroupKind() != part:
		case part == machineKind:
			machines++
		case facts.Replicas != nil && *facts.Replicas > 0:
			machines, setsInUse = machines+*facts.Replicas, setsInUse+1
		}
	}
	switch {
	case setsInUse > 1:
		return rollingOut
	case machines != *wanted:
		return fmt.Sprintf("%s from %d to %s", scaling, machines, text.Count(*wanted, "Machine"))
	default:
		return ""
	}
}

// changesInProgress finds what must finish before the move.
func (m *move) changesInProgress(hosts []*host) []finding.Finding {
	// The operator's finalizer keeps these until their host goes, so their deletion is not worth waiting for.
	held := map[inventory.Key]bool{}
	for _, h := range hosts {
		held[h.hardwareData()] = true
		for _, key := range h.named() {
			held[key] = true
		}
	}
	var moving []*inventory.Object
	for _, n := range m.order {
		if n.moves && n.GroupKind() != HostKind && !held[n.Key()] {
			moving = append(moving, n.Object)
		}
	}
	var findings []finding.Finding
	for _, c := range m.changes(moving, true) {
		found := newFinding(checkChanging, finding.Error, c.object.Ref(),
			"%s %s. Wait until that has finished: the target would start again, and can delete a healthy Machine.", c.object, c.doing)
		if c.object.Terminating() {
			found.Message = fmt.Sprintf("%s is being deleted. Wait until it has gone: on the target it would come back to life", c.object)
			if c.object.GroupKind() == machineKind {
				found.Message += ", and a healthy Machine can be deleted in its place"
			}
			found.Message += "."
			found.Remedy = text.Command(slices.Concat([]string{"kubectl", "wait", "--for=delete", "--timeout=1h"}, c.object.Ref().Args())...)
		}
		findings = append(findings, m.revertFirst(found))
	}
	return findings
}

// revertFirst completes a finding that says to wait, where preparing has stopped what is waited for.
func (s *source) revertFirst(found finding.Finding) finding.Finding {
	if s.frozen() {
		found.Message += " The operator cannot act on hosts that are prepared, so revert, wait, and prepare again."
		found.Remedy = prepareCommand(s.namespace, "--revert")
	}
	return found
}

// unsteady finds all, beyond the hosts' own operations, that the controllers have yet to finish.
func (m *move) unsteady(hosts []*host) []finding.Finding {
	return slices.Concat(m.changesInProgress(hosts), m.mismatches(hosts, m.local(metal3MachineKind)))
}
