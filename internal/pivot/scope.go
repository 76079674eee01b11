package pivot

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Scope is where move labels go.
type Scope string

// The values of --scope.
const (
	OnCRDs    Scope = "crd"
	OnObjects Scope = "object"
)

// Request is the move in question.
type Request struct {
	Namespace string
	// Kinds are other providers' kinds that should move too.
	Kinds []schema.GroupKind
	Scope Scope
	// Preparing says that the move is not next, so that the operator may still run.
	Preparing bool
	// StopOperator has preparing stop it too.
	StopOperator bool
}

// Reads picks the resources to list in the namespace and at cluster scope.
func Reads(r *inventory.Resource) bool {
	return r.Namespaced || !builtIn(r.Group) || r.GroupKind() == graph.CRD || r.GroupKind() == graph.Namespace ||
		r.GroupKind() == guard.PolicyKind || r.GroupKind() == guard.BindingKind
}

// Elsewhere lists what bears on the move from outside its namespace. Each scope
// that is read can name more, so a reader asks again until nothing is new.
func (r Request) Elsewhere(inv *inventory.Inventory) []inventory.Scope {
	s := newSource(inv, r.Namespace)
	// A CRD's labels reach every namespace, so planning must know who else has objects.
	scopes := append(s.elsewhere(), inventory.Scope{GroupKind: HostKind})
	if len(s.local(HostKind)) > 0 {
		scopes = append(scopes, inventory.Scope{GroupKind: leaseKind}, inventory.Scope{GroupKind: webhookKind})
	}
	for _, kind := range r.Kinds {
		scopes = append(scopes, inventory.Scope{GroupKind: kind})
	}
	return slices.DeleteFunc(scopes, func(scope inventory.Scope) bool { return !s.unlisted(scope) })
}

func (s *source) unlisted(scope inventory.Scope) bool {
	return s.inv.Catalog.Resource(scope.GroupKind) != nil && !s.inv.Covers(scope)
}

func (s *source) elsewhere() []inventory.Scope {
	scopes := []inventory.Scope{{GroupKind: providerKind}}
	add := func(keys ...inventory.Key) {
		for _, key := range keys {
			scopes = withScope(scopes, key)
		}
	}
	for namespace := range s.providerNamespaces() {
		add(inventory.Key{GroupKind: graph.Secret, Namespace: namespace})
	}
	if len(s.local(classKind)) > 0 {
		add(inventory.Key{GroupKind: clusterKind})
	}
	for _, cluster := range s.local(clusterKind) {
		add(s.externalClass(cluster)...)
	}
	for _, o := range s.local(HostKind) {
		facts, _ := hostDetail.Of(o)
		add(inventory.Key{GroupKind: deploymentKind})
		add((&host{Object: o, hostFacts: facts}).named()...)
	}
	return scopes
}

// KindOfCRD finds the kind that a --crd argument names.
func KindOfCRD(inv *inventory.Inventory, name string) (schema.GroupKind, error) {
	var alike []string
	for _, r := range inv.Catalog.Resources() {
		isCRD := inv.Get(crdKey(inv, r.GroupKind())) != nil
		switch {
		case r.Name() == name && r.GroupKind() == HostKind:
			return schema.GroupKind{}, fmt.Errorf("--crd %s: hosts are always prepared, so leave it out", name)
		case r.Name() == name && isCRD:
			return r.GroupKind(), nil
		case isCRD && (strings.EqualFold(r.Plural, name) || strings.EqualFold(r.Kind, name)):
			alike = append(alike, r.Name())
		}
	}
	if len(alike) > 0 {
		return schema.GroupKind{}, fmt.Errorf("--crd %s: give the CRD's whole name: %s", name, strings.Join(alike, " or "))
	}
	return schema.GroupKind{}, fmt.Errorf("--crd %s: no CRD of that name was read; 'kubectl get crds' lists them", name)
}
