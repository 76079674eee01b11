package pivot

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const (
	namesShown = 3
	wipes      = "the target's operator would inspect and provision it afresh, which wipes a running machine"
)

func (a *assessor) checkHost(h *host) {
	a.findings = append(a.findings, a.unready(h)...)
	if a.stays(h.Object) {
		found := a.leftBehind(checkHostLeft, finding.Error, h.Object, "")
		for _, need := range h.needs {
			if a.lost(need) && a.lost(h.Object) {
				a.reported[need] = true
				found.Affects = append(found.Affects, finding.Affected{Object: need.Ref(), Outcome: a.outcome(need)})
			}
		}
		return
	}
	if h.restorable() && a.carrier(h) == NoCarrier && a.hoped.carrier(h) == NoCarrier {
		severity, moves := finding.Error, "would move"
		if a.unknown(h.Object) {
			severity, moves = finding.Warning, "may move"
		}
		loss := wipes
		if a.losesOnlyHardware(h) {
			loss = "the target would know nothing of its hardware"
		}
		a.add(checkNoStatus, severity, h.Ref(), "%s %s without its status: %s. Then %s.", h, moves, a.whyUncarried(h), loss).
			Remedy = prepareCommand(a.namespace)
	}
	if consumer := a.inv.Get(h.Consumer.keyIn(h.Namespace)); consumer != nil && a.moves(h.Object) && a.stays(consumer) {
		a.add(checkConsumerLeft, finding.Warning, h.Ref(), "%s moves, but its consumer, %s, stays: %s.", h, consumer, a.explain(consumer)).
			Remedy = a.crdRemedy(consumer)
	}
}

// unready finds what keeps a host from moving safely, and no label or annotation can mend.
func (s *source) unready(h *host) []finding.Finding {
	var found finding.Finding
	switch operation := h.operation(); {
	case !h.known:
		return nil
	case operation != "" && h.setAside():
		found = newFinding(checkBusy, finding.Warning, h.Ref(),
			"%s failed while %s and is paused. The target's operator will try again once it is unpaused.", h, operation)
	case operation != "" && h.Operational == "error" && !h.Terminating():
		found = newFinding(checkBusy, finding.Error, h.Ref(),
			"%s is %s, and failing. Mend it, or pause it to move it as it is.", h, operation)
		found.Remedy = text.Command(slices.Concat([]string{"kubectl", "annotate", "--overwrite"}, h.Ref().Args(), []string{PausedAnnotation + "="})...)
	case operation != "" && h.pausedByOther():
		found = newFinding(checkBusy, finding.Error, h.Ref(),
			"%s was paused while %s, so is not ready to move. Unpause it, and let the operator finish.", h, operation)
	case operation != "":
		found = s.revertFirst(newFinding(checkBusy, finding.Error, h.Ref(),
			"%s is %s, so is not ready to move. Wait until the operator has finished.", h, operation))
	case h.Pending != "" && (h.pausedByOther() || h.Detached):
		found = newFinding(checkBusy, finding.Warning, h.Ref(),
			"%s has a spec that asks for it to be %s. Only its being paused or detached holds that off, on either side.", h, h.Pending)
	case h.Pending != "":
		found = s.revertFirst(newFinding(checkBusy, finding.Error, h.Ref(),
			"%s is about to be %s, as its spec asks, so is not ready to move. Wait until the operator has done that.", h, h.Pending))
	case !h.restorable():
		found = newFinding(checkNoStatus, finding.Error, h.Ref(),
			"%s has neither a status nor a status annotation, so %s. Let the source's operator reconcile it first.", h, wipes)
	default:
		return nil
	}
	return []finding.Finding{found}
}

func (a *assessor) losesOnlyHardware(h *host) bool {
	if h.paused() {
		return h.Annotation == currentButHardware
	}
	return h.Annotations.Has(BlockMoveAnnotation) && a.capm3Acts(h)
}

func (a *assessor) whyUncarried(h *host) string {
	switch {
	case a.losesOnlyHardware(h):
		return "CAPM3's status annotation leaves status.hardware out, and no HardwareData moves"
	case h.paused() && h.Annotation != noAnnotation:
		return "its status annotation is out of date"
	case h.paused():
		return "it is paused, and CAPM3 writes no status annotation on a paused host"
	case h.Annotation == current:
		return "it is not paused, so the operator will delete its status annotation"
	case h.Consumer.Kind != metal3MachineKind.Kind:
		return "no Metal3Machine consumes it, so CAPM3 writes no status annotation"
	case a.capm3OwnsHosts():
		return "CAPM3 v" + a.capm3.String() + " does not make clusterctl wait until it has written the status annotation"
	case !h.Annotations.Has(BlockMoveAnnotation):
		return "it lacks block-move, so clusterctl can copy it before CAPM3 has written the status annotation"
	default:
		return "its Metal3Machine does not move with a Cluster, so CAPM3 writes no status annotation"
	}
}

