package predict

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/kubernetes"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file follows the model's edges backwards, for a question that starts from the object that is lost.

// cleaners are, for each object, those with whose deletion a controller deletes it.
type cleaners struct {
	of   map[*inventory.Object][]*inventory.Object
	gaps []inventory.Gap
}

// findCleaners asks every controller about every object of its kinds, so it covers any that is added.
func (m *Model) findCleaners() *cleaners {
	inv, p := m.Inventory(), m.Predict(Scenario{Unguarded: true})
	found, lacked := &cleaners{of: map[*inventory.Object][]*inventory.Object{}}, &controller.Effects{View: &m.view}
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
			for _, lack := range e.Lacks {
				if !lack.Harmless || !builtInGroup(kind.Group) {
					lacked.Lacks = append(lacked.Lacks, lack)
				}
			}
			// A member that it did not find is none that is asked about. But a whole list can hold what decides, such as Helm's records.
			lacked.Hints = append(lacked.Hints, e.Hints...)
			for _, key := range e.Unseen {
				if key.Name == "" {
					lacked.Hints = append(lacked.Hints, inventory.Scope{GroupKind: key.GroupKind, Namespace: key.Namespace})
					lacked.Gaps = append(lacked.Gaps, m.Graph.Unread(inv.Catalog.ResourceName(key.GroupKind), key.Namespace))
				}
			}
			for _, cleanup := range e.Cleanups {
				for _, d := range cleanup.Deletes {
					found.of[d.Object] = append(found.of[d.Object], o)
				}
			}
		}
	}
	found.gaps = inventory.SortGaps(m.want(lacked))
	return found
}

func compareKinds(a, b schema.GroupKind) int {
	return inventory.CompareRefs(inventory.Ref{APIVersion: a.Group, Kind: a.Kind}, inventory.Ref{APIVersion: b.Group, Kind: b.Kind})
}

func builtInGroup(group string) bool {
	return slices.Contains([]string{"", "apps", "batch", "networking.k8s.io", "resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io"}, group)
}

// Above lists the objects whose deletion may delete o in one step: its owners, its Namespace and CRD, and those
// that a controller deletes it with. They are candidates, which only a prediction confirms.
func (m *Model) Above(o *inventory.Object) (above []*inventory.Object, gaps []inventory.Gap) {
	if m.cleaners == nil {
		m.cleaners = m.findCleaners()
	}
	e := &controller.Effects{View: &m.view}
	for _, link := range m.Graph.Links(o) {
		if link.Resolves() {
			above = append(above, link.Owner)
		} else if link.Class == graph.Unknown {
			e.Find(link.Key)
			gaps = append(gaps, m.Graph.Gap(o, link))
		}
	}
	above = append(above, m.cleaners.of[o]...)
	if o.Namespace != "" {
		above = append(above, e.Find(inventory.Key{GroupKind: graph.Namespace, Name: o.Namespace}))
	}
	above = append(above, m.definitionOf(o))
	return slices.DeleteFunc(above, func(o *inventory.Object) bool { return o == nil }), slices.Concat(gaps, m.want(e), m.cleaners.gaps)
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
