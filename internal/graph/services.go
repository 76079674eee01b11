package graph

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file finds the APIServices and webhooks that hold deletions up because nothing answers for them.

// outage says why a Service cannot answer, if that is known, and whether it is gone for good.
func (g *Graph) outage(service *serviceName) (why string, gone bool) {
	if service == nil {
		return "", false
	}
	name := "Service " + service.Namespace + "/" + service.Name
	if g.inv.ProvesAbsent(service.key()) {
		return name + " is gone", true
	}
	seen := false
	for _, o := range g.byNamespace()[service.Namespace] {
		if o.GroupKind() == EndpointSlice && o.Labels.Get(discoveryv1.LabelServiceName) == service.Name {
			if endpoints, collected := EndpointsDetail.Of(o); !collected || endpoints.Ready {
				return "", false
			}
			seen = true
		}
	}
	if !seen {
		return "", false
	}
	return name + " has no ready endpoint", false
}

// Services lists the Services behind the APIServices and webhooks whose details were
// collected. A reader of one namespace must look them up for the model to know them dead.
func (g *Graph) Services() []inventory.Key {
	var keys []inventory.Key
	add := func(service *serviceName) {
		if service != nil && !slices.Contains(keys, service.key()) {
			keys = append(keys, service.key())
		}
	}
	for _, hook := range g.webhooks() {
		add(hook.ClientConfig.Service)
	}
	for _, o := range g.inv.OfKind(apiServiceKind) {
		api, _ := apiServiceDetail.Of(o)
		add(api.Spec.Service)
	}
	for _, o := range g.inv.OfKind(CRD) {
		crd, _ := conversionDetail.Of(o)
		add(crd.Spec.Conversion.Webhook.ClientConfig.Service)
	}
	return keys
}

// deadAPIServices are the causes of failed discovery, on which every deleted Namespace waits.
func (g *Graph) deadAPIServices() []Cause {
	failed := map[string]bool{}
	for _, gv := range g.inv.Catalog.Failed {
		failed[gv.Version+"."+gv.Group] = true
	}
	var causes []Cause
	for _, o := range g.inv.OfKind(apiServiceKind) {
		api, _ := apiServiceDetail.Of(o)
		message, unavailable := api.Status.find("Available", metav1.ConditionFalse)
		if unavailable || failed[o.Name] {
			why, gone := g.outage(api.Spec.Service)
			if why == "" {
				why = message
			}
			causes = append(causes, Cause{Kind: DeadAPIService, Name: o.Name, Via: o, Detail: why, Forever: gone})
			delete(failed, o.Name)
		}
	}
	for _, gv := range g.inv.Catalog.Failed {
		if name := gv.Version + "." + gv.Group; failed[name] {
			causes = append(causes, Cause{Kind: DeadAPIService, Name: name})
		}
	}
	return causes
}

// unlistable reports whether the server failed to list the resource, as it does when it cannot convert it.
func (g *Graph) unlistable(r *inventory.Resource) bool {
	return slices.ContainsFunc(g.inv.Gaps(), func(gap inventory.Gap) bool {
		return (gap.Reason == inventory.Unavailable || gap.Reason == inventory.Timeout) && gap.Resource == r.Name()
	})
}

// deadConversion is the cause, if any, that the resource's conversion webhook gives the object to stay.
func (g *Graph) deadConversion(o *inventory.Object, r *inventory.Resource) []Cause {
	if r == nil {
		return nil
	}
	crd := g.inv.Get(inventory.Key{GroupKind: CRD, Name: r.Name()})
	if crd == nil {
		return nil
	}
	facts, _ := conversionDetail.Of(crd)
	why, gone := g.outage(facts.Spec.Conversion.Webhook.ClientConfig.Service)
	if why == "" {
		return nil
	}
	// Requests at the stored version need no conversion, so only a failed list is proof.
	return []Cause{{Kind: DeadConversion, Object: o, Name: crd.Name, Via: crd, Detail: why, Forever: gone && g.unlistable(r)}}
}

