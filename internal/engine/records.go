package engine

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	operator "k8s.io/apimachinery/pkg/selection"

	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// mostNamesInASelector keeps a request's URL short.
const mostNamesInASelector = 50

// records brings Helm's records in a live inventory up to date, in any namespace,
// by their labels. It reads no other Secret.
type records struct {
	*source.Reading
	drivers []schema.GroupKind
}

// recordsOf asks again only for the kinds that the scan could list.
func recordsOf(reading *source.Reading) records {
	return records{reading, slices.DeleteFunc(slices.Clone(helm.Drivers), func(driver schema.GroupKind) bool {
		return !reading.Covers(inventory.Scope{GroupKind: driver, Namespace: reading.Namespace})
	})}
}

// discoverRecords learns what the cluster serves, and lists nothing yet.
func discoverRecords(ctx context.Context, from source.Source, namespace string) (records, error) {
	reading, err := from.Discover(ctx, namespace)
	return records{reading, helm.Drivers}, err
}

// listed is what a list of records showed.
type listed struct {
	// moved are the stores whose records were not as the inventory had them.
	moved []helm.Store
	gaps  []inventory.Gap
}

// list reads the metadata of every record in the namespace or, with none, in the cluster.
func (r records) list(ctx context.Context, namespace string) listed {
	return r.listAll(ctx, namespace, nil)
}

// fetchAll is list with the bodies.
func (r records) fetchAll(ctx context.Context, namespace string) listed {
	return r.listAll(ctx, namespace, helm.Needs())
}

func (r records) listAll(ctx context.Context, namespace string, needs []inventory.Need) listed {
	result := r.merge(ctx, namespace, helm.RecordSelector, needs)
	if len(result.gaps) == 0 && len(r.drivers) == len(helm.Drivers) {
		r.Cover(inventory.Scope{GroupKind: helm.Records, Namespace: namespace})
	}
	return result
}

// fetch reads the whole history of the releases with those names.
func (r records) fetch(ctx context.Context, namespace string, names ...string) []inventory.Gap {
	return r.fetchWith(ctx, helm.Needs(), namespace, names...)
}

func (r records) fetchWith(ctx context.Context, needs []inventory.Need, namespace string, names ...string) (gaps []inventory.Gap) {
	for _, selector := range selectorsOf(names) {
		gaps = append(gaps, r.merge(ctx, namespace, selector, needs).gaps...)
	}
	return gaps
}

// refresh reads the releases with those names again, and fetches the bodies of those that moved.
func (r records) refresh(ctx context.Context, namespace string, names []string) (result listed) {
	for _, selector := range selectorsOf(names) {
		part := r.merge(ctx, namespace, selector, nil)
		result.moved = append(result.moved, part.moved...)
		var moved []string
		for _, store := range part.moved {
			moved = append(moved, store.Name)
		}
		result.gaps = slices.Concat(result.gaps, part.gaps, r.fetch(ctx, namespace, moved...))
	}
	return result
}

// fetchCurrent reads what every release lists now, and leaves their histories.
func (r records) fetchCurrent(ctx context.Context, namespace string) []inventory.Gap {
	gaps := r.list(ctx, namespace).gaps
	if len(gaps) == len(r.drivers) {
		return gaps
	}
	gaps = append(gaps, r.fetchUnsuperseded(ctx, namespace)...)
	var names []string
	for _, record := range helm.NewIndex(r.Inventory).UnreadCurrent() {
		names = append(names, helm.StoreOf(record).Name)
	}
	return append(gaps, r.fetch(ctx, namespace, names...)...)
}

// fetchUnsuperseded is one list for each driver, which brings about one record of each release.
func (r records) fetchUnsuperseded(ctx context.Context, namespace string) []inventory.Gap {
	recent, _ := labels.NewRequirement("status", operator.NotEquals, []string{"superseded"}) // constant, and valid
	return r.merge(ctx, namespace, helm.RecordSelector.Add(*recent), helm.Needs()).gaps
}

// selectorsOf leaves out a name that cannot be a label's value, since no record has it.
func selectorsOf(names []string) []labels.Selector {
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		_, err := labels.NewRequirement("name", operator.Equals, []string{name})
		return err != nil
	})
	var selectors []labels.Selector
	for some := range slices.Chunk(names, mostNamesInASelector) {
		named, _ := labels.NewRequirement("name", operator.In, some)
		selectors = append(selectors, helm.RecordSelector.Add(*named))
	}
	return selectors
}

// merge makes the inventory agree with one list of each driver.
func (r records) merge(ctx context.Context, namespace string, selector labels.Selector, needs []inventory.Need) (result listed) {
	listings := make([]source.Listing, len(r.drivers))
	for i, driver := range r.drivers {
		listings[i] = source.Listing{Scope: inventory.Scope{GroupKind: driver, Namespace: namespace}, Selector: selector, Needs: needs}
	}
	var changed []*inventory.Object
	changed, result.gaps = r.Relist(ctx, listings...)
	for _, o := range changed {
		result.moved = append(result.moved, helm.StoreOf(o))
	}
	for _, driver := range r.drivers {
		for o := range r.EachOfKind(driver) {
			if len(o.Owners) > 0 && helm.IsRecord(o) && o.Namespace != cmp.Or(r.Namespace, o.Namespace) && !r.Covers(inventory.Scope{GroupKind: driver, Namespace: o.Namespace}) {
				o.Owners = nil // they were not read, and it is here only as a record
			}
		}
	}
	return result
}
