package audit

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// OwnerStripped is reported on an ownerless object that a built-in controller made.
const OwnerStripped = "owner-stripped"

var stripped = family{
	checks: []finding.Check{{
		Name: OwnerStripped, Severity: "warning", Repair: "`fix --from-backup`, or `set`",
		Doc: "An EndpointSlice, ReplicaSet, ControllerRevision or Job's Pod has no owner, though its labels name a parent that exists; or, with `--from-backup`, any object has lost a reference",
	}},
	run: func(p *pass) {
		for _, o := range p.inv.Objects() {
			if len(o.Owners) == 0 && !o.Labels.Empty() && !o.Terminating() {
				p.checkStripped(o)
			}
		}
	},
}

func (p *pass) checkStripped(o *inventory.Object) {
	kind, name := parentByLabels(o)
	parent := p.inv.Get(inventory.Key{GroupKind: kind, Namespace: o.Namespace, Name: name})
	// A terminating parent is orphaning its dependents on purpose.
	if parent == nil || parent.Terminating() {
		return
	}
	p.report(o, finding.Finding{
		Check: OwnerStripped, Severity: finding.Warning, Owner: new(parent.Ref()),
		Message: o.String() + " has no owner, though its labels say that it was made for " + kind.Kind + " " + name + ". It would outlive that " + kind.Kind + ".",
		Remedy:  finding.Remedy("set", o, "--owner", parent.Ref().TypeName(), "--controller", "--block-owner-deletion"),
	})
}

// parentByLabels names the object for which a built-in controller made this one. The name is empty if none did.
func parentByLabels(o *inventory.Object) (kind schema.GroupKind, name string) {
	apps := func(kind string) schema.GroupKind { return schema.GroupKind{Group: "apps", Kind: kind} }
	beforeHash := func(label string) string {
		if parent, hashed := strings.CutSuffix(o.Name, "-"+o.Labels.Get(label)); hashed {
			return parent
		}
		return ""
	}
	switch o.GroupKind() {
	case schema.GroupKind{Group: "discovery.k8s.io", Kind: "EndpointSlice"}:
		switch o.Labels.Get("endpointslice.kubernetes.io/managed-by") {
		case "endpointslice-controller.k8s.io":
			kind.Kind = "Service"
		case "endpointslicemirroring-controller.k8s.io":
			kind.Kind = "Endpoints"
		}
		return kind, o.Labels.Get("kubernetes.io/service-name")
	case apps("ReplicaSet"):
		return apps("Deployment"), beforeHash("pod-template-hash")
	case apps("ControllerRevision"):
		if parent := beforeHash("controller.kubernetes.io/hash"); parent != "" {
			return apps("StatefulSet"), parent
		}
		return apps("DaemonSet"), beforeHash("controller-revision-hash")
	case schema.GroupKind{Kind: "Pod"}:
		// Anyone may use the bare job-name label, so it counts only beside one of these.
		if o.Labels.Has("batch.kubernetes.io/controller-uid") || o.Labels.Has("controller-uid") || o.Labels.Has("batch.kubernetes.io/job-name") {
			name = cmp.Or(o.Labels.Get("batch.kubernetes.io/job-name"), o.Labels.Get("job-name"))
		}
		return schema.GroupKind{Group: "batch", Kind: "Job"}, name
	}
	return kind, ""
}
