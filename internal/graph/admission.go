package graph

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file finds the webhooks and policies through which a request for an object has to pass.

var policyKind, bindingKind = guard.PolicyKind, guard.BindingKind

// policyFacts serves for a policy and for a binding. The expressions are left out: they are not evaluated.
type policyFacts struct {
	Spec struct {
		Constraints *admissionv1.MatchResources    `json:"matchConstraints,omitempty"`
		Policy      string                         `json:"policyName,omitempty"`
		Resources   *admissionv1.MatchResources    `json:"matchResources,omitempty"`
		Actions     []admissionv1.ValidationAction `json:"validationActions,omitempty"`
	} `json:"spec"`
}

var policyDetail = inventory.NewDetail(
	inventory.Need{Name: "admission-policy", Kinds: []schema.GroupKind{policyKind, bindingKind}}, inventory.Fields[policyFacts])

// Admitter is a webhook, or a ValidatingAdmissionPolicy with a binding that denies. Our own guards are none: what they refuse is known.
type Admitter struct {
	// Name is the webhook's or the policy's.
	Name string
	// Object is the webhook's configuration, or the policy's binding.
	Object *inventory.Object
	// Outage says why a webhook that fails closed cannot be called, if that is known.
	Outage string

	// A request must fit all of matches.
	matches []admissionv1.MatchResources
	service *serviceName
	// refusesAll says that its Service is gone, and that no match condition lets a request through.
	refusesAll bool
}

// IsPolicy tells a policy from a webhook.
func (a *Admitter) IsPolicy() bool { return a.Object.GroupKind() == bindingKind }

// String reads "webhook guard.example.com of ValidatingWebhookConfiguration guard".
func (a *Admitter) String() string {
	if a.IsPolicy() {
		return policyKind.Kind + " " + a.Name
	}
	return "webhook " + a.Name + " of " + a.Object.String()
}

func (g *Graph) findAdmitters() (admitters []*Admitter) {
	for _, kind := range webhookKinds {
		for _, o := range g.inv.OfKind(kind) {
			configuration, _ := webhookDetail.Of(o)
			for _, spec := range configuration.Webhooks {
				if len(spec.Rules) > 0 {
					admitters = append(admitters, g.webhookOf(o, spec))
				}
			}
		}
	}
	for _, o := range g.inv.OfKind(bindingKind) {
		binding, _ := policyDetail.Of(o)
		named := g.inv.Get(inventory.Key{GroupKind: policyKind, Name: binding.Spec.Policy})
		if named == nil || !slices.Contains(binding.Spec.Actions, admissionv1.Deny) || g.Guards().Understands(o) {
			continue
		}
		if policy, _ := policyDetail.Of(named); policy.Spec.Constraints != nil {
			matches := []admissionv1.MatchResources{*policy.Spec.Constraints, ptr.Deref(binding.Spec.Resources, admissionv1.MatchResources{})}
			admitters = append(admitters, &Admitter{Name: named.Name, Object: o, matches: matches})
		}
	}
	return admitters
}

func (g *Graph) webhookOf(configuration *inventory.Object, spec webhookSpec) *Admitter {
	match := admissionv1.MatchResources{NamespaceSelector: spec.NamespaceSelector, ObjectSelector: spec.ObjectSelector, MatchPolicy: &spec.MatchPolicy}
	for _, rule := range spec.Rules {
		match.ResourceRules = append(match.ResourceRules, admissionv1.NamedRuleWithOperations{RuleWithOperations: rule})
	}
	hook := &Admitter{Name: spec.Name, Object: configuration, matches: []admissionv1.MatchResources{match}}
	if spec.FailurePolicy != admissionv1.Ignore {
		hook.service = spec.ClientConfig.Service
		hook.Outage, hook.refusesAll = g.outage(hook.service)
		// What a match condition lets through cannot be told from metadata.
		hook.refusesAll = hook.refusesAll && len(spec.MatchConditions) == 0
	}
	return hook
}

// Admitters lists those that see that request for the object.
func (g *Graph) Admitters(o *inventory.Object, operation admissionv1.OperationType) (seeing []*Admitter) {
	for _, a := range g.admitters() {
		if g.intercepts(a, o, operation) {
			seeing = append(seeing, a)
		}
	}
	return seeing
}

// RefusedByProtection is the reason why an object is kept whose guard refuses a request.
const RefusedByProtection = "refused by protection"

// Guards are those that `kubectl owner protect` has installed.
func (g *Graph) Guards() *guard.Index { return g.guards() }

// HeldBy returns the guard that refuses a controller's attempts to delete the object, or nil if there are none.
func (p *Prediction) HeldBy(o *inventory.Object) *guard.Placed {
	n, placed := p.nodes[o], p.scenario.Guarded[o]
	if n == nil || placed == nil {
		return nil
	}
	var all edgeFacts
	solid := false
	for _, e := range n.up {
		known := e.known[eventually][may]
		all, solid = all|known, solid || e.relation == owns && known&loose == 0
	}
	if all&sent != 0 || n.examined && !solid && all&released != 0 {
		return placed
	}
	return nil
}

