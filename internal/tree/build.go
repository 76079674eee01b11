package tree

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/uses"
)

// Options says what a tree shows.
type Options struct {
	Direction Direction
	// Uses adds what each object names and does not own, such as the Secrets that it mounts.
	Uses bool
}

// Needs are the details that a tree shows. Of a cluster, only those of the objects in Tree.Wants are fetched.
func (o Options) Needs() []inventory.Need {
	needs := []inventory.Need{readinessDetail.Need}
	if o.Uses {
		needs = append(needs, uses.Detail.Need)
	}
	return inventory.OnDemand(needs)
}

type builder struct {
	*Tree
	model *predict.Model
	graph *graph.Graph
	inv   *inventory.Inventory

	// A dependent's links are resolved once, however many of its owners are in the tree.
	linksTo      map[*inventory.Object]map[*inventory.Object][]graph.Link
	required     map[string]bool
	applications map[*inventory.Object]*controller.Application
}

// Build lays out what is below or above the root, to any depth.
func Build(model *predict.Model, root *inventory.Object, options Options) *Tree {
	b := &builder{
		Tree: start(root, options.Direction), model: model, graph: model.Graph, inv: model.Inventory(),
		linksTo: map[*inventory.Object]map[*inventory.Object][]graph.Link{}, required: map[string]bool{},
		applications: map[*inventory.Object]*controller.Application{},
	}
	var contents []*inventory.Object
	if options.Direction == Down {
		contents = slices.SortedFunc(slices.Values(b.graph.Contents(root)), inventory.CompareObjects)
	}
	for _, o := range contents {
		b.node(o)
	}
	for i := 0; i < len(b.Nodes); i++ { //nolint:intrange // the list grows as it is walked
		if n := b.Nodes[i]; n.Exists {
			b.expand(n)
		}
	}
	b.addContents(contents)
	b.ManagedBy = b.managers(root)
	if options.Uses {
		b.addUses()
	}
	b.markCycles()
	b.describe(options)
	return b.Tree
}

func (b *builder) expand(n *Node) {
	owners := n.object.Owners
	n.Shared = slices.ContainsFunc(owners, func(ref metav1.OwnerReference) bool { return ref.UID != owners[0].UID })
	application := b.application(n.object)
	if application != nil {
		n.Sources, n.Cluster = application.Sources, application.Elsewhere
	}
	if b.Direction == Up {
		b.addOwners(n)
		b.addManagers(n)
		for _, source := range n.Sources {
			if key := source.Unread; key != nil {
				b.Wants.Scopes = append(b.Wants.Scopes, inventory.Scope{GroupKind: key.GroupKind, Namespace: key.Namespace})
			}
		}
		return
	}
	b.require(n.object.Namespace) // a cluster-scoped object can own objects in any
	b.addDependents(n)
	if application != nil {
		b.addMembers(n, application)
	}
}

// require makes the tree depend on a namespace or, with "", on all.
func (b *builder) require(namespace string) {
	if b.required[namespace] {
		return
	}
	b.required[namespace] = true
	if b.inv.Catalog.Discovered && !b.graph.Read(namespace) {
		b.Wants.Namespaces = append(b.Wants.Namespaces, namespace)
		b.Gaps = append(b.Gaps, inventory.Gap{Resource: "*", Namespace: namespace, Reason: inventory.NotCollected, Message: "dependents in other namespaces were not read"})
	}
}

func (b *builder) addDependents(n *Node) {
	dependents := slices.Clone(b.graph.Dependents(n.object))
	slices.SortFunc(dependents, inventory.CompareObjects)
	n.Branches, b.Nodes, b.Edges = slices.Grow(n.Branches, len(dependents)), slices.Grow(b.Nodes, len(dependents)), slices.Grow(b.Edges, len(dependents))
	add := func(o *inventory.Object, l graph.Link) {
		dependent := b.node(o)
		n.Branches = append(n.Branches, Branch{Edge: b.edge(n, dependent, l), To: dependent})
	}
	for _, o := range dependents {
		if len(o.Owners) == 1 {
			add(o, b.graph.Resolve(o, o.Owners[0]))
			continue
		}
		if b.linksTo[o] == nil {
			b.linksTo[o] = byBearer(b.graph.Links(o))
		}
		for _, l := range b.linksTo[o][n.object] {
			add(o, l)
		}
	}
}

