package pivot

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const namespacesShown = 10

// checkSurroundings finds the other controllers that act on the hosts during a move.
func (a *assessor) checkSurroundings() {
	if len(a.hosts) == 0 {
		a.checkHostsElsewhere()
		return
	}
	a.checkOperator()
	if a.target != nil && !a.request.Preparing || a.request.StopOperator {
		a.noteUnseenOperator()
	}
	a.checkHealthChecks()
	for _, h := range a.hosts {
		if tracked := tracking(h.Object); tracked != "" {
			a.add(checkGitOps, finding.Warning, h.Ref(),
				"%s %s, which would create it afresh with no status. Suspend it, on both sides, before moving.", h, tracked)
		}
	}
}

// checkHostsElsewhere keeps a forgotten -n from passing for a namespace that is ready.
func (a *assessor) checkHostsElsewhere() {
	here, anywhere := inventory.Scope{GroupKind: HostKind, Namespace: a.namespace}, inventory.Scope{GroupKind: HostKind}
	others := a.otherNamespaces(HostKind)
	switch {
	case unserved(a.inv, HostKind):
	case !a.inv.Covers(here):
		a.noteGap(here)
	case len(others) == 0 && a.inv.Catalog.Discovered && !a.inv.Covers(anywhere):
		a.noteGap(anywhere)
	}
	if len(others) == 0 {
		return
	}
	severity := finding.Error
	if slices.ContainsFunc(a.request.Kinds, func(kind schema.GroupKind) bool { return len(a.local(kind)) > 0 }) {
		severity = finding.Warning
	}
	a.add(checkNoHosts, severity, a.namespaceRef(), "Namespace %s has no hosts. There are hosts in %s: give the one to move with -n.",
		a.namespace, text.List(others, namespacesShown)).Remedy = prepareCommand(others[0], "--check")
}

// checkHealthChecks tells of a clock that starts on the target: a Machine gets its node back only once its host is unpaused.
func (a *assessor) checkHealthChecks() {
	if !slices.ContainsFunc(a.hosts, func(h *host) bool { _, consumed := h.metal3Machine(); return consumed && a.carrier(h) == ByAnnotation }) {
		return
	}
	for _, check := range a.local(healthCheckKind) {
		if a.moves(check) {
			a.add(checkHealthCheck, finding.Info, check.Ref(), "On the target a Machine has no node until its host is unpaused, and %s can "+
				"remediate it once its node startup timeout has passed (10 minutes by default). Verify and revert straight after the move.", check)
		}
	}
}

func tracking(o *inventory.Object) string {
	for _, manager := range controllers.ManagersOf(o) {
		switch {
		case manager.Guessed:
			return "has the label app.kubernetes.io/instance, so may be tracked by " + manager.Tool
		case manager.Reconciles:
			return "is tracked by " + manager.Tool
		}
	}
	return ""
}