// webhook is an admission webhook that refuses a request when it cannot be called.
type webhook struct {
	webhookSpec
	configuration *inventory.Object
	outage        string
	gone          bool
}

func (g *Graph) closedWebhooks() []webhook {
	var hooks []webhook
	for _, kind := range webhookKinds {
		for _, o := range g.inv.OfKind(kind) {
			configuration, _ := webhookDetail.Of(o)
			for _, spec := range configuration.Webhooks {
				if spec.FailurePolicy != admissionv1.Ignore {
					hook := webhook{webhookSpec: spec, configuration: o}
					hook.outage, hook.gone = g.outage(spec.ClientConfig.Service)
					hooks = append(hooks, hook)
				}
			}
		}
	}
	return hooks
}

// findRefusals notes the dead webhooks through which the node's deletion would have to pass.
func (p *Prediction) findRefusals(n *node) {
	for _, hook := range p.g.webhooks() {
		if hook.outage == "" {
			continue
		}
		// What a match condition lets through cannot be told from metadata.
		certain := hook.gone && len(hook.MatchConditions) == 0
		cause := Cause{Kind: DeadWebhook, Object: n.Object, Name: hook.Name, Via: hook.configuration, Detail: hook.outage, Forever: certain}
		updates, deletes := p.g.intercepts(hook, n.Object, admissionv1.Update), p.g.intercepts(hook, n.Object, admissionv1.Delete)
		if updates && slices.ContainsFunc(n.finalizers, foreign) {
			n.holds = append(n.holds, cause)
		} else if updates || deletes && !n.Terminating() {
			n.refusals = append(n.refusals, cause)
		}
		n.frozen = n.frozen || updates && certain
		if n.undeletable = n.undeletable || deletes && certain; n.undeletable && n.requested && !n.Terminating() {
			n.begun = 0
		}
	}
}

// Webhooks names the webhooks that must answer before a finalizer can be
// removed from the object, and that are not known to be dead.
func (g *Graph) Webhooks(o *inventory.Object) []string {
	var names []string
	for _, hook := range g.webhooks() {
		if hook.outage == "" && g.intercepts(hook, o, admissionv1.Update) {
			names = append(names, hook.Name)
		}
	}
	return names
}

// intercepts reports whether the server sends that request for the object to the webhook.
func (g *Graph) intercepts(hook webhook, o *inventory.Object, operation admissionv1.OperationType) bool {
	if o.Type.Group == webhookKinds[0].Group {
		return false // so that a webhook can always be removed
	}
	matches := func(rule admissionv1.RuleWithOperations) bool { return g.ruleMatches(hook, rule, o, operation) }
	if !slices.ContainsFunc(hook.Rules, matches) || !selects(hook.ObjectSelector, o.Labels) {
		return false
	}
	switch namespace := g.inv.Get(inventory.Key{GroupKind: Namespace, Name: o.Namespace}); {
	case o.GroupKind() == Namespace:
		return selects(hook.NamespaceSelector, o.Labels)
	case o.Namespace == "":
		return true
	case namespace == nil:
		return hook.NamespaceSelector == nil || hook.NamespaceSelector.Size() == 0
	default:
		return selects(hook.NamespaceSelector, namespace.Labels)
	}
}

func (g *Graph) ruleMatches(hook webhook, rule admissionv1.RuleWithOperations, o *inventory.Object, operation admissionv1.OperationType) bool {
	plural, _, _ := strings.Cut(g.inv.Catalog.ResourceName(o.GroupKind()), ".")
	versions := []string{o.Type.Version}
	if r := g.inv.Catalog.Resource(o.GroupKind()); r != nil && hook.MatchPolicy != admissionv1.Exact {
		versions = append(versions, r.Versions...)
	}
	scope := admissionv1.NamespacedScope
	if o.Namespace == "" {
		scope = admissionv1.ClusterScope
	}
	return among(rule.Operations, operation) && among(rule.APIGroups, o.Type.Group) && among(rule.APIVersions, versions...) &&
		among(rule.Resources, plural, plural+"/*", "*/*") &&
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