func byBearer(links []graph.Link) map[*inventory.Object][]graph.Link {
	grouped := make(map[*inventory.Object][]graph.Link, len(links))
	for _, l := range links {
		grouped[l.Bearer] = append(grouped[l.Bearer], l)
	}
	return grouped
}

func (b *builder) addOwners(n *Node) {
	for _, l := range b.graph.Links(n.object) {
		var owner *Node
		if l.Bearer != nil {
			owner = b.node(l.Bearer)
		} else {
			owner = b.absent(l.Named())
		}
		if l.Class == graph.Unknown {
			b.Gaps = append(b.Gaps, b.graph.Gap(n.object, l))
			if n.object.Namespace != "" && n.object.Namespace != b.inv.Namespace { // a manager's owner, in a namespace that was not read
				b.Wants.Scopes = append(b.Wants.Scopes, inventory.Scope{GroupKind: l.Key.GroupKind, Namespace: l.Key.Namespace})
			}
		}
		n.Branches = append(n.Branches, Branch{Edge: b.edge(owner, n, l), To: owner})
	}
}

// addContents hangs from the root those of its contents that nothing else in the tree leads to.
func (b *builder) addContents(contents []*inventory.Object) {
	if len(contents) == 0 {
		return
	}
	root := b.Nodes[0]
	hasParent, reached := make([]bool, len(b.Nodes)), make([]bool, len(b.Nodes))
	for _, n := range b.Nodes {
		for _, branch := range n.Branches {
			hasParent[branch.To.ID] = true
		}
	}
	reach := func(from *Node) {
		reached[from.ID] = true
		for queue := []*Node{from}; len(queue) > 0; queue = queue[1:] {
			for _, branch := range queue[0].Branches {
				if !reached[branch.To.ID] {
					reached[branch.To.ID], queue = true, append(queue, branch.To)
				}
			}
		}
	}
	reach(root)
	// What is left after the first pass is on a cycle, or below one.
	for _, onCycles := range []bool{false, true} {
		for _, o := range contents {
			if n := b.nodes[o]; !reached[n.ID] && hasParent[n.ID] == onCycles {
				root.Branches = append(root.Branches, Branch{Link: b.link(root, n, Contains), To: n})
				reach(n)
			}
		}
	}
}

func (b *builder) markCycles() {
	for _, cycle := range b.graph.Cycles() {
		for _, o := range cycle {
			if n := b.nodes[o]; n != nil {
				n.Cycle = true
			}
		}
	}
}

// describe gives the nodes their readiness, and completes what the tree wants read.
func (b *builder) describe(options Options) {
	for _, n := range b.Nodes {
		if n.Exists && hasStatus(n.object.GroupKind()) {
			var collected bool
			if n.Readiness, collected = readinessDetail.Of(n.object); !collected {
				b.Wants.Bodies = append(b.Wants.Bodies, n.object)
			}
		}
	}
	// A body is fetched once, so that one request must serve both the model and the tree, in which the object may yet turn up.
	wants, needs := b.model.Wants(), options.Needs()
	needs[0] = needs[0].Only(slices.DeleteFunc(b.inv.Kinds(), func(kind schema.GroupKind) bool { return !hasStatus(kind) })...)
	b.Wants = inventory.Wants{
		Namespaces: append(b.Wants.Namespaces, wants.Namespaces...), Scopes: append(b.Wants.Scopes, wants.Scopes...),
		Bodies: append(b.Wants.Bodies, wants.Bodies...), Needs: slices.Concat(wants.Needs, needs),
	}
	b.Now = b.inv.ReadAt
	if !b.inv.Catalog.Discovered { // a plain dump does not say when it was taken
		var newest int64
		for _, o := range b.inv.Objects() {
			newest = max(newest, o.Created)
		}
		b.Now = time.Unix(newest, 0)
	}
}