// UnreadPolicies is the gap left by bindings whose details were not collected, as in an old snapshot.
func (g *Graph) UnreadPolicies() []inventory.Gap {
	for binding := range g.inv.EachOfKind(bindingKind) {
		if _, collected := policyDetail.Of(binding); !collected {
			return []inventory.Gap{policyDetail.Missing(g.inv, binding)}
		}
	}
	return nil
}

// findRefusals notes the dead webhooks, and the policies, through which the node's deletion would have to pass.
// A webhook that answers is taken to allow it: most that see deletes only watch them.
func (p *Prediction) findRefusals(n *node) {
	for _, a := range p.g.admitters() {
		if a.Outage == "" && !a.IsPolicy() {
			continue
		}
		deletes := !n.Terminating() && p.g.intercepts(a, n.Object, admissionv1.Delete)
		if a.IsPolicy() {
			if deletes {
				n.refusals, n.contested = append(n.refusals, Cause{Kind: Policy, Object: n.Object, Name: a.Name, Via: a.Object}), true
			}
			continue
		}
		cause := Cause{Kind: DeadWebhook, Object: n.Object, Name: a.Name, Via: a.Object, Detail: a.Outage, Forever: a.refusesAll}
		updates := p.g.intercepts(a, n.Object, admissionv1.Update)
		if updates && !deletes && slices.ContainsFunc(n.finalizers, foreign) {
			n.holds = append(n.holds, cause)
		} else if updates || deletes {
			n.refusals = append(n.refusals, cause)
		}
		n.frozen, n.refused, n.contested = n.frozen || updates && a.refusesAll, n.refused || deletes && a.refusesAll, n.contested || deletes
		p.obstructed = p.obstructed || (updates || deletes) && a.refusesAll
	}
	if placed := p.scenario.Guarded[n.Object]; placed != nil {
		n.immortal, n.refusals = true, append(n.refusals, Cause{
			Kind: Protection, Object: n.Object, Name: placed.Policy.Name, Via: placed.Policy.Binding,
			Detail: placed.Explain(), Lift: placed.Protection.LiftCommand(), Forever: true,
		})
	}
}

func (g *Graph) intercepts(a *Admitter, o *inventory.Object, operation admissionv1.OperationType) bool {
	if o.Type.Group == admissionv1.GroupName {
		return false // so that a webhook or a policy can always be removed
	}
	return !slices.ContainsFunc(a.matches, func(match admissionv1.MatchResources) bool { return !g.fits(match, o, operation) })
}

// fits takes a match with no rules, as a binding's may be, to fit every resource.
func (g *Graph) fits(match admissionv1.MatchResources, o *inventory.Object, operation admissionv1.OperationType) bool {
	exact := ptr.Deref(match.MatchPolicy, admissionv1.Equivalent) == admissionv1.Exact
	applies := func(rule admissionv1.NamedRuleWithOperations) bool { return g.ruleMatches(rule, exact, o, operation) }
	if len(match.ResourceRules) > 0 && !slices.ContainsFunc(match.ResourceRules, applies) ||
		slices.ContainsFunc(match.ExcludeResourceRules, applies) || !selects(match.ObjectSelector, o.Labels) {
		return false
	}
	switch namespace := g.inv.Get(inventory.Key{GroupKind: Namespace, Name: o.Namespace}); {
	case o.GroupKind() == Namespace:
		return selects(match.NamespaceSelector, o.Labels)
	case o.Namespace == "":
		return true
	case namespace == nil:
		return match.NamespaceSelector == nil || match.NamespaceSelector.Size() == 0
	default:
		return selects(match.NamespaceSelector, namespace.Labels)
	}
}

func (g *Graph) ruleMatches(rule admissionv1.NamedRuleWithOperations, exact bool, o *inventory.Object, operation admissionv1.OperationType) bool {
	if !among(rule.Operations, operation) || !among(rule.APIGroups, o.Type.Group) || len(rule.ResourceNames) > 0 && !slices.Contains(rule.ResourceNames, o.Name) {
		return false
	}
	plural, _, _ := strings.Cut(g.inv.Catalog.ResourceName(o.GroupKind()), ".")
	versions := []string{o.Type.Version}
	if r := g.inv.Catalog.Resource(o.GroupKind()); r != nil && !exact {
		versions = append(versions, r.Versions...)
	}
	scope := admissionv1.NamespacedScope
	if o.Namespace == "" {
		scope = admissionv1.ClusterScope
	}
	return among(rule.APIVersions, versions...) && among(rule.Resources, plural, plural+"/*", "*/*") &&
		(rule.Scope == nil || *rule.Scope == admissionv1.AllScopes || *rule.Scope == scope)
}

func among[T ~string](patterns []T, values ...T) bool {
	return slices.ContainsFunc(patterns, func(pattern T) bool { return pattern == "*" || slices.Contains(values, pattern) })
}

func selects(selector *metav1.LabelSelector, set labels.Labels) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}
