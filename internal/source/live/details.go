package live

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// collector reduces bodies to details, from several goroutines.
type collector struct {
	inv  *inventory.Inventory
	mu   sync.Mutex
	gaps []inventory.Gap
}

// serve has the query collect the needs' details of the wanted objects or, if that is nil, of all.
func (c *collector) serve(q *query, needs []inventory.Need, wanted map[inventory.Key]bool) {
	needs = slices.DeleteFunc(slices.Clone(needs), func(n inventory.Need) bool { return !slices.Contains(n.Kinds, q.resource.GroupKind()) })
	collect := func(o *inventory.Object, one func(inventory.Need)) {
		for _, need := range needs {
			if need.Applies(o) && (wanted == nil || wanted[o.Key()]) {
				one(need)
			}
		}
	}
	q.reduce = func(o *inventory.Object, body []byte) error {
		collect(o, func(need inventory.Need) { c.note(need, o, need.Collect(o, body)) })
		return nil
	}
	if len(needs) > 0 && !slices.ContainsFunc(needs, func(n inventory.Need) bool { return !n.ReadsOnlyData() }) {
		q.reduceData = func(o *inventory.Object, data inventory.Data) {
			collect(o, func(need inventory.Need) { need.CollectData(o, data) })
		}
	}
}

func (c *collector) note(need inventory.Need, o *inventory.Object, failure error) {
	if failure == nil {
		return
	}
	gap := need.Missing(c.inv, o)
	gap.Message = failure.Error()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gaps = append(c.gaps, gap)
}

func (c *collector) flush() { c.inv.AddGaps(c.gaps...) }

type filter = func(*inventory.Object) bool

// CollectDetails fetches the details that the needs want and the objects lack, for a caller that can tell which
// it wants only after Read. Objects that changed meanwhile are updated, and it returns those that Recheck would.
func (c *Client) CollectDetails(ctx context.Context, inv *inventory.Inventory, needs []inventory.Need) map[inventory.Key]bool {
	return c.collectDetails(ctx, inv, nil, needs).unsettled
}

// collectDetails fetches the bodies that the needs want and the objects lack: among
// some objects or, if that is nil, among all. It returns what the bodies showed to have changed.
func (c *Client) collectDetails(ctx context.Context, inv *inventory.Inventory, among map[*inventory.Object]bool, needs []inventory.Need) changes {
	wanted := map[inventory.Key]bool{}
	needsOf := map[schema.GroupKind][]inventory.Need{}
	filters := map[*inventory.Need]func() filter{}
	for _, need := range needs {
		first := cmp.Or(need.WantedWith, &need)
		if filters[first] == nil {
			filters[first] = sync.OnceValue(func() filter { return need.Wanted(inv) })
		}
		for _, o := range lacking(inv, among, need, filters[first]) {
			wanted[o.Key()] = true
			if !slices.ContainsFunc(needsOf[o.GroupKind()], func(n inventory.Need) bool { return n.Name == need.Name }) {
				needsOf[o.GroupKind()] = append(needsOf[o.GroupKind()], need)
			}
		}
	}
	details := &collector{inv: inv}
	seen := c.look(ctx, inv, lookup{keys: wanted, refine: func(q *query) {
		q.labels = commonSelector(needsOf[q.resource.GroupKind()])
		details.serve(q, needs, wanted) // every need, since a newer body replaces all of an object's details
	}})
	details.flush()
	for key, sighting := range seen {
		if sighting.err != nil { // the object is still known from its list
			inv.AddGapOnce(GapOf(inv.Catalog.ResourceName(key.GroupKind), key.Namespace, sighting.err))
			delete(seen, key)
		}
	}
	return update(inv, seen)
}

func lacking(inv *inventory.Inventory, among map[*inventory.Object]bool, need inventory.Need, wanted func() filter) []*inventory.Object {
	var objects []*inventory.Object
	for _, kind := range need.Kinds {
		for o := range inv.EachOfKind(kind) {
			if o.Details.Get(need.Name) == nil && (among == nil || among[o]) && need.Applies(o) && (need.Wanted == nil || wanted()(o)) {
				objects = append(objects, o)
			}
		}
	}
	return objects
}

// commonSelector is the label selector that all the needs have, or "".
func commonSelector(needs []inventory.Need) string {
	for _, need := range needs {
		if need.Selector == nil || need.Selector.String() != needs[0].Selector.String() {
			return ""
		}
	}
	return needs[0].Selector.String()
}
