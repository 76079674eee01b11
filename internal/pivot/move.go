package pivot

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// node is an object that clusterctl sees.
type node struct {
	*inventory.Object
	owners     []*node // by UID, or soft
	dependents []*node
	// unseenOwners are references to objects that clusterctl does not list, or that do not exist.
	unseenOwners []metav1.OwnerReference

	label  string // that chooses it, on itself or its CRD
	top    *node  // of a hierarchy that it is in, which may be itself
	moves  bool
	copied bool // the original is not deleted
	global bool // it is cluster-scoped or in such an object's hierarchy, so overwrites nothing on the target
}

func (n *node) chosen() bool { return n.label != "" || n.top != nil }

// move is clusterctl's object graph, with its decision on each node.
type move struct {
	*source
	// hopeful takes all that could not be read to favour moving. An object on
	// which the two readings differ has no certain answer.
	hopeful bool
	nodes   map[*inventory.Object]*node
	order   []*node
}

func simulate(s *source, hopeful bool) *move {
	m := &move{source: s, hopeful: hopeful, nodes: map[*inventory.Object]*node{}}
	m.discover()
	m.linkOwners()
	m.linkSoftOwners()
	m.choose()
	m.sequence()
	m.keepSharedClasses()
	return m
}

func (m *move) moves(o *inventory.Object) bool { return m.nodes[o] != nil && m.nodes[o].moves }

// removes reports whether clusterctl deletes the object from the source.
func (m *move) removes(o *inventory.Object) bool { return m.moves(o) && !m.nodes[o].copied }

func (m *move) ofKind(kind schema.GroupKind) []*node {
	return slices.DeleteFunc(slices.Clone(m.order), func(n *node) bool { return n.GroupKind() != kind })
}

func (m *move) lists(kind schema.GroupKind) bool {
	return m.sees(kind) || m.hopeful && m.crdUnread(kind)
}

func (m *move) add(o *inventory.Object) {
	if o != nil && m.nodes[o] == nil {
		m.nodes[o] = &node{Object: o}
		m.order = append(m.order, m.nodes[o])
	}
}

func (m *move) discover() {
	providerNamespaces := m.providerNamespaces()
	for _, o := range m.inv.Objects() {
		kind := o.GroupKind()
		if m.isLocal(o) && m.lists(kind) || kind == graph.Secret && providerNamespaces[o.Namespace] {
			m.add(o)
		}
		if o.Namespace == m.namespace && m.crdUnread(kind) {
			m.gaps[unread(m.inv, graph.CRD, "")] = true
		}
	}
	for _, cluster := range m.ofKind(clusterKind) {
		for _, key := range m.externalClass(cluster.Object) {
			m.add(m.inv.Get(key))
		}
	}
	slices.SortFunc(m.order, func(a, b *node) int { return inventory.CompareObjects(a.Object, b.Object) })
}

// externalClass names the ClusterClass in another namespace that a Cluster uses, and its templates.
func (s *source) externalClass(cluster *inventory.Object) []inventory.Key {
	key, uses := classOf(cluster)
	if !uses || key.Namespace == s.namespace {
		return nil
	}
	keys := []inventory.Key{key}
	if class := s.inv.Get(key); class != nil {
		templates, _ := detail(s, classDetail, class)
		for _, template := range templates {
			keys = append(keys, template.keyIn(class.Namespace))
		}
	}
	return keys
}

func classOf(cluster *inventory.Object) (key inventory.Key, uses bool) {
	facts, _ := clusterDetail.Of(cluster)
	return facts.Class.key(classKind, cluster.Namespace), facts.Class.Name != ""
}

func (m *move) link(dependent *node, owner *inventory.Object) bool {
	above := m.nodes[owner]
	if above != nil && !slices.Contains(dependent.owners, above) {
		dependent.owners = append(dependent.owners, above)
		above.dependents = append(above.dependents, dependent)
	}
	return above != nil
}

// linkOwners goes by UID alone, as clusterctl does.
func (m *move) linkOwners() {
	for _, n := range m.order {
		for _, ref := range m.owners(n.Object) {
			switch {
			case m.link(n, m.inv.ByUID(ref.UID)):
			case m.ownerUnread(n.Object, ref) && m.hopeful:
				n.top = n
			default:
				n.unseenOwners = append(n.unseenOwners, ref)
			}
		}
	}
}

// ownerUnread reports whether the owner may exist, and be seen by clusterctl, although it or its UID was not read.
func (m *move) ownerUnread(o *inventory.Object, ref metav1.OwnerReference) bool {
	key := m.ownerKey(o, ref)
	if o.Namespace != m.namespace || m.inv.ByUID(ref.UID) != nil || !m.lists(key.GroupKind) {
		return false
	}
	named := m.inv.Get(key)
	if named != nil && named.UID == "" {
		gap := unread(m.inv, key.GroupKind, key.Namespace)
		gap.Message = "an owner is a manifest with no UID, and clusterctl goes by UID"
		m.gaps[gap] = true
		return true
	}
	return named == nil && !m.absent(key)
}

