package tree

import (
	"cmp"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// managers are those of the root and of all above it.
func managers(g *graph.Graph, root *inventory.Object) []controller.Manager {
	found := []controller.Manager{}
	seen := map[*inventory.Object]bool{root: true}
	for queue := []*inventory.Object{root}; len(queue) > 0; queue = queue[1:] {
		found = append(found, controllers.ManagersOf(queue[0])...)
		for _, l := range g.Links(queue[0]) {
			if l.Resolves() && !seen[l.Owner] {
				seen[l.Owner], queue = true, append(queue, l.Owner)
			}
		}
	}
	found = slices.DeleteFunc(found, func(m controller.Manager) bool { return m.Guessed })
	slices.SortFunc(found, func(a, b controller.Manager) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(found)
}
