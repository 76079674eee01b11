package helm

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Audit runs every check. Where one namespace was read, it looks for what is gone
// or missing only among the objects and the releases of that namespace.
func (ix *Index) Audit() ([]finding.Finding, []inventory.Gap) {
	a := &audit{Index: ix}
	for _, o := range ix.inv.Objects() {
		if o.Terminating() {
			continue
		}
		a.contested(o)
		if id, names := ix.named(o); names {
			a.releaseGone(o, id)
		}
	}
	for _, release := range ix.releases {
		a.hookCollisions(release)
		if a.inScope(release) {
			a.unreadableRecords(release)
			a.unservedKinds(release)
			a.missingObjects(release)
		}
	}
	return a.findings, inventory.SortGaps(a.gaps)
}

type audit struct {
	*Index
	findings []finding.Finding
	gaps     []inventory.Gap
}

func (a *audit) report(f finding.Finding, release ID) {
	f.Owner = new(release.Ref())
	f.Outcome = finding.Settled(cmp.Or(f.Fate, finding.Kept))
	a.findings = append(a.findings, f)
}

func (ix *Index) concerns(namespaces ...string) bool {
	return ix.inv.Namespace == "" || slices.Contains(namespaces, ix.inv.Namespace)
}

func (ix *Index) inScope(r *Release) bool { return ix.concerns(r.Namespace, r.Store.Namespace) }

// unrecorded reports whether the object is Helm's to account for, and no record of its release was seen.
func (ix *Index) unrecorded(o *inventory.Object, id ID) bool {
	// An owner or a GitOps tool answers for the object; some charts render Helm's annotations themselves.
	tended := len(o.Owners) > 0 || o.Annotations.Has("argocd.argoproj.io/tracking-id") ||
		o.Labels.Has("kustomize.toolkit.fluxcd.io/name")
	return !tended && ix.concerns(cmp.Or(o.Namespace, id.Namespace)) && !ix.mayBeRecorded(id) && !ix.emptying(o.Namespace)
}

func (a *audit) releaseGone(o *inventory.Object, id ID) {
	switch {
	case !a.unrecorded(o, id):
	case !ListedRecords(a.inv, ""):
		a.gaps = append(a.gaps, a.unlistedRecords("objects name Helm releases whose records were not seen")...)
	case len(a.releases) == 0:
		a.gaps = append(a.gaps, a.unseen(graph.Secret, "",
			"objects name Helm releases, but there is no release record at all; Helm's SQL driver keeps them elsewhere"))
	case a.inv.Doubts(o.Key()):
		a.gaps = append(a.gaps, a.unsettled(o.Key()))
	default:
		f := finding.Finding{
			Check: ReleaseGone, Severity: finding.Warning, Object: o.Ref(),
			Message: fmt.Sprintf("%s names Helm release %s, which has no record in any namespace. "+
				"No helm command will update or delete it until a release adopts it.", o, id),
		}
		if keptOnUpdate(o) {
			f.Severity = finding.Info
		}
		a.report(f, id)
	}
}

func (a *audit) unsettled(key inventory.Key) inventory.Gap {
	return a.unseen(key.GroupKind, key.Namespace, "an object of a Helm release could not be read, or kept changing")
}

func (a *audit) unreadableRecords(release *Release) {
	for _, rev := range release.revisions {
		// Tools that dump a cluster often strip the data of Secrets.
		redacted := rev.Problem == errNoData.Error() && a.inv.Cluster == nil
		switch {
		case !rev.collected || redacted:
			a.gaps = append(a.gaps, secretRecord.Missing(a.inv, rev.object))
		case rev.Problem != "":
			a.report(finding.Finding{
				Check: RecordUnreadable, Severity: finding.Warning, Object: rev.object.Ref(),
				Message: fmt.Sprintf("Revision %d of Helm release %s cannot be decoded: %s. What it lists was not checked.",
					rev.Revision, release, rev.Problem),
			}, release.ID)
		}
	}
}

// mayVanish holds for Jobs and Pods, which end by themselves, and for the retired
// group extensions, whose objects live on in other groups.
func mayVanish(kind schema.GroupKind) bool {
	return kind == schema.GroupKind{Kind: "Pod"} || kind == schema.GroupKind{Group: "batch", Kind: "Job"} || kind.Group == "extensions"
}

func (a *audit) missingObjects(release *Release) {
	deployed := release.lastDeployed()
	if deployed.Status != statusDeployed || release.busy() || release.uninstalled() || !deployed.current() {
		return
	}
	reported := map[inventory.Key]bool{}
	for _, entry := range a.unserved(deployed) { // no upgrade brings those back
		reported[a.key(entry, release.Namespace)] = true
	}
	for _, entry := range deployed.Objects {
		key := a.key(entry, release.Namespace)
		if a.inv.Get(key) != nil || mayVanish(key.GroupKind) || reported[key] || a.emptying(key.Namespace) ||
			!a.stillWanted(key, release) {
			continue
		}
		reported[key] = true
		switch {
		case a.provesAbsent(key):
			object := a.ref(key, entry)
			a.report(finding.Finding{
				Check: ObjectMissing, Severity: finding.Warning, Object: object, Outcome: finding.Settled(finding.Deleted),
				Message: fmt.Sprintf("%s does not exist, but the deployed revision %d of Helm release %s lists it. "+
					"'%s' would create it again, without its data.", object, deployed.Revision, release, release.command(Upgrade)),
			}, release.ID)
		case a.inv.Doubts(key):
			a.gaps = append(a.gaps, a.unsettled(key))
		case key.Namespace == "" || a.concerns(key.Namespace):
			a.gaps = append(a.gaps, a.unseen(key.GroupKind, a.inv.Namespace, "Helm releases list objects of this kind that were not seen"))
		}
	}
}

// stillWanted is false for what an upgrade dropped, and may have deleted, before it failed.
func (ix *Index) stillWanted(key inventory.Key, release *Release) bool {
	return slices.ContainsFunc(ix.listedBy[key], func(l listing) bool { return l.revision == release.last() })
}

func (ix *Index) emptying(namespace string) bool {
	o := ix.inv.Get(inventory.Key{GroupKind: graph.Namespace, Name: namespace})
	return o != nil && o.Terminating()
}

// provesAbsent also knows that a kind which is not served has no objects.
func (ix *Index) provesAbsent(key inventory.Key) bool {
	catalog := &ix.inv.Catalog
	return ix.inv.ProvesAbsent(key) ||
		catalog.Discovered && catalog.Resource(key.GroupKind) == nil && !catalog.GroupFailed(key.Group) && !ix.inv.Doubts(key)
}
