package flux

import (
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// mark is a label or annotation that kustomize-controller heeds.
type mark struct{ key, value string }

var (
	pruneDisabled     = mark{kustomizeGroup + "/prune", "disabled"}
	reconcileDisabled = mark{kustomizeGroup + "/reconcile", "disabled"}
	applyIgnored      = mark{kustomizeGroup + "/ssa", "ignore"}
	applyOnce         = mark{kustomizeGroup + "/ssa", "IfNotPresent"}
	forceEnabled      = mark{kustomizeGroup + "/force", "enabled"}
)

func (m mark) on(o *inventory.Object) bool {
	return strings.EqualFold(o.Labels.Get(m.key), m.value) || strings.EqualFold(o.Annotations.Get(m.key), m.value)
}

func (m mark) String() string { return m.key + " is " + m.value }

const resourcePolicy = "helm.sh/resource-policy"

// keptByHelm reports whether an upgrade spares the live object. An uninstall goes by the manifest instead.
func keptByHelm(o *inventory.Object) bool { return o.Annotations.Get(resourcePolicy) == "keep" }

// undone says how the Kustomization's next apply takes away what spares a member, or is "".
func undone(e *controller.Effects, k, member *inventory.Object, rendered bool) string {
	switch rival := labelled(kustomizationKind, member); {
	case reconcileDisabled.on(member) || applyIgnored.on(member):
		return ""
	case pruneDisabled.on(member):
		if MarkedByKubectl(e, member) {
			return "kubectl set that mark, so the next reconciliation removes it"
		}
		return ""
	case rival != k.Key() && len(e.Syncs) > 0 && (rendered || e.Inventory.Get(rival) != nil):
		return "that takes it back if it reconciles first"
	}
	return ""
}

// spared says why kustomize-controller leaves an object of that Kustomization's inventory, or "" if it deletes it.
// With doubt set, it only may leave it.
func spared(e *controller.Effects, k, member *inventory.Object) (why string, doubt bool) {
	switch {
	case labelled(kustomizationKind, member) != k.Key():
		return "its labels do not name " + k.String(), false
	case pruneDisabled.on(member):
		return pruneDisabled.String(), false
	case reconcileDisabled.on(member):
		return reconcileDisabled.String(), false
	case applyIgnored.on(member):
		return sparesIgnored.spares(e, applyIgnored.String())
	}
	return "", false
}

// MarkedByKubectl reports whether only kubectl has set the object's prune mark, which its next apply therefore removes.
func MarkedByKubectl(e *controller.Effects, o *inventory.Object) bool {
	if !pruneDisabled.on(o) || !appliedDetail.Applies(o) {
		return false
	}
	applied, _ := controller.ReadIf(false, e, appliedDetail, o)
	return applied.MarkedByKubectl
}
