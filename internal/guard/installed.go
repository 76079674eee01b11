package guard

import (
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file reads our policies back from an inventory.

func need(name string) inventory.Need {
	return inventory.Need{Name: name, Kinds: []schema.GroupKind{PolicyKind, BindingKind}, Selector: labels.SelectorFromSet(labels.Set{Label: "true"})}
}

// Body is the parts of a policy or a binding that we write, as the server holds them.
type Body struct {
	Record *string         `json:"record,omitempty"`
	Spec   json.RawMessage `json:"spec"`
}

// BodyDetail has the old values for a patch. It is large, so no snapshot carries it.
var BodyDetail = inventory.NewDetail(need("guard-body"), bodyOf)

func bodyOf(whole []byte) (Body, error) {
	object, err := inventory.Fields[manifest[json.RawMessage]](whole)
	body := Body{Spec: object.Spec}
	if record, present := object.Metadata.Annotations[Annotation]; present {
		body.Record = &record
	}
	return body, err
}

// facts serve for a policy and for a binding.
type facts struct {
	// Record is nil if a policy has none that this build can read.
	Record *Record `json:"record,omitempty"`
	// Edited says that a policy's spec is not what its record makes.
	Edited  bool                                             `json:"edited,omitempty"`
	Binding admissionv1.ValidatingAdmissionPolicyBindingSpec `json:"binding,omitzero"`
}

// Detail is what Find reads.
var Detail = inventory.NewDetail(need("guard"), func(whole []byte) (f facts, err error) {
	body, err := bodyOf(whole)
	switch {
	case err != nil:
	case body.Record == nil:
		err = json.Unmarshal(body.Spec, &f.Binding)
	default:
		var spec admissionv1.ValidatingAdmissionPolicySpec
		if f.Record, err = ParseRecord(*body.Record), json.Unmarshal(body.Spec, &spec); f.Record != nil {
			f.Edited = !equality.Semantic.DeepEqual(withoutMessages(spec), withoutMessages(f.Record.Spec()))
		}
	}
	return f, err
})

// withoutMessages lets a later release word them otherwise. Any other change to Record.Spec needs a new format.
func withoutMessages(spec admissionv1.ValidatingAdmissionPolicySpec) admissionv1.ValidatingAdmissionPolicySpec {
	for i := range spec.Validations {
		spec.Validations[i].Message = ""
	}
	return spec
}

// ParseRecord reads the value of Annotation, or returns nil.
func ParseRecord(encoded string) *Record {
	var record Record
	if json.Unmarshal([]byte(encoded), &record) != nil || record.Format != format {
		return nil
	}
	return &record
}

// Installed is a policy of ours that was seen.
type Installed struct {
	Policy
	// Binding is nil if none was seen.
	Object, Binding *inventory.Object
	// Fault is a clause that says why it is not in force as recorded, or "".
	Fault string
}

// Placed is a guard, and where it is installed.
type Placed struct {
	Guard
	Protection *Protection
	Policy     *Installed
}

// Explain is the protection's account of the guard.
func (p Placed) Explain() string { return p.Protection.Explain(p.Guard) }

// Index is the guards of one cluster.
type Index struct {
	// Policies are sorted by name.
	Policies []*Installed
	// Unread lack Detail. Unreadable are policies whose record is damaged, or of a later format.
	Unread, Unreadable []*inventory.Object
	// InForce has the guards of the policies with no fault, by the object that each is on.
	InForce map[inventory.Key][]Placed
}

// Find reads the guards. Where there are none, it costs two empty loops.
func Find(inv *inventory.Inventory) *Index {
	ix := &Index{InForce: map[inventory.Key][]Placed{}}
	for _, o := range slices.Concat(inv.OfKind(PolicyKind), inv.OfKind(BindingKind)) {
		if !Detail.Applies(o) {
			continue
		}
		switch f, collected := Detail.Of(o); {
		case !collected:
			ix.Unread = append(ix.Unread, o)
		case o.GroupKind() == BindingKind:
		case f.Record == nil:
			ix.Unreadable = append(ix.Unreadable, o)
		default:
			installed := &Installed{Policy: Policy{o.Name, *f.Record}, Object: o, Binding: inv.Get(inventory.Key{GroupKind: BindingKind, Name: o.Name})}
			installed.Fault = installed.fault(f.Edited)
			ix.add(installed)
		}
	}
	return ix
}

func (p *Installed) fault(edited bool) string {
	if p.Binding == nil {
		return p.Object.String() + " has no binding"
	}
	switch f, collected := Detail.Of(p.Binding); {
	case edited:
		return p.Object.String() + " has been edited"
	case !collected || !equality.Semantic.DeepEqual(f.Binding, p.BindingSpec()):
		return p.Binding.String() + " has been edited"
	default:
		return ""
	}
}

func (ix *Index) add(policy *Installed) {
	if ix.Policies = append(ix.Policies, policy); policy.Fault != "" {
		return
	}
	for i := range policy.Protections {
		protection := &policy.Protections[i]
		for _, g := range protection.Guards {
			ix.InForce[g.Object.Key()] = append(ix.InForce[g.Object.Key()], Placed{g, protection, policy})
		}
	}
}

// Understands reports whether a binding is ours, and does just what its policy's record says.
func (ix *Index) Understands(binding *inventory.Object) bool {
	return slices.ContainsFunc(ix.Policies, func(p *Installed) bool { return p.Binding == binding && p.Fault == "" })
}

// Matching returns the first guard in force on the object that refuses picks, or else the first that warns, or nil.
func (ix *Index) Matching(object inventory.Key, picks func(Guard) bool) (found *Placed) {
	for _, placed := range ix.InForce[object] {
		if picks(placed.Guard) && (found == nil || found.Policy.Mode == Warn && placed.Policy.Mode != Warn) {
			found = &placed
		}
	}
	return found
}

// Gaps are for the policies whose guards are not known.
func (ix *Index) Gaps(inv *inventory.Inventory) (gaps []inventory.Gap) {
	for _, o := range ix.Unread {
		gaps = append(gaps, Detail.Missing(inv, o))
	}
	for _, o := range ix.Unreadable {
		gaps = append(gaps, inventory.Gap{
			Resource: inv.Catalog.ResourceName(PolicyKind), Reason: inventory.Unmodelled,
			Message: "the annotation " + Annotation + " of " + o.Name + " is damaged, or is from a later release",
		})
	}
	return gaps
}
