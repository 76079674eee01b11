package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
)

// confirmRounds is how often a release that keeps changing is read before it becomes a gap.
const confirmRounds = 3

// followReleases reads what Helm's checks need from outside the namespace. Where Helm is not in use, that is nothing.
func (found *inspection) followReleases(ctx context.Context, targets []selection.Target) {
	if found.namespace == "" {
		return
	}
	stored := recordsOf(found.Reading)
	// For objects that are asked about by name, every release's history is searched.
	searched := slices.ContainsFunc(targets, func(t selection.Target) bool { return t.Name != "" }) &&
		slices.ContainsFunc(found.selection.Objects(found.Inventory), helm.NamesRelease) && len(stored.fetchAll(ctx, "").gaps) == 0
	ix := helm.NewIndex(found.Inventory)
	if unrecorded := ix.Unrecorded(); len(unrecorded) > 0 {
		for namespace, names := range unrecorded {
			stored.fetch(ctx, namespace, names...) // a failure is made good, or reported, below
		}
		ix = helm.NewIndex(found.Inventory)
	}
	// The release is gone, or a tool such as Flux stores it in a third namespace.
	if names := slices.Concat(slices.Collect(maps.Values(ix.Unrecorded()))...); len(names) > 0 {
		found.AddGaps(slices.Concat(stored.list(ctx, "").gaps, stored.fetch(ctx, "", names...))...)
		ix = helm.NewIndex(found.Inventory)
	}
	// Any release may list an object here, and only its records say so. The history of one that does is read when that is confirmed.
	if !searched && ix.InUse() {
		found.AddGaps(stored.fetchUnsuperseded(ctx, "")...)
		ix = helm.NewIndex(found.Inventory)
	}
	_ = found.Confirm(ctx, ix.Unlooked(), found.needs) // what ctx's end leaves unread is a gap
}

// confirmReleases keeps a helm operation from raising a false alarm. A finding
// stands if its object was read between two equal lists of its releases' records.
func (found *inspection) confirmReleases(ctx context.Context) {
	ix := helm.NewIndex(found.Inventory)
	suspects := ix.Suspects()
	unsettled := slices.Collect(maps.Keys(suspects))
	for round := 0; round < confirmRounds && len(unsettled) > 0; round++ {
		keys, names := slices.Collect(maps.Keys(suspects)), slices.Concat(slices.Collect(maps.Values(suspects))...)
		namespaces := []string{""}
		if found.namespace != "" && !helm.ListedRecords(found.Inventory, "") {
			namespaces = nil
			for _, store := range ix.Involved(suspects) {
				namespaces = append(namespaces, store.Namespace)
			}
			namespaces = slices.Compact(namespaces)
		}
		before := found.refreshRecords(ctx, namespaces, names)
		before.gaps = append(before.gaps, found.completeHistories(ctx, suspects)...)
		found.Rediscover(ctx, keys)
		_ = found.Confirm(ctx, keys, found.needs) // what ctx's end leaves unread is doubted
		after := found.refreshRecords(ctx, namespaces, names)
		if gaps := slices.Concat(before.gaps, after.gaps); len(gaps) > 0 {
			found.AddGaps(gaps...)
			unsettled = keys
			break
		}

		checked := suspects
		ix = helm.NewIndex(found.Inventory)
		suspects, unsettled = ix.Suspects(), nil
		for key, involved := range suspects {
			if slices.ContainsFunc(involved, func(name string) bool { return !slices.Contains(checked[key], name) }) ||
				slices.ContainsFunc(after.moved, func(store helm.Store) bool { return slices.Contains(involved, store.Name) && ix.BearsOn(store, key) }) {
				unsettled = append(unsettled, key)
			}
		}
	}
	for _, key := range unsettled {
		found.Doubt(key)
	}
}

func (found *inspection) refreshRecords(ctx context.Context, namespaces, names []string) (result listed) {
	for _, namespace := range namespaces {
		part := recordsOf(found.Reading).refresh(ctx, namespace, names)
		result.moved, result.gaps = append(result.moved, part.moved...), append(result.gaps, part.gaps...)
	}
	return result
}

// completeHistories reads those records of the suspects' releases of which only the metadata was listed.
func (found *inspection) completeHistories(ctx context.Context, suspects map[inventory.Key][]string) (gaps []inventory.Gap) {
	ix := helm.NewIndex(found.Inventory)
	for _, store := range ix.Involved(suspects) {
		if ix.PartlyRead(store) {
			gaps = append(gaps, recordsOf(found.Reading).fetch(ctx, store.Namespace, store.Name)...)
		}
	}
	return gaps
}
