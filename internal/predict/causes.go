package predict

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/kubernetes"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file follows the model's edges backwards, for a question that starts from the object that is lost.

// cleaners are, for each object, those with whose deletion a controller deletes it.
type cleaners struct {
	of map[*inventory.Object][]*inventory.Object
	// destroyers are those with whose deletion a controller destroys its data and leaves the object, as a host's disks are wiped.
	destroyers map[*inventory.Object][]*inventory.Object
	gaps       []inventory.Gap
}

// findCleaners asks every controller about every object of its kinds, so it covers any that is added.
func (m *Model) findCleaners() *cleaners {
	inv, p := m.Inventory(), m.Predict(Scenario{Unguarded: true})
	found := &cleaners{of: map[*inventory.Object][]*inventory.Object{}, destroyers: map[*inventory.Object][]*inventory.Object{}}
	lacked := &controller.Effects{View: &m.view}
	byKind := maps.Clone(m.byKind)
	for _, o := range inv.Objects() {
		if len(o.Finalizers) > 0 && byKind[o.GroupKind()] == nil { // a rule can pick it by its finalizer
			byKind[o.GroupKind()] = m.concerned(o)
		}
	}
	for _, kind := range slices.SortedFunc(maps.Keys(byKind), compareKinds) {
		if !slices.ContainsFunc(byKind[kind], func(c *controller.Controller) bool { return c.Effects != nil }) {
			continue
		}
		// Kubernetes' own controllers stay within a namespace. An application or an operator's object can be in any.
		if r := inv.Catalog.Resource(kind); r != nil && !builtInGroup(kind.Group) {
			lacked.Requires(inventory.Scope{GroupKind: kind})
		}
		for _, o := range inv.OfKind(kind) {
			e := p.effectsOf(o)
			m.noteListsLacked(lacked, e, !builtInGroup(kind.Group))
			if slices.ContainsFunc(m.concerned(o), func(c *controller.Controller) bool { return c.Declared }) {
				found.gaps = append(found.gaps, p.followDeclared(o)...)
				for _, other := range p.Destroyed(o) {
					if other != o {
						found.destroyers[other] = append(found.destroyers[other], o)
					}
				}
			}
			for _, cleanup := range e.Cleanups {
				for _, d := range cleanup.Deletes {
					found.of[d.Object] = append(found.of[d.Object], o)
				}
			}
		}
	}
	found.gaps = inventory.SortGaps(append(found.gaps, m.want(lacked)...))
	return found
}

// noteListsLacked keeps what can decide whether e deletes an object that was read. A member that
// an application did not find is no such object, but a whole list can hold what decides, as Helm's records do.
func (m *Model) noteListsLacked(lacked, e *controller.Effects, settingsToo bool) {
	for _, lack := range e.Lacks {
		if !lack.Harmless || settingsToo {
			lacked.Lacks = append(lacked.Lacks, lack)
		}
	}
	lacked.Hints = append(lacked.Hints, e.Hints...)
	for _, key := range e.Unseen {
		if key.Name == "" {
			lacked.Hints = append(lacked.Hints, inventory.Scope{GroupKind: key.GroupKind, Namespace: key.Namespace})
			lacked.Gaps = append(lacked.Gaps, m.Graph.Unread(m.Inventory().Catalog.ResourceName(key.GroupKind), key.Namespace))
		}
	}
}

// followDeclared wants all that the object's declared rules lacked, since any of it can decide what they delete.
func (p *Prediction) followDeclared(o *inventory.Object) []inventory.Gap {
	e := &controller.Effects{View: &p.view}
	for _, c := range p.model.concerned(o) {
		if c.Declared {
			c.Effects(e, o)
			c.Describe(e, p, o)
		}
	}
	return p.model.want(e)
}

// Destroyed lists the objects that stand for the data which an operator destroys with o: o itself, or another, such as a host.
func (p *Prediction) Destroyed(o *inventory.Object) (objects []*inventory.Object) {
	for _, loss := range p.describe(o).Outside {
		if lost := p.model.Inventory().Get(loss.Object.Key()); lost != nil && loss.Rule != "" && loss.What.HoldsData() {
			objects = append(objects, lost)
		}
	}
	return objects
}

// StoredIn lists the objects that hold o's data, by its operator's rules.
func (m *Model) StoredIn(o *inventory.Object) (stores []*inventory.Object, gaps []inventory.Gap) {
	e := &controller.Effects{View: &m.view}
	for _, c := range m.concerned(o) {
		if c.StoredIn != nil {
			stores = append(stores, c.StoredIn(e, o)...)
		}
	}
	return stores, m.want(e)
}

// Loses reports whether the object may be deleted, or may have its data destroyed along with another object.
func (p *Prediction) Loses(o *inventory.Object) bool {
	return p.Touched(o) || slices.ContainsFunc(p.model.allCleaners().destroyers[o], func(other *inventory.Object) bool {
		return p.Touched(other) && !other.Terminating() && slices.Contains(p.Destroyed(other), o)
	})
}

func (m *Model) allCleaners() *cleaners {
	if m.cleaners == nil {
		m.cleaners = m.findCleaners()
	}
	return m.cleaners
}

func compareKinds(a, b schema.GroupKind) int {
	return inventory.CompareRefs(inventory.Ref{APIVersion: a.Group, Kind: a.Kind}, inventory.Ref{APIVersion: b.Group, Kind: b.Kind})
}

