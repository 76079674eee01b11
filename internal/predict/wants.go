package predict

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file is how a prediction says what it lacks. Each lack is a gap in this answer, and is in Wants for the next.

// Wants is what would have to be read for the answers that were followed to be whole.
func (m *Model) Wants() inventory.Wants {
	wants := inventory.Wants{Scopes: m.scopes, Bodies: m.bodies, Needs: Needs}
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
		if !p.Touched(o) {
			continue
		}
		e := p.effectsOf(o)
		gaps = append(gaps, e.Gaps...)
		for _, lack := range e.Lacks {
			if m.bodies = append(m.bodies, lack.Object); !lack.Harmless {
				gaps = append(gaps, lack.Need.Missing(m.Inventory(), lack.Object))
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
	}
	return gaps
}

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
		// Reading every namespace for each reclaimed volume would be out of proportion: volumes do not own things.
		if o.GroupKind() != graph.Volume || p.roots[o] {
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
		if !graph.Modelled(finalizer) && !slices.Contains(p.effectsOf(o).Explained, finalizer) {
			gaps = append(gaps, p.view.Unmodelled(o, "the controller behind finalizer "+finalizer+" may delete more"))
		}
	}
	return gaps
}
