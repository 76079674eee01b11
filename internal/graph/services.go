package graph

import (
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	keys := ServicesOf(g.admitters())
	add := func(service *serviceName) {
		if service != nil && !slices.Contains(keys, service.key()) {
			keys = append(keys, service.key())
		}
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

// ServicesOf lists the Services behind those of the admitters that are webhooks and fail closed.
func ServicesOf(admitters []*Admitter) (keys []inventory.Key) {
	for _, a := range admitters {
		if a.service != nil && !slices.Contains(keys, a.service.key()) {
			keys = append(keys, a.service.key())
		}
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
