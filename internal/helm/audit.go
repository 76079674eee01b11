package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Audit runs every check. Where one namespace was read, it looks for what is gone
// or missing only among the objects and the releases of that namespace.
func (ix *Index) Audit() ([]finding.Finding, []inventory.Gap) {
	a := &audit{Index: ix}
	for _, o := range ix.inv.Objects() {
		if id, names := ix.named(o); names && !o.Terminating() {
			a.contested(o, id)
			a.releaseGone(o, id)
		}
	}
	for _, release := range ix.releases {
		a.hookCollisions(release)
		if a.inScope(release) {
			a.unreadableRecords(release)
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

// contested reports Contested and RollbackHazard.
func (a *audit) contested(o *inventory.Object, owner ID) {
	for _, rival := range a.rivals(o.Key(), owner) {
		other := rival.release()
		if a.beingAdopted(rival) {
			continue
		}
		if a.inv.Doubts(o.Key()) {
			a.gaps = append(a.gaps, a.unsettled(o.Key()))
			return
		}
		f := finding.Finding{Object: o.Ref(), Remedy: finding.Remedy("fix", o)}
		if rival.current() {
			f.Check, f.Severity = Contested, finding.Error
			f.Message = fmt.Sprintf("%s belongs to Helm release %s, but release %s still lists it. %s",
				o, owner, other, threat(o, rival))
		} else {
			f.Check, f.Severity = RollbackHazard, finding.Info
			f.Message = fmt.Sprintf("%s belongs to Helm release %s, but the history of release %s lists it. %s",
				o, owner, other, threatOfHistory(o, rival))
		}
		a.report(f, other.ID)
	}
}

// longestOperation is three times Helm's default timeout. A revision that is pending for longer is taken to be stuck.
const longestOperation = 15 * time.Minute

// beingAdopted reports whether the claim is that of an operation under way, which has yet to annotate the object.
func (a *audit) beingAdopted(c claim) bool {
	last := c.release().last()
	return strings.HasPrefix(last.Status, "pending-") && a.inv.ReadAt.Sub(time.Unix(last.object.Created, 0)) < longestOperation &&
		c.in(last) != nil && !slices.ContainsFunc(c, func(l listing) bool { return l.revision != last && l.current() })
}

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
		a.gaps = append(a.gaps, a.unseen(secretKind, "",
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

func (a *audit) hookCollisions(release *Release) {
	reported := map[inventory.Key]bool{}
	for _, rev := range slices.Backward(release.revisions) {
		if !rev.current() {
			continue
		}
		for _, hook := range rev.Hooks {
			key := a.key(hook.Entry, release.Namespace)
			if reported[key] {
				continue
			}
			reported[key] = true
			var victims []string
			for _, rival := range a.rivals(key, release.ID) {
				if rival.current() {
					victims = append(victims, rival.release().String())
				}
			}
			if len(victims) > 0 {
				object := a.ref(key, hook.Entry)
				a.report(finding.Finding{
					Check: HookCollision, Severity: finding.Error, Object: object,
					Message: fmt.Sprintf("%s is listed by Helm release %s, and release %s has a hook of that name. %s "+
						"Rename the hook in its chart.", object, text.List(victims, 3), release, hookThreat(release, hook)),
				}, release.ID)
			}
		}
	}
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

var namespaceKind = schema.GroupKind{Kind: "Namespace"}

// mayVanish holds for Jobs and Pods, which end by themselves, and for the retired
// group extensions, whose objects live on in other groups.
func mayVanish(kind schema.GroupKind) bool {
	return kind == schema.GroupKind{Kind: "Pod"} || kind == schema.GroupKind{Group: "batch", Kind: "Job"} || kind.Group == "extensions"
}

func (a *audit) missingObjects(release *Release) {
	deployed := release.lastDeployed()
	if deployed.Status != statusDeployed || release.busy() || !deployed.current() {
		return
	}
	reported := map[inventory.Key]bool{}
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
	o := ix.inv.Get(inventory.Key{GroupKind: namespaceKind, Name: namespace})
	return o != nil && o.Terminating()
}

// provesAbsent also knows that a kind which is not served has no objects.
func (ix *Index) provesAbsent(key inventory.Key) bool {
	catalog := &ix.inv.Catalog
	return ix.inv.ProvesAbsent(key) ||
		catalog.Discovered && catalog.Resource(key.GroupKind) == nil && !catalog.GroupFailed(key.Group) && !ix.inv.Doubts(key)
}
