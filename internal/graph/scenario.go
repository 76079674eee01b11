package graph

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Delete is one delete request. With no policy, the object's own finalizers choose one.
type Delete struct {
	Object *inventory.Object
	Policy metav1.DeletionPropagation
	// Reason, if set, says why it is sent.
	Reason string
}

// Cleanup is what another controller deletes when an object of its own is deleted.
// It bears only on what happens eventually.
type Cleanup struct {
	Deletes []Delete
	// AfterGone says that the controller acts once the object is gone, not while it terminates.
	AfterGone bool
	// Waits says that the object lasts until those are gone.
	Waits bool
	// Possible says that the controller may not get to it.
	Possible bool
	// AsOwner says that it works through an owner reference, so that an orphaning delete sets nothing off.
	AsOwner bool
	// IfOrphaning says that only an orphaning delete sets it off.
	IfOrphaning bool
	// Reason is given for each object that is deleted so.
	Reason string
}

// Effects is what other controllers do when one object is deleted.
type Effects struct {
	Cleanups []Cleanup
	// Protection is a finalizer that is cleared once the Users have gone.
	Protection string
	Users      []*inventory.Object
	// UntilDeleted says that the Users need only have been deleted.
	UntilDeleted bool
	// MayGainUsers says that something new may come to use the object before its delete is sent.
	MayGainUsers bool
	// FreesDependents says that a finalizer's controller takes the object's references off its dependents, which spares them in a background delete.
	FreesDependents bool
	// Disowns is the same for only some dependents.
	Disowns []*inventory.Object
}

// Scenario is what someone does now. The zero value asks what happens if nobody acts.
type Scenario struct {
	// Deletes are sent one after another, so that the collector may act between them.
	Deletes []Delete
	// Owners replaces the references of some objects.
	Owners map[*inventory.Object][]metav1.OwnerReference
	// RemovedFinalizers takes finalizers off some objects.
	RemovedFinalizers map[*inventory.Object][]string
	// Cleanups are what controllers delete because of something other than a delete, such as a scale-down.
	Cleanups []Cleanup
	// Guarded are the objects that a guard lets no controller delete.
	Guarded map[*inventory.Object]*guard.Placed
	// Abandoned are the finalizers that nothing will be left to clear.
	Abandoned map[*inventory.Object][]string
	// Effects, if set, is asked about every object that might be deleted.
	Effects func(*inventory.Object) Effects
}

// relation is how the lower node of an edge depends on the upper one.
type relation uint8

const (
	owns     relation = iota
	contains          // a Namespace or a CRD deletes it, and waits for it
	cleansUp          // a controller deletes it
	usedBy            // a claim waits for its Pod, or a volume for its claim
)

type edge struct {
	relation relation
	// upper is nil for a reference whose UID nothing within reach has.
	upper, lower *node
	link         *Link
	// twinned says that a sound and an absent reference share its UID, by which the collector strips both at once.
	twinned bool
	// disowned says that the owner's controller takes the reference off before the owner goes.
	disowned bool
	cleanup  *Cleanup
	policy   facts
	known    [horizons][moods]edgeFacts
}

// node is an object within reach of a prediction.
type node struct {
	*inventory.Object
	links      []Link
	finalizers []string
	up, down   []*edge

	// begun is the policy with which it is terminating, or with which the scenario deletes it.
	begun     facts
	requested bool
	reason    string // the request's
	// examined says that the collector may yet look at its references.
	examined bool
	// orphans is Effects.FreesDependents.
	orphans bool
	// untilDeleted is Effects.UntilDeleted.
	untilDeleted bool
	// solid, doubtful and unresolvable count its links; blockers, members, pods and users count down.
	solid, doubtful, unresolvable  int32
	blockers, members, pods, users int32

	// protection is the finalizer that waits for protected, its users.
	protection string
	protected  []*inventory.Object
	// holds keep it once it is deleted; refusals are dead webhooks and policies in the collector's way.
	holds, refusals []Cause
	// unsure says that something which was not read may hold it.
	unsure [horizons]bool
	// immortal says that the server itself refuses to delete it. A dead webhook refuses to update
	// one that is frozen, and to delete one that is refused. Admission may refuse to delete one that is contested.
	immortal, frozen, refused, contested bool
	gaps                                 []inventory.Gap

	known [horizons][moods]facts
	// The rest is the state of one pass.
	tally  [edgeFactCount]int32
	origin *node
	next   *node // in the queue
	queued bool
	// visitor is the last walk to have come by.
	visitor *[]*node
}

