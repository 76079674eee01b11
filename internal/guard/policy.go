package guard

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const (
	// Label marks our policies and their bindings.
	Label = "kubectl-owner/guard"
	// Annotation holds a policy's Record.
	Annotation = "kubectl-owner/protections"
	// namePrefix starts each policy's name, and so appears in each refusal.
	namePrefix   = "kubectl-owner-"
	sharedPrefix = namePrefix + "shared-"

	format = 1
)

// The two kinds that a Policy is stored as.
var (
	PolicyKind  = schema.GroupKind{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicy"}
	BindingKind = schema.GroupKind{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicyBinding"}
)

// Policy is a ValidatingAdmissionPolicy and its binding, which have one name.
type Policy struct {
	Name string
	Record
}

// Record is all that a policy's spec is made from.
type Record struct {
	Format      int          `json:"format"`
	Mode        Mode         `json:"mode"`
	Protections []Protection `json:"protections"`
}

// Refuses reports whether the record, which may be nil, has a guard that refuses all that g does.
func (r *Record) Refuses(g Guard) bool {
	return r != nil && r.Mode == Deny && slices.ContainsFunc(r.Protections, func(p Protection) bool {
		return slices.ContainsFunc(p.Guards, func(own Guard) bool { return own.Covers(g) })
	})
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// OwnPolicy is the policy that holds one protection alone. Its name depends only on the object's.
func OwnPolicy(p Protection, mode Mode) Policy {
	key := p.Object.Key()
	readable := notInName.ReplaceAllString(strings.ToLower(key.Namespace+"-"+key.Name), "-")
	readable = strings.Trim(readable[:min(len(readable), 48)], "-")
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s/%s", key.GroupKind, key.Namespace, key.Name))
	return Policy{fmt.Sprintf("%sprotect-%s-%x", namePrefix, readable, sum[:5]), Record{format, mode, []Protection{p}}}
}

// SharedPolicy is an empty policy for many protections.
func SharedPolicy(number int, mode Mode) Policy {
	return Policy{fmt.Sprint(sharedPrefix, number), Record{Format: format, Mode: mode}}
}

// Shared reports whether the policy is one of SharedPolicy's.
func (p Policy) Shared() bool { return strings.HasPrefix(p.Name, sharedPrefix) }

// Named reports whether the object is a policy or a binding with a name of ours.
func Named(object inventory.Ref) bool {
	kind := object.Key().GroupKind
	return (kind == PolicyKind || kind == BindingKind) && strings.HasPrefix(object.Name, namePrefix)
}

// Said reports whether an error or a warning of the API server's comes from a guard.
func Said(message string) bool {
	return strings.Contains(message, PolicyKind.Kind+" '"+namePrefix) && strings.Contains(message, liftLead)
}

const liftLead = " To lift the protection: "

// Encoded is the value of Annotation.
func (r Record) Encoded() string { return string(encode(r)) }

func encode[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // plain data always encodes
	return encoded
}

// Spec is the policy's, with every default filled in. The API server compares each request with each policy's rules,
// which is cheap, and runs CEL only where a name matches. So the rules list the names, and there are no selectors.
func (r Record) Spec() admissionv1.ValidatingAdmissionPolicySpec {
	spec := admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(admissionv1.Fail),
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{}, ObjectSelector: &metav1.LabelSelector{}, MatchPolicy: new(admissionv1.Exact),
		},
		Variables: []admissionv1.Variable{{Name: "key", Expression: requestKey}},
	}
	var keys []string
	for _, p := range r.Protections {
		for _, g := range p.Guards {
			for _, at := range g.endpoints() {
				keys = append(keys, g.key(at))
				match(spec.MatchConstraints, g, at)
				spec.Validations = append(spec.Validations, admissionv1.Validation{
					Expression: strings.TrimSuffix("variables.key != "+g.key(at)+" || "+at.allowed, " || "),
					Message:    text.Printable(p.Explain(g)) + liftLead + p.LiftCommand(),
					Reason:     new(metav1.StatusReasonForbidden),
				})
			}
		}
	}
	slices.Sort(keys)
	// This spares the other objects of a deletecollection all the validations.
	spec.MatchConditions = []admissionv1.MatchCondition{{Name: "guarded", Expression: requestKey + " in [" + strings.Join(slices.Compact(keys), ", ") + "]"}}
	return spec
}

// match adds the object's name to the rule for that endpoint.
func match(to *admissionv1.MatchResources, g Guard, at endpoint) {
	group, resource := g.Object.Key().Group, strings.TrimSuffix(g.Resource+"/"+at.subresource, "/")
	i := slices.IndexFunc(to.ResourceRules, func(rule admissionv1.NamedRuleWithOperations) bool {
		return rule.Operations[0] == at.operation && rule.APIGroups[0] == group && rule.Resources[0] == resource
	})
	if i < 0 {
		rule := admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{at.operation},
			Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: []string{resource}, Scope: new(admissionv1.AllScopes)},
		}}
		if at.operation == admissionv1.Delete {
			rule.ResourceNames = []string{""} // the name of a deletecollection
		}
		i, to.ResourceRules = len(to.ResourceRules), append(to.ResourceRules, rule)
	}
	if rule := &to.ResourceRules[i]; !slices.Contains(rule.ResourceNames, g.Object.Name) {
		rule.ResourceNames = append(rule.ResourceNames, g.Object.Name)
	}
}

// BindingSpec is the binding's. Its selector spares other namespaces the CEL. The server parses
// it for each request that gets that far, which is why it is not the policy's.
func (p Policy) BindingSpec() admissionv1.ValidatingAdmissionPolicyBindingSpec {
	action := admissionv1.Deny
	if p.Mode == Warn {
		action = admissionv1.Warn
	}
	spec := admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: p.Name, ValidationActions: []admissionv1.ValidationAction{action}}
	if namespaces := p.namespaces(); len(namespaces) > 0 {
		spec.MatchResources = &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: namespaces},
			}},
			ObjectSelector: &metav1.LabelSelector{}, MatchPolicy: new(admissionv1.Exact),
		}
	}
	return spec
}

// namespaces are those of the guarded objects. A selector passes every cluster-scoped object but a Namespace.
func (r Record) namespaces() (names []string) {
	for _, p := range r.Protections {
		for _, g := range p.Guards {
			if g.Object.Namespace != "" {
				names = append(names, g.Object.Namespace)
			} else if g.Object.Key().GroupKind == (schema.GroupKind{Kind: "Namespace"}) {
				names = append(names, g.Object.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Ref names the policy or its binding.
func (p Policy) Ref(kind schema.GroupKind) inventory.Ref {
	return inventory.Ref{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind.Kind, Name: p.Name}
}

// manifest has no status, which the API's own types always write.
type manifest[Spec any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            Spec              `json:"spec"`
}

func manifestOf[Spec any](ref inventory.Ref, annotations map[string]string, spec Spec) json.RawMessage {
	return encode(manifest[Spec]{
		metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind},
		metav1.ObjectMeta{Name: ref.Name, Labels: map[string]string{Label: "true"}, Annotations: annotations}, spec,
	})
}

// Manifest is the ValidatingAdmissionPolicy.
func (p Policy) Manifest() json.RawMessage {
	return manifestOf(p.Ref(PolicyKind), map[string]string{Annotation: p.Encoded()}, p.Spec())
}

// BindingManifest is the ValidatingAdmissionPolicyBinding.
func (p Policy) BindingManifest() json.RawMessage {
	return manifestOf(p.Ref(BindingKind), nil, p.BindingSpec())
}
