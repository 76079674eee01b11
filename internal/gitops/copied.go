package gitops

import (
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// copiedLabel reports a claim that Argo CD tracks though it never applied it. A StatefulSet copies its selector's labels to its claims.
func (ix *Index) copiedLabel(o *inventory.Object) []Finding {
	m := ix.memberships[o][0]
	if o.GroupKind() != graph.Claim || m.of.tool != argoCD || m.Listed || len(ix.memberships[o]) > 1 || hasOwnTrackingID(o) {
		return nil
	}
	// An Application that has yet to compare its manifests lists nothing, not even a claim that is in them.
	compared := len(m.of.Unseen) > 0 || slices.ContainsFunc(m.of.Members, func(other controller.Member) bool { return other.Listed })
	if !compared || len(ix.releases(o)) > 0 {
		return nil
	}
	f := Finding{On: o, Managers: []inventory.Key{m.of.object.Key()}, Finding: finding.Finding{
		Check: CopiedLabel, Severity: finding.Warning, Owner: new(m.of.object.Ref()), Remedy: argoCD.keep.command(o),
	}}
	var ways []string
	if m.goesWithApplication() {
		ways = append(ways, "with the Application")
	}
	switch sheltered := ix.madeByStatefulSet(o); {
	case !m.Prunable:
	case sheltered:
		ways = append(ways, "in a sync that prunes, once its StatefulSet has gone")
	case m.of.Prunes:
		ways = append(ways, "in its next automatic sync")
		f.Severity, f.Outcome = finding.Error, finding.Outcome{Fate: finding.Kept, Eventually: finding.Unknown}
	default:
		ways = append(ways, "in a sync that prunes")
	}
	if len(ways) == 0 {
		return nil
	}
	f.Message = o.String() + " is not in the manifests of " + m.of.String() + ", but has a copy of the mark by which that tracks its objects. " +
		"Argo CD would delete it " + strings.Join(ways, ", or ") + "."
	return []Finding{f}
}

// hasOwnTrackingID reports whether Argo CD itself applied the object. A copy of the annotation names the original.
func hasOwnTrackingID(o *inventory.Object) bool {
	_, resource, _ := strings.Cut(o.Annotations.Get(trackingID), ":")
	return strings.HasPrefix(resource, o.Type.Group+"/"+o.Type.Kind+":") && strings.HasSuffix(resource, "/"+o.Name)
}

// madeByStatefulSet reports whether the claim is named TEMPLATE-STATEFULSET-ORDINAL after one that exists.
// Argo CD takes such a claim for that StatefulSet's child, and prunes no child.
func (ix *Index) madeByStatefulSet(claim *inventory.Object) bool {
	rest, numbered := strings.CutSuffix(strings.TrimRight(claim.Name, "0123456789"), "-")
	for numbered {
		if _, rest, numbered = strings.Cut(rest, "-"); ix.inv.Get(inventory.Key{GroupKind: statefulSetKind, Namespace: claim.Namespace, Name: rest}) != nil {
			return true
		}
	}
	return false
}
