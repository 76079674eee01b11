package helm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Keys lists the objects that a manifest means, as a release in that namespace would install it. Hooks are left out.
func (ix *Index) Keys(manifest Manifest, namespace string) []inventory.Key {
	keys := make([]inventory.Key, len(manifest.Objects))
	for i, entry := range manifest.Objects {
		keys[i] = ix.key(entry, namespace)
	}
	return keys
}

func (ix *Index) keySet(manifest Manifest, namespace string) map[inventory.Key]bool {
	keys := map[inventory.Key]bool{}
	for _, key := range ix.Keys(manifest, namespace) {
		keys[key] = true
	}
	return keys
}

// Transfer plans to give objects to a release, which need not exist yet. They leave
// every other release's records first, so that none is ever contested. The gaps are
// records that were not seen; if any object cannot be moved safely, nothing is planned.
func (ix *Index) Transfer(objects []*inventory.Object, to ID) (*plan.Plan, []inventory.Gap, error) {
	p := &plan.Plan{}
	var removals removals
	hooks := ix.deletingHooks(to)
	for _, o := range objects {
		if err := ix.transferable(o, to); err != nil {
			return nil, nil, fmt.Errorf("cannot transfer %s: %w", o, err)
		}
		for _, hook := range hooks[o.Key()] {
			if hook.revision.current() {
				return nil, nil, fmt.Errorf("cannot transfer %s: release %s has a hook of that name. %s "+
					"Take the hook out of that chart, and upgrade first", o, hook.revision.release, hook.threat())
			}
			p.Warn(fmt.Sprintf("%s has the name of a hook in the history of release %s. %s", o, hook.revision.release, hook.threat()))
		}
		for _, rival := range ix.rivals(o.Key(), to) {
			removals.add(o, rival)
		}
	}
	released := map[*inventory.Object][]*plan.Change{}
	for _, r := range removals {
		last := r.plan(p)
		for _, o := range r.objects {
			released[o] = append(released[o], last)
		}
	}
	unchanged := noRevisionAfter(0, Store{graph.Secret, to.Namespace, to.Name}, to)
	if target, err := ix.Find(to); err == nil {
		unchanged = noRevisionAfter(target.last().Revision, target.Store, to)
	} else if len(removals) > 0 {
		unchanged.Object.Kind = removals[0].release.Store.Driver.Kind
	}
	var unlisted []string
	for _, o := range objects {
		change := p.Patch(o, "give it to release "+to.String()).After(released[o]...).
			SetLabel(managedByLabel, "Helm").SetAnnotation(nameAnnotation, to.Name).SetAnnotation(namespaceAnnotation, to.Namespace)
		// Undone alone, or once the new release lists the object, this would make it contested.
		change.UndoGuards = []plan.Guard{unchanged}
		if len(released[o]) > 0 {
			change.UndoGroup = released[o][0].UndoGroup
		}
		if !change.Empty() && !ix.listsNow(to, o.Key()) {
			unlisted = append(unlisted, o.String())
		}
	}
	if len(unlisted) > 0 {
		next := "Upgrade it to"
		if !ix.mayBeRecorded(to) {
			next = "It has no record yet: check the name, and install it from"
		}
		p.Warn(fmt.Sprintf("Release %s does not list %s. %s a chart that does, without %s: a failure could delete what it adopts.",
			to, text.List(unlisted, namedInASentence), next, revertsOnFailure))
	}
	return p, ix.unseenRivals("another Helm release may list the objects", Namespaces(objects, to)), nil
}

func (ix *Index) transferable(o *inventory.Object, to ID) error {
	if IsRecord(o) {
		return fmt.Errorf("it is a record of release %s", StoreOf(o).Name)
	}
	if o.Terminating() {
		return errors.New("it is being deleted")
	}
	if from, names := ix.named(o); names && from != to {
		if !ix.mayBeRecorded(from) && !ListedRecords(ix.inv, "") {
			return fmt.Errorf("the records of its release %s could not be read, so that release could still delete it", from)
		}
		if err := ix.editable(from); err != nil {
			return err
		}
	}
	for _, rival := range ix.rivals(o.Key(), to) {
		if reason, remedy := ix.vetoed(rival, o); remedy != "" {
			return fmt.Errorf("%s. The first step is: %s", reason, remedy)
		} else if reason != "" {
			return errors.New(reason)
		}
		if err := rival.release().editable(); err != nil {
			return err
		}
	}
	for _, release := range ix.releases {
		if release.ID == to && release.busy() {
			return release.editable()
		}
	}
	return nil
}

func (ix *Index) editable(id ID) error {
	for _, release := range ix.byName[id.Name] {
		if err := release.editable(); err != nil && release.ID == id {
			return err
		}
	}
	return nil
}

// unseenRivals are the gaps in what the cluster's releases are known to list now. Helm cannot
// act on a corrupt record either, so one in a far namespace does not hold up everyone's pipeline.
func (ix *Index) unseenRivals(message string, near []string) []inventory.Gap {
	gaps := ix.unlistedRecords(message)
	for _, release := range ix.releases {
		for _, rev := range release.revisions {
			corrupt := rev.Problem == errNotBase64.Error() || rev.Problem == errNotGzip.Error() || rev.Problem == errNotJSON.Error()
			if !rev.readable() && rev.current() && (!corrupt || slices.Contains(near, release.Namespace)) {
				gaps = append(gaps, ix.unread(rev))
			}
		}
	}
	return gaps
}

// Namespaces lists those of a release, of some objects, and of the releases that they name.
func Namespaces(objects []*inventory.Object, release ID) []string {
	namespaces := []string{release.Namespace}
	for _, o := range objects {
		namespaces = append(namespaces, o.Namespace, o.Annotations.Get(namespaceAnnotation))
	}
	slices.Sort(namespaces)
	return slices.DeleteFunc(slices.Compact(namespaces), func(namespace string) bool { return namespace == "" })
}

func transferCommand(o *inventory.Object, to ID) string {
	return finding.Remedy("transfer", o, "--to-release", to.String())
}