// Predict works out where the scenario leaves every object.
func (g *Graph) Predict(s Scenario) *Prediction {
	p := g.reach(s)
	for _, n := range p.order {
		p.findHolds(n)
	}
	for _, h := range []horizon{now, eventually} {
		pass{h, may}.solve(p.order)
		pass{h, must}.solve(p.order)
	}
	if p.obstructed {
		pass{unobstructed, may}.solve(p.order)
	}
	return p
}

// reach builds the nodes of all that is amiss or in the scenario, and of all below that.
func (g *Graph) reach(s Scenario) *Prediction {
	p := &Prediction{g: g, scenario: s, nodes: map[*inventory.Object]*node{}}
	for i, d := range s.Deletes {
		n := p.node(d.Object)
		if n.requested, n.reason = true, d.Reason; !immortal(n.Object) {
			// Until its turn comes, an object that is terminating goes on with the policy that it has.
			n.begun = p.policyOf(n, d.Policy) | when(i > 0, n.begun)
		}
		n.examined = n.examined && i > 0
	}
	// The scenario's own cleanups hang from a node that is no object, and has gone in every order.
	const done = background | gone
	p.trigger = &node{Object: &inventory.Object{Type: &schema.GroupVersionKind{}}, known: [horizons][moods]facts{{done, done}, {done, done}, {done, done}}, queued: true}
	p.tieCleanups(p.trigger, s.Cleanups)
	for _, start := range [][]*inventory.Object{
		g.survey().terminating, g.Suspects(), slices.SortedFunc(maps.Keys(s.Owners), inventory.CompareObjects),
	} {
		for _, o := range start {
			p.node(o)
		}
	}
	for i := 0; i < len(p.order); i++ { //nolint:intrange // the list grows as it is walked
		p.expand(p.order[i])
	}
	var last *node
	for _, n := range p.order {
		p.tieOwners(n, last)
		p.tieUsers(n)
		last = n
	}
	return p
}

func (p *Prediction) node(o *inventory.Object) *node {
	if n := p.nodes[o]; n != nil {
		return n
	}
	n := &node{Object: o, finalizers: o.Finalizers, examined: !o.Terminating() && p.g.Collects(o)}
	if removed := p.scenario.RemovedFinalizers[o]; len(removed) > 0 {
		n.finalizers = slices.DeleteFunc(slices.Clone(o.Finalizers), func(f string) bool { return slices.Contains(removed, f) })
	}
	n.orphans = len(n.finalizers) > 0 && p.scenario.Effects != nil && p.scenario.Effects(o).FreesDependents
	if o.Terminating() {
		n.begun = p.policyOf(n, "")
	}
	p.nodes[o], p.order = n, push(p.order, n)
	return n
}

// policyOf is the policy that a delete request really has for that object.
func (p *Prediction) policyOf(n *node, asked metav1.DeletionPropagation) facts {
	// The server disregards the policy of a CRD's first delete, and of a repeated delete of these two.
	kind := n.GroupKind()
	if kind == CRD && !n.Terminating() || n.Terminating() && (kind == Namespace || awaitsKubelet(n.Object)) {
		asked = ""
	}
	switch {
	case !p.g.Collects(n.Object):
		return background
	case asked == metav1.DeletePropagationForeground:
		return foreground
	case asked == metav1.DeletePropagationOrphan, asked == metav1.DeletePropagationBackground && n.orphans:
		return orphaning
	case asked == metav1.DeletePropagationBackground:
		return background
	default:
		return n.ownPolicy()
	}
}

func (n *node) ownPolicy() facts {
	switch {
	case slices.Contains(n.finalizers, metav1.FinalizerOrphanDependents):
		return orphaning
	case slices.Contains(n.finalizers, metav1.FinalizerDeleteDependents):
		return foreground
	case n.orphans:
		return orphaning
	default:
		return background
	}
}

