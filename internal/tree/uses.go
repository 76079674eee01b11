package tree

import (
	"maps"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/uses"
)

// addUses hangs from each object what it uses, but for what the object that it hangs from has given already.
// So a Pod adds to its StatefulSet only its own claim.
func (b *builder) addUses() {
	view := controller.NewView(b.graph)
	given := map[*Node]map[inventory.Key]bool{b.Nodes[0]: nil}
	for queue := []*Node{b.Nodes[0]}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		above, fresh := given[n], b.used(n)
		fresh = slices.DeleteFunc(fresh, func(key inventory.Key) bool { return above[key] })
		if len(fresh) > 0 {
			above = map[inventory.Key]bool{}
			maps.Copy(above, given[n])
		}
		var branches []Branch
		for _, key := range fresh {
			above[key], branches = true, append(branches, b.use(&view, n, key))
		}
		for _, branch := range n.Branches {
			if _, seen := given[branch.To]; !seen {
				given[branch.To], queue = above, append(queue, branch.To)
			}
		}
		n.Branches = append(branches, n.Branches...)
	}
}

func (b *builder) used(n *Node) (keys []inventory.Key) {
	if !n.Exists || !uses.Detail.Applies(n.object) {
		return nil
	}
	facts, collected := uses.Detail.Of(n.object)
	if !collected {
		b.Wants.Bodies, b.Gaps = append(b.Wants.Bodies, n.object), append(b.Gaps, uses.Detail.Missing(b.inv, n.object))
	}
	for _, use := range facts.Uses {
		keys = append(keys, use.Key(n.object.Namespace))
	}
	return slices.Compact(keys)
}

func (b *builder) use(view *controller.View, user *Node, key inventory.Key) Branch {
	o, unseen := view.Lookup(key)
	if unseen != nil {
		b.Wants.Scopes = append(b.Wants.Scopes, inventory.Scope{GroupKind: unseen.GroupKind, Namespace: unseen.Namespace})
	}
	var to *Node
	if o != nil {
		to = b.node(o)
	} else {
		to = b.absent(inventory.Ref{APIVersion: key.WithVersion("v1").GroupVersion().String(), Kind: key.Kind, Namespace: key.Namespace, Name: key.Name})
	}
	link := b.link(user, to, Uses)
	link.Absent = o == nil && unseen == nil
	return Branch{Link: link, To: to}
}