var clusterSecretSuffixes = []string{"-kubeconfig", "-ca", "-etcd", "-sa", "-proxy", "-apiserver-etcd-client"}

func (m *move) linkSoftOwners() {
	for _, n := range m.order {
		linkCluster := func(name string) { m.link(n, m.inv.Get(objectName{Name: name}.key(clusterKind, n.Namespace))) }
		switch n.GroupKind() {
		case graph.Secret:
			for _, suffix := range clusterSecretSuffixes {
				if cluster, matches := strings.CutSuffix(n.Name, suffix); matches && len(n.Owners) == 0 {
					linkCluster(cluster)
				}
			}
		case bindingKind:
			binding, _ := detail(m.source, bindingDetail, n.Object)
			linkCluster(binding.Spec.ClusterName)
		case clusterKind:
			if class, uses := classOf(n.Object); uses {
				m.link(n, m.inv.Get(class))
			}
		}
	}
}

var hierarchyKinds = []schema.GroupKind{clusterKind, classKind, resourceSetKind}

func (m *move) choose() {
	var tops []*node
	for _, n := range m.order {
		kind := n.GroupKind()
		labelled := func(label string) bool {
			return m.hasLabel(n.Object, label) || m.sees(kind) && m.hasLabel(m.crd(kind), label)
		}
		switch {
		case labelled(HierarchyLabel) || slices.Contains(hierarchyKinds, kind) || n.top != nil || m.hopeful && m.crdUnread(kind):
			n.label, n.top = HierarchyLabel, n
			tops = append(tops, n)
		case labelled(MoveLabel):
			n.label = MoveLabel
		}
		n.copied = n.Namespace == ""
	}
	descend(tops, func(owner, n *node) bool {
		first := n.top == nil
		if first {
			n.top = owner.top
		}
		return first
	})
	// What is in the hierarchy of a cluster-scoped object may be shared, so stays on the source too.
	keepBelow(slices.DeleteFunc(tops, func(top *node) bool { return top.Namespace != "" }), func(_, _ *node) bool { return true })
	for _, n := range m.order {
		n.global = n.copied
	}
}

// descend walks down from the nodes, into each dependent for which visit is true.
func descend(from []*node, visit func(owner, n *node) bool) {
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		for _, n := range queue[0].dependents {
			if visit(queue[0], n) {
				queue = append(queue, n)
			}
		}
	}
}

// keepBelow marks the nodes as copied, and all that is below them by links for which follow is true.
func keepBelow(tops []*node, follow func(owner, n *node) bool) {
	visited := map[*node]bool{}
	for _, top := range tops {
		top.copied = true
	}
	descend(tops, func(owner, n *node) bool {
		if visited[n] || !follow(owner, n) {
			return false
		}
		visited[n], n.copied = true, true
		return true
	})
}

// sequence moves a chosen node once all its owners have moved, which on a cycle is never.
func (m *move) sequence() {
	moved := map[*node]int{}
	ready := func(n *node) bool {
		n.moves = n.chosen() && len(n.unseenOwners) == 0 && moved[n] == len(n.owners)
		return n.moves
	}
	first := slices.DeleteFunc(slices.Clone(m.order), func(n *node) bool { return !ready(n) })
	descend(first, func(_, n *node) bool {
		moved[n]++
		return ready(n)
	})
}

// keepSharedClasses spares a ClusterClass that another namespace holds or uses,
// with what it owns by UID. The Clusters that merely use it still go.
func (m *move) keepSharedClasses() {
	usedElsewhere := map[inventory.Key]bool{}
	for _, cluster := range m.inv.OfKind(clusterKind) {
		if class, uses := classOf(cluster); uses && cluster.Namespace != m.namespace {
			usedElsewhere[class] = true
		}
	}
	shared := slices.DeleteFunc(m.ofKind(classKind), func(class *node) bool {
		return class.Namespace == m.namespace && !usedElsewhere[class.Key()]
	})
	keepBelow(shared, func(owner, n *node) bool {
		return slices.ContainsFunc(n.Owners, func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID })
	})
}

// hasAbove reports whether an object of that kind is among the node's owners, or theirs.
func (n *node) hasAbove(kind schema.GroupKind) bool {
	return slices.ContainsFunc(n.ancestors(func(*node) bool { return true }), func(a *node) bool { return a.GroupKind() == kind })
}

// ancestors lists the owners, and theirs, that are reached through nodes for which follow is true.
func (n *node) ancestors(follow func(*node) bool) []*node {
	found, visited := []*node{n}, map[*node]bool{}
	for i := 0; i < len(found); i++ {
		for _, owner := range found[i].owners {
			if !visited[owner] && follow(owner) {
				visited[owner] = true
				found = append(found, owner)
			}
		}
	}
	return found[1:]
}
