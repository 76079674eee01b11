package pivot

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// host is a BareMetalHost of the namespace, with what it needs on the other side.
type host struct {
	*inventory.Object
	hostFacts
	lifecycle
	known bool // its facts were collected

	// needs exist. They are what it names, what names it, and what it owns.
	needs []*inventory.Object
	// missing are named by it, and proved not to exist.
	missing []inventory.Key
}

func (s *source) hosts() []*host {
	below := map[*inventory.Object][]*inventory.Object{}
	for _, o := range s.inv.Objects() {
		for _, ref := range o.Owners {
			if owner := s.inv.ByUID(ref.UID); owner != nil && s.followsHost(o) {
				below[owner] = append(below[owner], o)
			}
		}
	}
	subscribed := map[string][]inventory.Key{}
	for _, o := range s.local(subscriptionKind) {
		facts, _ := detail(s, subscriptionDetail, o)
		name := facts.Spec.HostName
		subscribed[name] = append(subscribed[name], o.Key())
		if headers := facts.Spec.HTTPHeadersRef; headers.Name != "" {
			subscribed[name] = append(subscribed[name], headers.key(graph.Secret, o.Namespace))
		}
	}
	var hosts []*host
	for _, o := range s.local(HostKind) {
		h := s.host(o)
		h.findNeeds(s, subscribed[o.Name], below)
		hosts = append(hosts, h)
	}
	return hosts
}

// host leaves the needs out.
func (s *source) host(o *inventory.Object) *host {
	h := &host{Object: o}
	h.hostFacts, h.known = detail(s, hostDetail, o)
	h.lifecycle, _ = detail(s, lifecycleDetail, o)
	return h
}

func (h *host) hardwareData() inventory.Key {
	return inventory.Key{GroupKind: hardwareDataKind, Namespace: h.Namespace, Name: h.Name}
}

// followsHost reports whether the object, if a host owns it, is one of its needs.
// Another provider's kinds are the user's to add, with --crd.
func (s *source) followsHost(o *inventory.Object) bool {
	return o.Namespace == s.namespace && o.GroupKind() != HostKind && (o.Type.Group == metal3Group || s.sees(o.GroupKind()))
}

func (h *host) findNeeds(s *source, subscribed []inventory.Key, below map[*inventory.Object][]*inventory.Object) {
	named := h.named()
	var add func(*inventory.Object)
	add = func(o *inventory.Object) {
		// The operator's finalizer keeps a deleted BMC Secret in use, and clusterctl copies it like any other.
		if o == nil || o.Terminating() && !slices.Contains(named, o.Key()) || slices.Contains(h.needs, o) {
			return
		}
		h.needs = append(h.needs, o)
		if o.Type.Group == metal3Group {
			for _, dependent := range below[o] {
				add(dependent)
			}
		}
	}
	for _, key := range slices.Concat(named, subscribed) {
		add(s.inv.Get(key))
		if s.absent(key) && !slices.Contains(h.missing, key) {
			h.missing = append(h.missing, key)
		}
	}
	for _, kind := range namesakeKinds {
		add(s.inv.Get(inventory.Key{GroupKind: kind, Namespace: h.Namespace, Name: h.Name}))
	}
	for _, o := range below[h.Object] {
		add(o)
	}
	slices.SortFunc(h.needs, inventory.CompareObjects)
}

// named lists what the host's spec names.
func (h *host) named() []inventory.Key {
	var keys []inventory.Key
	for _, secret := range h.Secrets {
		keys = append(keys, secret.key(graph.Secret, h.Namespace))
	}
	for _, attachment := range h.Attachments {
		keys = append(keys, attachment.key(attachmentKind, h.Namespace))
	}
	return keys
}

func (h *host) paused() bool { return h.Annotations.Has(PausedAnnotation) }

// steadyStates are those in which the operator waits. Any other, known or not, is an operation.
var steadyStates = []string{"available", "ready", "provisioned", "externally provisioned", "unmanaged"}

// operation names what the host is in the middle of, if anything.
func (h *host) operation() string {
	switch {
	case h.Terminating():
		return "being deleted"
	case h.Operational == "servicing":
		return "servicing"
	case !h.restorable() || slices.Contains(steadyStates, h.State):
		return ""
	case h.State == "":
		return "being enrolled"
	default:
		return h.State
	}
}

// setAside reports whether the host's operation has failed, and someone has paused it there.
// Such a host would otherwise hold up a pivot for ever.
func (h *host) setAside() bool {
	return h.pausedByOther() && h.Operational == "error" && !h.Terminating()
}

func (h *host) pausedByOther() bool { return h.paused() && !pausedByUs(h.Object) }

// Carrier says what takes a host's status to the other side. Reports store it.
type Carrier string

// The carriers.
const (
	ByCAPM3      Carrier = "capm3"      // which writes the annotation when clusterctl pauses the Cluster
	ByAnnotation Carrier = "annotation" // which is current, on a paused host
	NoCarrier    Carrier = "none"
	UnknownCarry Carrier = "unknown" // the host's body was not read
)

func (m *move) carrier(h *host) Carrier {
	switch {
	case !h.known:
		return UnknownCarry
	case m.annotated[h.Object] || h.paused() && m.annotationIsCurrent(h):
		return ByAnnotation
	case h.HasStatus && !h.paused() && h.Annotations.Has(BlockMoveAnnotation) && m.capm3Acts(h) && !m.hardwareOnlyInStatus(h):
		return ByCAPM3
	default:
		return NoCarrier
	}
}

func (m *move) annotationIsCurrent(h *host) bool {
	return h.Annotation == current || h.Annotation == currentButHardware && m.moves(m.inv.Get(h.hardwareData()))
}

// hardwareOnlyInStatus reports whether CAPM3's annotation, which leaves the hardware out, would lose it.
func (m *move) hardwareOnlyInStatus(h *host) bool {
	return h.Hardware && !m.moves(m.inv.Get(h.hardwareData()))
}

// capm3Acts reports whether the host's consumer is a Metal3Machine that moves with a Cluster,
// whose pause is what makes CAPM3 write the status and lift block-move. Before v1.14 it knows no block-move.
func (m *move) capm3Acts(h *host) bool {
	consumer := m.inv.Get(h.Consumer.keyIn(h.Namespace))
	return !m.capm3OwnsHosts() && m.moves(consumer) && consumer.GroupKind() == metal3MachineKind && m.nodes[consumer].hasAbove(clusterKind)
}