func (p *Prediction) expand(n *node) {
	dependents := p.g.Dependents(n.Object)
	p.order, n.down = slices.Grow(p.order, len(dependents)), slices.Grow(n.down, len(dependents))
	for _, dependent := range dependents {
		p.node(dependent)
	}
	if n.GroupKind() != CRD || !n.Terminating() || slices.Contains(n.finalizers, crdCleanup) {
		for _, member := range p.g.Contents(n.Object) {
			tie(&edge{relation: contains, upper: n, lower: p.node(member)})
			if n.members++; n.GroupKind() == Namespace && member.GroupKind() == Pod {
				n.pods++
			}
		}
	}
	if p.scenario.Effects != nil {
		effects := p.scenario.Effects(n.Object)
		n.protection, n.protected = effects.Protection, effects.Users
		n.unsure[eventually], n.untilDeleted = effects.MayGainUsers, effects.UntilDeleted
		for _, dependent := range effects.Disowns {
			if p.disowned == nil {
				p.disowned = map[[2]*inventory.Object]bool{}
			}
			p.disowned[[2]*inventory.Object{n.Object, dependent}] = true
		}
		p.tieCleanups(n, effects.Cleanups)
	}
}

func (p *Prediction) tieCleanups(n *node, cleanups []Cleanup) {
	for _, cleanup := range cleanups {
		for _, d := range cleanup.Deletes {
			lower := p.node(d.Object)
			tie(&edge{relation: cleansUp, upper: n, lower: lower, cleanup: &cleanup, policy: p.policyOf(lower, d.Policy)})
			if cleanup.Waits && d.Object != n.Object {
				n.users++
			}
		}
	}
}

// linksOf shares the links of the node before, if that is a sibling. A link is half of what a prediction keeps of an object.
func (p *Prediction) linksOf(n, last *node, refs []metav1.OwnerReference) []Link {
	if last != nil && last.Namespace == n.Namespace && *last.Type == *n.Type && slices.EqualFunc(last.links, refs, Link.isOf) {
		return last.links
	}
	links := make([]Link, len(refs))
	for i, ref := range refs {
		links[i] = p.g.Resolve(n.Object, ref)
	}
	return links
}

func (p *Prediction) tieOwners(n, last *node) {
	refs, rewritten := p.scenario.Owners[n.Object]
	if !rewritten {
		refs = n.Owners
	}
	if !p.g.Collects(n.Object) {
		return
	}
	n.links = p.linksOf(n, last, refs)
	twinned := twins(n.links)
	for i := range n.links {
		l := &n.links[i]
		e := &edge{relation: owns, upper: p.nodes[l.Bearer], lower: n, link: l, twinned: twinned[l.Ref.UID]}
		e.disowned = p.disowned[[2]*inventory.Object{l.Bearer, n.Object}]
		tie(e)
		if e.upper != nil && l.Blocks() {
			e.upper.blockers++
		}
		if e.mayBeSolid() {
			n.solid++
		}
		switch l.Class {
		case Unresolvable:
			n.unresolvable++
		case Unknown:
			n.doubtful++
		case Solid, Waiting, Absent:
		}
	}
	// The request comes first: that the collector might have got there before it is beside the point.
	if n.requested && n.doubtful > 0 {
		n.examined = false
	}
}

// twins are the UIDs that one reference resolves and another finds absent.
func twins(links []Link) map[types.UID]bool {
	if len(links) < 2 {
		return nil
	}
	resolved, twinned := map[types.UID]bool{}, map[types.UID]bool{}
	for _, l := range links {
		resolved[l.Ref.UID] = resolved[l.Ref.UID] || l.Resolves()
	}
	for _, l := range links {
		if l.Class == Absent && resolved[l.Ref.UID] {
			twinned[l.Ref.UID] = true
		}
	}
	return twinned
}

// tieUsers makes a protected claim or volume wait for what uses it.
func (p *Prediction) tieUsers(n *node) {
	for _, user := range p.usersOf(n) {
		n.users++
		// A user that is out of reach is not deleted, so its node needs no edges of its own.
		lower := p.nodes[user]
		if lower == nil {
			lower = &node{Object: user}
		}
		tie(&edge{relation: usedBy, upper: n, lower: lower})
	}
}

func tie(e *edge) {
	e.lower.up = append(e.lower.up, e)
	if e.upper != nil {
		e.upper.down = append(e.upper.down, e)
	}
}

// immortal reports whether the API server refuses to delete the object.
func immortal(o *inventory.Object) bool {
	switch o.GroupKind() {
	case Namespace:
		return o.Name == "default" || o.Name == "kube-system" || o.Name == "kube-public"
	case priorityClassKind:
		return o.Name == "system-node-critical" || o.Name == "system-cluster-critical"
	default:
		return false
	}
}
