package helm

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file serves the rules of a controller that embeds Helm, and keeps its records in Secrets.

// ReplacedByHook is the reason of a delete that a hook causes, which heeds no mark on the live object.
const ReplacedByHook = "a hook of that name replaces it"

// CurrentNeeds are all that an upgrade or an uninstall reads of a release's records. They leave its history out.
func CurrentNeeds() []inventory.Need {
	needs := []inventory.Need{secretRecord.Need, secretSpecs.Need, secretChart.Need}
	for i := range needs {
		needs[i].Filter = func(record *inventory.Object) bool { return record.Labels.Get("status") != "superseded" }
	}
	return needs
}

// InSecrets returns the release whose records are Secrets in that namespace, or nil.
func (ix *Index) InSecrets(namespace, name string) *Release {
	for _, release := range ix.byName[name] {
		if release.Store == (Store{graph.Secret, namespace, name}) {
			return release
		}
	}
	return nil
}

// Records are the objects that hold the release's history.
func (r *Release) Records() (records []*inventory.Object) {
	for _, rev := range r.revisions {
		records = append(records, rev.object)
	}
	return records
}

// Current are the records that an uninstall and an upgrade start from.
func (r *Release) Current() []*inventory.Object {
	return slices.Compact([]*inventory.Object{r.last().object, r.lastDeployed().object})
}

// Listed is the manifest of the last revision, if that could be read. An uninstalled release lists nothing.
func (r *Release) Listed() (manifest Manifest, read bool) {
	if r.uninstalled() {
		return Manifest{}, true
	}
	return r.last().Manifest, r.last().readable()
}

// UpgradeUnlocked is Upgrade by a controller, which marks a pending operation as failed and goes on.
func (r *Release) UpgradeUnlocked(next Manifest) (Operation, error) {
	if r.busy() {
		return r.operation(Upgrade, r.lastDeployed(), next)
	}
	return r.Upgrade(next)
}

// PodHooks are the hooks that the operation runs and that run Pods, which can do whatever their rights allow.
func (op Operation) PodHooks() []Hook {
	return slices.DeleteFunc(slices.Clone(op.to.Hooks), func(hook Hook) bool { return !runsPods(hook.Entry) || !op.runs(hook) })
}

// Owns reports whether the object has the label and annotations without which an uninstall by Helm 4.3 or later skips it.
func (id ID) Owns(o *inventory.Object) bool {
	named, _ := annotated(o)
	return named == id && o.Labels.Get(managedByLabel) == "Helm"
}

// Veto says why an object must not be taken out of a release's current record, with the first step to take instead. Most have no reason.
type Veto func(release *Release, o *inventory.Object) (reason, remedy string)

// vetoed lets older records be edited, which a controller does not watch.
func (ix *Index) vetoed(c claim, o *inventory.Object) (reason, remedy string) {
	if ix.Veto == nil || !c.current() {
		return "", ""
	}
	return ix.Veto(c.release(), o)
}
