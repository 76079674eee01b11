package helm

import (
	"maps"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// What follows tells a live reader what else to read, since a release reaches
// across namespaces and a scan is not of one moment.

// Unrecorded lists, by namespace, the releases that audited objects name and of which no record was seen.
func (ix *Index) Unrecorded() map[string][]string {
	names := map[string][]string{}
	for _, o := range ix.inv.Objects() {
		if id, named := annotated(o); named && !o.Terminating() && ix.unrecorded(o, id) {
			names[id.Namespace] = append(names[id.Namespace], id.Name)
		}
	}
	return names
}

// Unlooked lists what the audited releases list, or have a hook on, outside all that was read.
func (ix *Index) Unlooked() []inventory.Key {
	keys := map[inventory.Key]bool{}
	add := func(key inventory.Key) {
		if key.Namespace != "" && !ix.concerns(key.Namespace) && ix.inv.Get(key) == nil {
			keys[key] = true
		}
	}
	for key, listings := range ix.listedBy {
		if slices.ContainsFunc(listings, func(l listing) bool { return ix.inScope(l.release) }) {
			add(key)
		}
	}
	for _, release := range ix.releases {
		if ix.inScope(release) {
			for _, hook := range ix.armedHooks(release) {
				add(hook.key)
			}
		}
	}
	return slices.Collect(maps.Keys(keys))
}

// Suspects returns the objects of the findings that a helm operation during the
// scan could have caused, each with the names of the releases that it involves.
func (ix *Index) Suspects() map[inventory.Key][]string {
	suspects := map[inventory.Key][]string{}
	findings, _ := ix.Audit()
	for _, f := range findings {
		if f.Check == RecordUnreadable {
			continue
		}
		key := f.Object.Key()
		suspects[key] = append(suspects[key], f.Owner.Name)
		if f.Check == KindUnserved { // the kind may have been installed since discovery
			for _, release := range ix.byName[f.Owner.Name] {
				for _, entry := range slices.Concat(ix.unserved(release.lastDeployed()), ix.unserved(release.last())) {
					absent := ix.key(entry, release.Namespace)
					suspects[absent] = append(suspects[absent], f.Owner.Name)
				}
			}
		}
		for _, c := range ix.claims(key) {
			suspects[key] = append(suspects[key], c.release().Name)
		}
	}
	return suspects
}

// StoredIn lists the namespaces in which records of releases of those names were seen.
func (ix *Index) StoredIn(names []string) []string {
	var namespaces []string
	for _, name := range names {
		for _, release := range ix.byName[name] {
			namespaces = append(namespaces, release.Store.Namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// UnreadCurrent lists the records of current revisions whose bodies were not read.
func (ix *Index) UnreadCurrent() []*inventory.Object {
	var records []*inventory.Object
	for _, release := range ix.releases {
		for _, rev := range release.revisions {
			if !rev.collected && rev.current() {
				records = append(records, rev.object)
			}
		}
	}
	return records
}

// InUse reports whether a release is stored in the audited namespace, or is named by an object there.
// Otherwise nothing there can be contested.
func (ix *Index) InUse() bool {
	return slices.ContainsFunc(ix.releases, ix.inScope) ||
		slices.ContainsFunc(ix.inv.Objects(), func(o *inventory.Object) bool { return ix.concerns(o.Namespace) && NamesRelease(o) })
}

func (ix *Index) storedIn(store Store) *Release {
	if i := slices.IndexFunc(ix.byName[store.Name], func(r *Release) bool { return r.Store == store }); i >= 0 {
		return ix.byName[store.Name][i]
	}
	return nil
}

// PartlyRead reports whether the store has a record whose body was not read.
func (ix *Index) PartlyRead(store Store) bool {
	release := ix.storedIn(store)
	return release != nil && release.newest(func(rev *revision) bool { return !rev.collected }) != nil
}

// BearsOn tells a release that may have to do with an object from one that only has the same name, in another namespace.
func (ix *Index) BearsOn(store Store, key inventory.Key) bool {
	release := ix.storedIn(store)
	if release == nil || release.newest((*revision).readable) == nil {
		return true
	}
	if o := ix.inv.Get(key); o != nil && o.Annotations.Get(namespaceAnnotation) == release.Namespace {
		return true
	}
	return key.Namespace == release.Namespace || key.Namespace == store.Namespace ||
		slices.ContainsFunc(ix.listedBy[key], func(l listing) bool { return l.release == release }) ||
		slices.ContainsFunc(ix.armedHooks(release), func(hook armedHook) bool { return hook.key == key })
}

// Involved lists the stores that bear on the suspects, by namespace.
func (ix *Index) Involved(suspects map[inventory.Key][]string) (stores []Store) {
	involved := map[*Release]bool{}
	for key, names := range suspects {
		for _, name := range names {
			for _, release := range ix.byName[name] {
				involved[release] = involved[release] || ix.BearsOn(release.Store, key)
			}
		}
	}
	for _, release := range ix.releases {
		if involved[release] {
			stores = append(stores, release.Store)
		}
	}
	return stores
}