// leftBehind reports an object that stays. The aside follows its name.
func (a *assessor) leftBehind(check string, severity finding.Severity, o *inventory.Object, aside string) *finding.Finding {
	a.reported[o] = true
	found := a.add(check, severity, o.Ref(), "%s%s stays behind: %s.", o, aside, a.explain(o))
	found.Outcome, found.Remedy = a.outcome(o), a.remedy(o)
	if a.lost(o) {
		found.Message += " Its owners go, so the source's garbage collector then deletes it."
	}
	return found
}

// remedy is the command that gets the object moving, if one does.
func (a *assessor) remedy(o *inventory.Object) string {
	if !a.isLocal(o) {
		return ""
	}
	for _, ref := range o.Owners {
		owner := a.inv.ByUID(ref.UID)
		if a.isLegacyOwner(o, ref) || a.moves(owner) || owner != nil && owner.Type.Group == metal3Group {
			continue
		}
		// No label on the object helps while this owner stays.
		if owner != nil && a.crdRemedy(owner) != "" {
			return a.crdRemedy(owner)
		}
		return a.disownCommand(o, ref)
	}
	if o.Type.Group == metal3Group || o.GroupKind() == graph.Secret || o.GroupKind() == graph.ConfigMap {
		return prepareCommand(a.namespace)
	}
	return a.crdRemedy(o)
}

func (a *assessor) disownCommand(o *inventory.Object, ref metav1.OwnerReference) string {
	owner := inventory.OwnerRef(ref, o.Namespace).TypeName()
	return finding.Remedy("remove", o, "--owner", owner)
}

// crdRemedy labels the object's CRD, if it has one that could be the obstacle.
func (a *assessor) crdRemedy(o *inventory.Object) string {
	crd := a.crd(o.GroupKind())
	if n := a.nodes[o]; crd == nil || !a.isLocal(o) || n != nil && n.chosen() {
		return ""
	}
	return prepareCommand(a.namespace, "--crd", crd.Name)
}

func (a *assessor) checkNeeds() {
	var wanted []*inventory.Object
	by := map[*inventory.Object][]string{}
	for _, h := range a.hosts {
		for _, key := range h.missing {
			a.add(checkNeedMissing, finding.Warning, h.Ref(), "%s names %s, which does not exist.", h, refOf(a.inv, key))
		}
		for _, need := range h.needs {
			if a.moves(h.Object) && a.stays(need) {
				if by[need] = append(by[need], h.Name); len(by[need]) == 1 {
					wanted = append(wanted, need)
				}
			}
		}
	}
	for _, need := range wanted {
		aside := ", needed by " + text.List(by[need], namesShown) + ","
		if a.isLocal(need) {
			a.leftBehind(checkNeedLeft, finding.Error, need, aside)
		} else {
			a.leftBehind(checkNeedLeft, finding.Warning, need, aside).Message += " Copy it to the target."
		}
	}
}

func (a *assessor) checkOtherKinds() {
	for _, kind := range a.request.Kinds {
		a.add(checkStatusStays, finding.Warning, a.crd(kind).Ref(),
			"The status of %s objects will not travel: clusterctl copies everything else, and their controller must rebuild it on the target.", kind.Kind)
		for _, o := range a.local(kind) {
			if a.stays(o) && !a.reported[o] {
				a.leftBehind(checkObjectLeft, finding.Error, o, "")
			}
		}
	}
}

func (a *assessor) checkDeleted() {
	for _, o := range a.inv.Objects() {
		if a.isLocal(o) && !a.reported[o] && a.lost(o) && a.ownerLeaves(o) {
			severity := finding.Warning
			if o.GroupKind() == graph.Secret || o.GroupKind() == graph.Claim {
				severity = finding.Error // no controller can make its data again
			}
			found := a.leftBehind(checkDeleted, severity, o, "")
			if found.Remedy == prepareCommand(a.namespace) {
				found.Remedy = a.crdRemedy(o) // preparing labels only what a host needs
			}
			if found.Remedy == "" && severity == finding.Error {
				found.Remedy = a.disownCommand(o, o.Owners[0])
			}
		}
	}
}

// ownerLeaves tells what the move dooms from what was doomed already.
func (a *assessor) ownerLeaves(o *inventory.Object) bool {
	return slices.ContainsFunc(o.Owners, func(ref metav1.OwnerReference) bool {
		owner := a.inv.ByUID(ref.UID)
		return owner != nil && (a.removes(owner) || a.lost(owner))
	})
}
