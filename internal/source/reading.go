package source

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// Reading is an inventory, and the way to read more into it. Of a dump there is no more, so those methods do nothing.
type Reading struct {
	*inventory.Inventory
	Files  dump.Stats
	client *live.Client // nil for a dump

	source Source
	// needs are those of the first read, which hold for whatever is listed later too.
	needs     []inventory.Need
	tried     tried
	unsettled map[inventory.Key]bool
}

// Live reports whether a cluster was read.
func (r *Reading) Live() bool { return r.client != nil }

// Listing is one list request.
type Listing = live.Listing

// Relist sends the listings, whatever was read before, and makes the inventory agree with them. It returns the objects
// that were new, changed or gone. It returns the gaps too, and leaves it to the caller to add those that bear on the answer.
func (r *Reading) Relist(ctx context.Context, listings ...Listing) (changed []*inventory.Object, gaps []inventory.Gap) {
	if !r.Live() {
		return nil, nil
	}
	for i, merged := range r.client.Merge(ctx, r.Inventory, listings) {
		if changed = append(changed, merged.Changed...); merged.Err != nil {
			gaps = append(gaps, r.gapOf(listings[i].Scope, merged.Err))
		}
	}
	return changed, gaps
}

func (r *Reading) gapOf(scope inventory.Scope, err error) inventory.Gap {
	return live.GapOf(r.Catalog.ResourceName(scope.GroupKind), scope.Namespace, err)
}

// Peek reads a detail on which no outcome depends: of those objects, and of all in those scopes. It returns
// records of its own, and leaves the inventory and its gaps as they are.
func (r *Reading) Peek(ctx context.Context, need inventory.Need, objects []*inventory.Object, scopes []inventory.Scope) (read []*inventory.Object, failed []inventory.Scope) {
	if !r.Live() || len(objects)+len(scopes) == 0 {
		return nil, scopes
	}
	return r.client.Peek(ctx, r.Inventory, need, objects, scopes)
}

// Confirm asks for those names directly, with the needs' details. One that cannot be read is doubted, and is a gap.
func (r *Reading) Confirm(ctx context.Context, keys []inventory.Key, needs []inventory.Need) error {
	if r.Live() && len(keys) > 0 {
		_ = r.client.Confirm(ctx, r.Inventory, keys, needs) // it fails only when ctx ends
	}
	return Interruption(ctx)
}

// Unconfirmed returns those of the names given to Confirm on which a GET has not had the last word.
func (r *Reading) Unconfirmed(keys []inventory.Key) []inventory.Key {
	return slices.DeleteFunc(slices.Clone(keys), func(key inventory.Key) bool {
		return r.Live() && r.Catalog.Resource(key.GroupKind) != nil && !r.Doubts(key)
	})
}

// Recheck reads suspects and their owners again, once the caller has let the cluster settle. Unsettled then tells which changed.
func (r *Reading) Recheck(ctx context.Context, suspects []*inventory.Object, needs []inventory.Need) error {
	if r.Live() {
		unsettled, _ := r.client.Recheck(ctx, r.Inventory, suspects, needs) // it fails only when ctx ends
		maps.Copy(unsettled, r.unsettled)
		r.unsettled = unsettled
	}
	return Interruption(ctx)
}

// ListedAt is a time by which a cluster's objects of those kinds had been read. For a kind that was not listed, that is now.
func (r *Reading) ListedAt(kinds ...schema.GroupKind) (latest time.Time) {
	for _, kind := range kinds {
		if at := cmp.Or(r.client.ListedAt(kind), time.Now()); at.After(latest) {
			latest = at
		}
	}
	return latest
}

// Unsettled reports whether the object's ownership was seen to change, by Recheck or by a read after it.
func (r *Reading) Unsettled(key inventory.Key) bool { return r.unsettled[key] }

func (r *Reading) noteUnsettled(keys map[inventory.Key]bool) {
	if r.unsettled != nil {
		maps.Copy(r.unsettled, keys)
	}
}

// Rediscover learns those of the keys' kinds that have been installed since discovery, and reports whether there were any.
// A key whose kind it cannot ask about is doubted.
func (r *Reading) Rediscover(ctx context.Context, keys []inventory.Key) (learnt bool) {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key inventory.Key) bool { return r.Catalog.Resource(key.GroupKind) != nil })
	if len(keys) == 0 || !r.Live() {
		return false
	}
	catalog, _, err := r.client.Discover(ctx)
	for _, key := range keys {
		if resource := catalog.Resource(key.GroupKind); resource != nil {
			r.Catalog.Add(*resource)
			learnt = true
		} else if err != nil || catalog.GroupFailed(key.Group) {
			r.Doubt(key)
		}
	}
	return learnt
}

// Body returns one object of a cluster whole, as JSON. apierrors.IsNotFound holds only if it is absent.
func (r *Reading) Body(ctx context.Context, ref inventory.Ref) ([]byte, error) {
	return r.client.Get(ctx, ref)
}

// SnapshotNamespace is the namespace of a snapshot that was taken without -A, if nothing else was read.
func (r *Reading) SnapshotNamespace() string {
	if r.Files.Files != 1 {
		return ""
	}
	return r.Namespace
}

// CheckNamespace refuses a namespace that does not exist, where a typing
// mistake would otherwise pass for a clean result.
func (r *Reading) CheckNamespace(namespace string) error {
	if own := r.SnapshotNamespace(); namespace != "" && own != "" && own != namespace {
		return fmt.Errorf("the snapshot is of namespace %q, not %q: take one with -A, or of that namespace", own, namespace)
	}
	if namespace == "" || slices.ContainsFunc(r.Objects(), func(o *inventory.Object) bool { return o.Namespace == namespace }) {
		return nil
	}
	key := inventory.Key{GroupKind: schema.GroupKind{Kind: "Namespace"}, Name: namespace}
	switch {
	case r.Live() && r.ProvesAbsent(key):
		return fmt.Errorf("namespace %q %w", namespace, inventory.ErrNotFound)
	case !r.Live() && r.Get(key) == nil:
		return fmt.Errorf("the dump holds nothing in namespace %q", namespace)
	default:
		return nil
	}
}
