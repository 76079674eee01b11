package graph

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Cycles lists the sets of objects that own each other through references that
// resolve. An object that owns itself is a set of one. All is sorted.
func (g *Graph) Cycles() [][]*inventory.Object {
	// Only an owner that has owners can be on a cycle, which rules out nearly everything.
	ownedOwners := func(o *inventory.Object) []*inventory.Object {
		var owners []*inventory.Object
		for _, ref := range o.Owners {
			if l := g.Resolve(o, ref); l.Resolves() && len(l.Owner.Owners) > 0 {
				owners = append(owners, l.Owner)
			}
		}
		return owners
	}
	search := newCycleSearch(ownedOwners)
	for _, owner := range g.survey().ownedOwners {
		if len(ownedOwners(owner)) > 0 {
			search.from(owner)
		}
	}
	for _, cycle := range search.cycles {
		slices.SortFunc(cycle, inventory.CompareObjects)
	}
	slices.SortFunc(search.cycles, func(a, b []*inventory.Object) int { return inventory.CompareObjects(a[0], b[0]) })
	return search.cycles
}

// cycleSearch is Tarjan's search for strongly connected components, on a stack of its own.
type cycleSearch[T comparable] struct {
	next   func(T) []T
	cycles [][]T

	// position is an item's index in open, or closed.
	position map[T]int
	open     []T
}

const closed = -1

func newCycleSearch[T comparable](next func(T) []T) *cycleSearch[T] {
	return &cycleSearch[T]{next: next, position: map[T]int{}}
}

func (s *cycleSearch[T]) from(start T) {
	type frame struct {
		at, lowest int
		rest       []T
		looped     bool
	}
	var stack []frame
	enter := func(item T) {
		at := len(s.open)
		s.position[item], s.open = at, append(s.open, item)
		stack = append(stack, frame{at: at, lowest: at, rest: s.next(item)})
	}
	if _, seen := s.position[start]; !seen {
		enter(start)
	}
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		if len(top.rest) > 0 {
			item := top.rest[0]
			top.rest = top.rest[1:]
			if at, seen := s.position[item]; !seen {
				enter(item)
			} else if at != closed {
				top.lowest, top.looped = min(top.lowest, at), true
			}
			continue
		}
		done := *top
		stack = stack[:len(stack)-1]
		if done.lowest < done.at {
			parent := &stack[len(stack)-1]
			parent.lowest, parent.looped = min(parent.lowest, done.lowest), true
			continue
		}
		if done.looped {
			s.cycles = append(s.cycles, slices.Clone(s.open[done.at:]))
		}
		for _, item := range s.open[done.at:] {
			s.position[item] = closed
		}
		s.open = s.open[:done.at]
	}
}
