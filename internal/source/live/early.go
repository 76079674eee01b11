package live

import (
	"context"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// certainNeeds are those of a resource that do not depend on the rest of the metadata, so that a scan can serve them early.
func (s *scan) certainNeeds(r *inventory.Resource) []inventory.Need {
	return slices.DeleteFunc(slices.Clone(s.Needs), func(n inventory.Need) bool {
		return n.Wanted != nil || !slices.Contains(n.Kinds, r.GroupKind())
	})
}

// bodiesAtOnce spares a second list where every body of the resource is needed anyway.
func (s *scan) bodiesAtOnce(q *query) {
	if certain := s.certainNeeds(q.resource); slices.ContainsFunc(certain, func(n inventory.Need) bool { return n.Selector == nil }) {
		s.details.serve(q, certain, nil)
	}
}

// bodiesMeanwhile lists the many bodies that a label picks while the other resources are being listed.
// What it fails to get, or finds changed, is left for collectDetails.
func (s *scan) bodiesMeanwhile(ctx context.Context, q query, listed []*inventory.Object) {
	certain := s.certainNeeds(q.resource)
	if len(certain) == 0 || commonSelector(certain) == "" {
		return
	}
	picked := map[inventory.Key]*inventory.Object{}
	for _, o := range listed {
		if certain[0].Applies(o) {
			picked[o.Key()] = o
		}
	}
	if len(picked) < fewestToList {
		return
	}
	q.labels, q.counted = commonSelector(certain), nil
	(&collector{inv: s.inv}).serve(&q, certain, nil)
	bodies, _ := s.list(ctx, q)
	for _, o := range bodies {
		if known := picked[o.Key()]; known != nil && known.UID == o.UID && known.ResourceVersion == o.ResourceVersion {
			known.Details = o.Details
		}
	}
}
