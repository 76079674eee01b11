package graph

import (
	"runtime"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// survey is the few objects that an audit has to look at more closely.
type survey struct {
	terminating, suspects []*inventory.Object
	// ownedOwners have both dependents and owners, as each member of a cycle has. One may be listed twice.
	ownedOwners []*inventory.Object
}

// surveyAll resolves every reference once, on all cores: nothing else runs while it does.
func (g *Graph) surveyAll() (all survey) {
	const leastShare = 4096
	objects := g.inv.Objects()
	shares := slices.Collect(slices.Chunk(objects, max(leastShare, len(objects)/runtime.GOMAXPROCS(0)+1)))
	parts := make([]survey, len(shares))
	var running sync.WaitGroup
	for i, share := range shares {
		running.Go(func() { parts[i] = g.surveyOf(share) })
	}
	running.Wait()
	for _, part := range parts {
		all = survey{append(all.terminating, part.terminating...), append(all.suspects, part.suspects...), append(all.ownedOwners, part.ownedOwners...)}
	}
	all.suspects = slices.Clip(all.suspects)
	return all
}

func (g *Graph) surveyOf(objects []*inventory.Object) (s survey) {
	var last *inventory.Object
	suspect := false
	for _, o := range objects {
		if o.Terminating() {
			s.terminating = push(s.terminating, o)
		}
		if len(o.Owners) == 0 {
			continue
		}
		if !siblings(last, o) {
			last, suspect = o, false
			for _, ref := range o.Owners {
				link := g.Resolve(o, ref)
				if suspect = suspect || link.Class != Solid; link.Resolves() && len(link.Owner.Owners) > 0 {
					s.ownedOwners = push(s.ownedOwners, link.Owner)
				}
			}
		}
		if suspect {
			s.suspects = push(s.suspects, o)
		}
	}
	return s
}

// siblings reports whether both have the same references, in the same place, so that those resolve alike.
func siblings(a, b *inventory.Object) bool {
	return a != nil && *a.Type == *b.Type && a.Namespace == b.Namespace && slices.EqualFunc(a.Owners, b.Owners, sameOwner)
}

func sameOwner(a, b metav1.OwnerReference) bool {
	return a.UID == b.UID && a.Name == b.Name && a.Kind == b.Kind && a.APIVersion == b.APIVersion
}

// push is append for a list that can grow long. Doubling leaves a quarter of the garbage that append's steps do.
func push[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, item)
}
