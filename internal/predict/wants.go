package predict

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file is how a prediction says what it lacks. Each lack is a gap in this answer, and is in Wants for the next.

// Wants is what would have to be read for the answers that were followed to be whole.
func (m *Model) Wants() inventory.Wants {
	wants := inventory.Wants{Scopes: m.scopes, Bodies: m.bodies, Needs: Needs}
	if rules := m.Inventory().Rules; rules != nil {
		wants.Needs = slices.Concat(Needs, rules.Needs())
	}
	wants.Needs = inventory.ForKindsOf(m.bodies, wants.Needs)
	for namespace, read := range m.read {
		if !read {
			wants.Namespaces = append(wants.Namespaces, namespace)
		}
	}
	slices.Sort(wants.Namespaces)
	return wants
}

// Follow makes the answer depend on what controllers do about those of the objects that
// go. It returns what their rules could not read.
func (p *Prediction) Follow(objects ...*inventory.Object) (gaps []inventory.Gap) {
	m := p.model
	if !p.followed {
		p.followed, m.bodies = true, append(m.bodies, p.Undetailed()...)
	}
	for _, o := range objects {
		if p.Touched(o) {
			gaps = append(gaps, m.want(p.effectsOf(o))...)
		}
	}
	return gaps
}

// want adds what some rules lacked to Wants, and returns it as gaps.
func (m *Model) want(e *controller.Effects) []inventory.Gap {
	gaps := slices.Clone(e.Gaps)
	for _, lack := range e.Lacks {
		// Many objects' rules can lack the same long list, from an index.
		key := wantedList{&lack.Objects[0], lack.Harmless}
		if m.wanted[key] == nil {
			var missing []inventory.Gap
			for _, o := range lack.Objects {
				if m.bodies = append(m.bodies, o); !lack.Harmless {
					missing = append(missing, lack.Need.Missing(m.Inventory(), o))
				}
			}
			m.wanted[key] = inventory.SortGaps(missing)
		}
		gaps = append(gaps, m.wanted[key]...)
	}
	m.scopes = append(m.scopes, e.Hints...)
	for _, namespace := range e.Searched {
		if !m.require(namespace) {
			gaps = append(gaps, m.Graph.Unread("*", namespace))
		}
	}
	for _, key := range e.Unseen {
		if key.Namespace != "" && !m.require(key.Namespace) {
			gaps = append(gaps, m.Graph.Unread("*", key.Namespace))
			continue
		}
		m.scopes = append(m.scopes, inventory.Scope{GroupKind: key.GroupKind, Namespace: key.Namespace})
		gaps = append(gaps, m.Graph.Unread(m.Inventory().Catalog.ResourceName(key.GroupKind), key.Namespace))
	}
	return gaps
}

// wantedList identifies a Lack by where its objects are held.
type wantedList struct {
	first    **inventory.Object
	harmless bool
}

// ownNothing are cluster-scoped kinds that go with a namespaced object. Reading every namespace for their dependents would be out of proportion.
var ownNothing = []string{"PersistentVolume", "VolumeAttachment", "VolumeSnapshotContent", "IPAddress"}

// Reach makes the answer depend on every place where those of the objects that go
// can have dependents or contents. It returns the places that were not read.
func (p *Prediction) Reach(objects ...*inventory.Object) (gaps []inventory.Gap) {
	unread := map[string]bool{}
	require := func(namespace string) {
		if !p.model.require(namespace) && !unread[namespace] {
			unread[namespace], gaps = true, append(gaps, p.model.Graph.Unread("*", namespace))
		}
	}
	for _, o := range objects {
		if !p.Touched(o) {
			continue
		}
		if o.GroupKind() == graph.Namespace {
			require(o.Name)
		}
		if o.Namespace != "" || p.roots[o] || !slices.Contains(ownNothing, o.Type.Kind) {
			require(o.Namespace)
		}
	}
	return gaps
}

func (m *Model) require(namespace string) (read bool) {
	read, asked := m.read[namespace]
	if !asked {
		read = m.Graph.Read(namespace)
		m.read[namespace] = read
	}
	return read
}

// unexplained are the gaps left by those of the object's finalizers that no rule accounts for.
func (p *Prediction) unexplained(o *inventory.Object) (gaps []inventory.Gap) {
	for _, finalizer := range p.view.FinalizersOf(o) {
		if !graph.Modelled(finalizer) && !slices.Contains(p.effectsOf(o).Explained, finalizer) && !slices.Contains(p.describe(o).Explained, finalizer) {
			gaps = append(gaps, p.finalizerGap(o, finalizer))
		}
	}
	return gaps
}

func (p *Prediction) finalizerGap(o *inventory.Object, finalizer string) inventory.Gap {
	return p.view.Unmodelled(o, "the controller behind finalizer "+finalizer+" may delete more")
}
