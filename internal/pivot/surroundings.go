package pivot

import (
	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// checkSurroundings finds the other controllers that act on the hosts during a move.
func (a *assessor) checkSurroundings() {
	if len(a.hosts) == 0 {
		if !a.inv.Covers(inventory.Scope{GroupKind: HostKind, Namespace: a.namespace}) && !unserved(a.inv, HostKind) {
			a.gaps[unread(a.inv, HostKind, a.namespace)] = true
		}
		if others := a.otherNamespaces(HostKind); len(others) > 0 {
			a.add(checkNoHosts, finding.Warning, refOf(a.inv, inventory.Key{GroupKind: namespaceKind, Name: a.namespace}),
				"Namespace %s has no hosts. There are hosts in %s.", a.namespace, text.List(others, namesShown)).
				Remedy = prepareCommand(others[0], "--check")
		}
		return
	}
	for _, deployment := range a.inv.OfKind(deploymentKind) {
		if running, _ := detail(a.source, operatorDetail, deployment); running {
			a.add(checkOperator, finding.Warning, deployment.Ref(),
				"A baremetal-operator is running on the source. It and Ironic see the move as a deletion, and keep driving the hardware. "+
					"Stop both before moving. The operator's validating webhook, if it has one, must then go too, or no host can be patched.").
				Remedy = text.Command(append([]string{"kubectl", "scale", "--replicas=0"}, deployment.Ref().Args()...)...)
		}
	}
	for _, h := range a.hosts {
		if tracked := tracking(h.Object); tracked != "" {
			a.add(checkGitOps, finding.Warning, h.Ref(),
				"%s %s, which would create it afresh with no status. Suspend it, on both sides, before moving.", h, tracked)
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