// builtInGroup reports whether the API server serves a group itself. Others under k8s.io, such as the Gateway API's, come from CRDs.
func builtInGroup(group string) bool {
	return !strings.Contains(group, ".") || slices.Contains([]string{
		"admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery", "events", "flowcontrol.apiserver",
		"internal.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage", "storagemigration",
	}, strings.TrimSuffix(group, ".k8s.io"))
}

// Plural is the name of the object's resource, or "" where a dump lacks its CRD, since a guess can be wrong.
func (m *Model) Plural(o *inventory.Object) string {
	catalog := &m.Inventory().Catalog
	if catalog.Resource(o.GroupKind()) == nil && !builtInGroup(o.Type.Group) {
		return ""
	}
	plural, _, _ := strings.Cut(catalog.ResourceName(o.GroupKind()), ".")
	return plural
}

// Above lists the objects whose deletion may delete o in one step: its owners, its Namespace and CRD, and those
// that a controller deletes or destroys it with. They are candidates, which only a prediction confirms.
func (m *Model) Above(o *inventory.Object) (above []*inventory.Object, gaps []inventory.Gap) {
	cleaners, e := m.allCleaners(), &controller.Effects{View: &m.view}
	for _, link := range m.Graph.Links(o) {
		if link.Resolves() {
			above = append(above, link.Owner)
		} else if link.Class == graph.Unknown {
			e.Find(link.Key)
			gaps = append(gaps, m.Graph.Gap(o, link))
		}
	}
	above = slices.Concat(above, cleaners.of[o], cleaners.destroyers[o])
	if o.Namespace != "" {
		above = append(above, e.Find(inventory.Key{GroupKind: graph.Namespace, Name: o.Namespace}))
	}
	if m.Plural(o) == "" {
		gaps = append(gaps, inventory.Gap{
			Resource: m.Inventory().Catalog.ResourceName(graph.CRD), Reason: inventory.NotInDump, Message: "the dump lacks the CRD of " + o.GroupKind().String(),
		})
	} else if !builtInGroup(o.Type.Group) {
		above = append(above, e.Find(inventory.Key{GroupKind: graph.CRD, Name: m.Inventory().Catalog.ResourceName(o.GroupKind())}))
	}
	return slices.DeleteFunc(above, func(o *inventory.Object) bool { return o == nil }), slices.Concat(gaps, m.want(e), cleaners.gaps)
}

// definitionOf returns the CRD of the object's kind, or nil.
func (m *Model) definitionOf(o *inventory.Object) *inventory.Object {
	inv := m.Inventory()
	return inv.Get(inventory.Key{GroupKind: graph.CRD, Name: inv.Catalog.ResourceName(o.GroupKind())})
}

// Bound returns a claim's volume or a volume's claim, or nil.
func (m *Model) Bound(o *inventory.Object) (*inventory.Object, []inventory.Gap) {
	e := &controller.Effects{View: &m.view}
	var bound *inventory.Object
	switch o.GroupKind() {
	case graph.Claim:
		if claim, _ := controller.Read(e, kubernetes.ClaimDetail, o); claim.Spec.VolumeName != "" {
			bound = e.Find(inventory.Key{GroupKind: graph.Volume, Name: claim.Spec.VolumeName})
		}
		if bound != nil {
			if _, collected := controller.Read(e, graph.VolumeDetail, bound); collected && m.Graph.ClaimOf(bound) != o {
				bound = nil
			}
		}
	case graph.Volume:
		if volume, _ := controller.Read(e, graph.VolumeDetail, o); volume.Spec.Claim != nil {
			e.Find(inventory.Key{GroupKind: graph.Claim, Namespace: volume.Spec.Claim.Namespace, Name: volume.Spec.Claim.Name})
			bound = m.Graph.ClaimOf(o)
		}
	}
	return bound, m.want(e)
}

// Spec returns a workload's, with no field nil. There are gaps if it was not read.
func (m *Model) Spec(o *inventory.Object) (controller.Spec, []inventory.Gap) {
	e := &controller.Effects{View: &m.view}
	spec, _ := e.Spec(o)
	return spec, m.want(e)
}

// NamespaceGaps makes the answer depend on all of a namespace, and returns a gap if that was not read.
func (m *Model) NamespaceGaps(namespace string) []inventory.Gap {
	if m.require(namespace) {
		return nil
	}
	return []inventory.Gap{m.Graph.Unread("*", namespace)}
}

// UpdateGaps makes the answer depend on what controllers do about the scenario's updates, and returns what they could not read.
func (p *Prediction) UpdateGaps() []inventory.Gap { return p.model.want(p.expansion) }

// Understood reports whether some rule accounts for each of the object's finalizers.
func (p *Prediction) Understood(o *inventory.Object) bool {
	if len(p.unexplained(o)) == 0 {
		return true
	}
	p.model.want(p.describe(o)) // a rule may lack only its operator's version
	return false
}

// Unproved makes the answer depend on a name that was not seen, and returns gaps unless it is certainly absent.
func (m *Model) Unproved(key inventory.Key) []inventory.Gap {
	e := &controller.Effects{View: &m.view}
	e.Find(key)
	return m.want(e)
}
