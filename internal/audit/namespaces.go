package audit

import (
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// NamespaceGone is reported on an object that was left in storage when its Namespace's finalizer was forced off.
const NamespaceGone = "namespace-gone"

var namespaces = family{
	checks: []finding.Check{{
		Name: NamespaceGone, Severity: "warning", Repair: "Create the Namespace again",
		Doc: "The object's Namespace does not exist, so nothing will delete the object, and an API server before 1.37 refuses every change to it",
	}},
	run: func(p *pass) {
		namespace, gone := "", false
		for _, o := range p.inv.Objects() {
			if o.Namespace != namespace && o.Created != 0 { // a namespace's objects are mostly neighbours
				namespace, gone = o.Namespace, p.Graph.NamespaceGone(o)
			}
			// For one that is terminating, DeletionBlocked says so.
			if gone && o.Created != 0 && !o.Terminating() && p.Graph.Collects(o) {
				p.report(o, finding.Finding{
					Check: NamespaceGone, Severity: finding.Warning, Remedy: text.Command("kubectl", "create", "namespace", o.Namespace),
					Message: o.String() + " is left over from a Namespace that is gone, so nothing will delete it, and before Kubernetes 1.37 it cannot be changed. " +
						"To get at it, create the Namespace again:",
				})
			}
		}
	},
}
