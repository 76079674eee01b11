package tree

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// application says what a GitOps application keeps. It is nil for any other object.
func (b *builder) application(o *inventory.Object) *controller.Application {
	application, known := b.applications[o]
	if !known {
		var gaps []inventory.Gap
		if application, gaps = b.model.Application(o); application != nil {
			b.applications[o], b.Gaps = application, append(b.Gaps, gaps...)
		}
	}
	return application
}

func relationOf(member controller.Member) Relation {
	if member.Tracked {
		return Manages
	}
	return Lists
}

// addMembers hangs from an application what it deploys, and does not own.
func (b *builder) addMembers(n *Node, application *controller.Application) {
	for _, key := range application.Unseen {
		b.require(key.Namespace)
	}
	byObject := func(x, y controller.Member) int { return inventory.CompareObjects(x.Object, y.Object) }
	for _, member := range slices.SortedFunc(slices.Values(application.Members), byObject) {
		if !slices.ContainsFunc(member.Object.Owners, func(ref metav1.OwnerReference) bool { return ref.UID == n.object.UID }) {
			to := b.node(member.Object)
			n.Branches = append(n.Branches, Branch{Link: b.link(n, to, relationOf(member)), To: to})
		}
	}
}

// addManagers puts above an object the applications that its marks name, and that bear those out.
func (b *builder) addManagers(n *Node) {
	marks := controllers.ManagersOf(n.object)
	if len(marks) == 0 {
		return
	}
	// Argo CD can be set to track by any label.
	names := map[string]bool{}
	for _, value := range n.object.Labels.All() {
		names[value[strings.LastIndexByte(value, '_')+1:]] = true
	}
	for _, mark := range append(marks, controllers.GuessedManagersOf(n.object)...) {
		names[mark.Name] = true
		if kind, known := controllers.KindOf(mark); known {
			b.Wants.Scopes = append(b.Wants.Scopes, inventory.Scope{GroupKind: kind, Namespace: mark.Namespace})
		}
	}
	for _, kind := range controllers.ApplicationKinds {
		for _, candidate := range b.inv.OfKind(kind) {
			owns := slices.ContainsFunc(n.Branches, func(branch Branch) bool { return branch.To.object == candidate })
			if !names[candidate.Name] || owns {
				continue
			}
			application := b.application(candidate)
			at := slices.IndexFunc(application.Members, func(m controller.Member) bool { return m.Object == n.object })
			if at >= 0 {
				manager := b.node(candidate)
				n.Branches = append(n.Branches, Branch{Link: b.link(manager, n, relationOf(application.Members[at])), To: manager})
			}
		}
	}
}

// managers are those that the marks of the root, and of all that owns it, name, and those that are drawn above it.
func (b *builder) managers(root *inventory.Object) []controller.Manager {
	found := []controller.Manager{}
	seen := map[*inventory.Object]bool{root: true}
	for queue := []*inventory.Object{root}; len(queue) > 0; queue = queue[1:] {
		found = append(found, controllers.ManagersOf(queue[0])...)
		for _, l := range b.graph.Links(queue[0]) {
			if l.Resolves() && !seen[l.Owner] {
				seen[l.Owner], queue = true, append(queue, l.Owner)
			}
		}
	}
	for i, m := range found {
		found[i].Guessed = m.Guessed && !b.drawsAbove(m)
	}
	found = slices.DeleteFunc(found, func(m controller.Manager) bool { return m.Guessed })
	slices.SortFunc(found, func(a, b controller.Manager) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(found)
}

// ManagersNotDrawn are those of ManagedBy that have no node above the root, such as a Helm release, or an application in another cluster.
func (t *Tree) ManagersNotDrawn() []controller.Manager {
	return slices.DeleteFunc(slices.Clone(t.ManagedBy), t.drawsAbove)
}

func (t *Tree) drawsAbove(m controller.Manager) bool {
	return t.Direction == Up && slices.ContainsFunc(t.Links, func(l *Link) bool {
		return l.Relation == Manages && m.Names(t.Nodes[l.From].object)
	})
}
