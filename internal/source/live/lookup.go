package live

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	// A list replaces GETs if it saves at least fewestToList, and brings at most itemsPerGet objects for each.
	fewestToList = 16
	itemsPerGet  = 20
	// failuresToGiveUp is how many GETs of one resource fail before the rest are not sent.
	failuresToGiveUp = 3
)

// lookup is a set of objects to read by name.
type lookup struct {
	keys map[inventory.Key]bool
	// refine, if set, adjusts each query before it is sent.
	refine func(*query)
	// listProves takes a list's word that an object is gone; otherwise a GET has to say so.
	listProves bool
}

// sighting is what a look-up found: the object, nothing, or a failure.
type sighting struct {
	object *inventory.Object
	err    error
}

// look reads objects by name: with lists where they are many, and with a GET for each of the
// rest. Keys whose resource is unknown or excluded are left out of the result.
func (c *Client) look(ctx context.Context, inv *inventory.Inventory, l lookup) map[inventory.Key]sighting {
	queries := map[schema.GroupKind]query{}
	byKind := map[schema.GroupKind][]inventory.Key{}
	for key := range l.keys {
		byKind[key.GroupKind] = append(byKind[key.GroupKind], key)
	}
	var lists []query
	for kind, keys := range byKind {
		r := inv.Catalog.Resource(kind)
		if r == nil || excluded(inv, r) {
			continue
		}
		q := query{resource: r}
		if l.refine != nil {
			l.refine(&q)
		}
		queries[kind] = q
		lists = append(lists, worthListing(inv, q, keys)...)
	}

	var mu sync.Mutex
	seen := make(map[inventory.Key]sighting, len(l.keys))
	listed := map[inventory.Scope]bool{}
	c.inParallel(len(lists), func(i int) {
		objects, err := c.list(ctx, lists[i])
		mu.Lock()
		defer mu.Unlock()
		listed[lists[i].scope()] = err == nil
		for _, o := range objects {
			if l.keys[o.Key()] {
				seen[o.Key()] = sighting{object: o}
			}
		}
	})

	var rest []inventory.Key
	for kind := range queries {
		for _, key := range byKind[kind] {
			switch _, found := seen[key]; {
			case found:
			case l.listProves && (listed[inventory.Scope{GroupKind: kind}] || listed[inventory.Scope{GroupKind: kind, Namespace: key.Namespace}]):
				seen[key] = sighting{}
			default:
				rest = append(rest, key)
			}
		}
	}
	var failing breaker
	c.inParallel(len(rest), func(i int) {
		key, q := rest[i], queries[rest[i].GroupKind]
		q.namespace, q.labels = key.Namespace, ""
		result := sighting{err: failing.tripped(q.scope())}
		if result.err == nil {
			result.object, result.err = c.getOrList(ctx, q, key.Name)
			failing.record(q.scope(), result.err)
		}
		mu.Lock()
		defer mu.Unlock()
		seen[key] = result
	})
	return seen
}

// worthListing returns the lists that are cheaper than a GET for each of their keys.
func worthListing(inv *inventory.Inventory, q query, keys []inventory.Key) []query {
	if len(keys) < fewestToList {
		return nil
	}
	selector, err := labels.Parse(q.labels)
	if err != nil {
		return nil
	}
	total, sizes, sought := 0, map[string]int{}, map[string]int{}
	for o := range inv.EachOfKind(q.resource.GroupKind()) {
		if selector.Matches(o.Labels) {
			total++
			sizes[o.Namespace]++
		}
	}
	for _, key := range keys {
		sought[key.Namespace]++
	}
	// Only a list that has worked before is of a known size.
	if len(sought) > 1 && total <= len(keys)*itemsPerGet && inv.Covers(q.scope()) {
		return []query{q}
	}
	var lists []query
	for namespace, n := range sought {
		if q.namespace = namespace; n >= fewestToList && sizes[namespace] <= n*itemsPerGet && inv.Covers(q.scope()) {
			lists = append(lists, q)
		}
	}
	return lists
}

// breaker keeps a resource that hangs or refuses from being asked thousands of times.
type breaker struct {
	mu       sync.Mutex
	failures map[inventory.Scope][]error
}

func (b *breaker) record(scope inventory.Scope, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	everywhere := inventory.Scope{GroupKind: scope.GroupKind}
	if err == nil {
		delete(b.failures, scope)
		delete(b.failures, everywhere)
		return
	}
	if !apierrors.IsForbidden(err) { // rights differ between namespaces; health does not
		scope = everywhere
	}
	if b.failures == nil {
		b.failures = map[inventory.Scope][]error{}
	}
	b.failures[scope] = append(b.failures[scope], err)
}

func (b *breaker) tripped(scope inventory.Scope) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, within := range []inventory.Scope{scope, {GroupKind: scope.GroupKind}} {
		if failures := b.failures[within]; len(failures) >= failuresToGiveUp {
			return failures[0]
		}
	}
	return nil
}
