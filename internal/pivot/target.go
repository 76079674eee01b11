package pivot

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// TargetScopes lists what Assess reads of the target, for the move as it stands and as prepared.
func TargetScopes(inv *inventory.Inventory, request Request) []inventory.Scope {
	s := newSource(inv, request.Namespace)
	scopes := []inventory.Scope{{GroupKind: providerKind}, {GroupKind: deploymentKind}, {GroupKind: graph.Namespace}}
	hosts := s.hosts()
	s.label(hosts, request)
	for _, o := range travellers(simulate(s, false), hosts) {
		scopes = withScope(scopes, o.Key())
	}
	return scopes
}

func withScope(scopes []inventory.Scope, key inventory.Key) []inventory.Scope {
	if scope := (inventory.Scope{GroupKind: key.GroupKind, Namespace: key.Namespace}); !slices.Contains(scopes, scope) {
		return append(scopes, scope)
	}
	return scopes
}

// travellers are the objects that move, and those that should.
func travellers(m *move, hosts []*host) []*inventory.Object {
	var objects []*inventory.Object
	for _, n := range m.order {
		if n.moves {
			objects = append(objects, n.Object)
		}
	}
	for _, h := range hosts {
		objects = append(objects, h.Object)
		for _, need := range h.needs {
			if m.isLocal(need) {
				objects = append(objects, need)
			}
		}
	}
	slices.SortFunc(objects, inventory.CompareObjects)
	return slices.Compact(objects)
}

func (a *assessor) checkTarget(target *inventory.Inventory) {
	if unserved(target, clusterKind) {
		a.refuse(refOf(a.inv, crdKey(a.inv, clusterKind)), "the target does not have Cluster API")
	}
	if namespace := target.Get(a.namespaceRef().Key()); namespace != nil && namespace.Terminating() {
		a.refuse(namespace.Ref(), namespace.String()+" is being deleted on the target")
	}
	a.checkProviders(target)
	a.checkControllers(newSource(target, a.namespace), true)
	if !a.request.Preparing && !target.Covers(inventory.Scope{GroupKind: deploymentKind}) && !unserved(target, deploymentKind) {
		a.gaps[targetGap(target, inventory.Key{GroupKind: deploymentKind})] = true
	}
	checked := map[schema.GroupKind]bool{}
	for _, o := range travellers(a.move, a.hosts) {
		if !checked[o.GroupKind()] {
			checked[o.GroupKind()] = true
			a.checkServed(target, o)
		}
		switch key := o.Key(); {
		case target.Get(key) != nil && a.nodes[o] != nil && a.nodes[o].global:
			a.add(checkNameTaken, finding.Info, o.Ref(), "The target already has %s, and keeps its own.", o)
		case target.Get(key) != nil && a.nodes[o] != nil && a.nodes[o].copied:
			a.add(checkNameTaken, finding.Warning, o.Ref(), "The target already has %s, which is shared. The move overwrites it.", o)
		case target.Get(key) != nil:
			a.add(checkNameTaken, finding.Error, o.Ref(), "The target already has %s. The move would overwrite it, and keep the status that it has there.", o)
		case !provesAbsent(target, key):
			a.gaps[targetGap(target, key)] = true
		}
	}
}

func targetGap(target *inventory.Inventory, key inventory.Key) inventory.Gap {
	gap := unread(target, key.GroupKind, key.Namespace)
	gap.Message = strings.TrimSuffix("on the target: "+gap.Message, ": ")
	return gap
}

// storedVersion is the one in which clusterctl reads the object, and creates its copy.
func (s *source) storedVersion(o *inventory.Object) string {
	var storage string
	if crd := s.crd(o.GroupKind()); crd != nil {
		storage, _ = storageDetail.Of(crd)
	}
	return cmp.Or(storage, o.Type.Version)
}

func (a *assessor) checkServed(target *inventory.Inventory, o *inventory.Object) {
	kind := o.GroupKind()
	stored, definition := a.storedVersion(o), refOf(a.inv, crdKey(a.inv, kind))
	if crd := a.crd(kind); crd != nil {
		definition = crd.Ref()
	}
	switch served := target.Catalog.Resource(kind); {
	case unserved(target, kind):
		a.add(checkTargetLacks, finding.Error, definition,
			"The target has no CRD %s, so the move would fail half-way. Install its provider there.", definition.Name)
	case served != nil && !slices.Contains(served.Versions, stored) && !target.Catalog.GroupFailed(kind.Group):
		a.add(checkTargetLacks, finding.Error, definition,
			"The target serves %s as %s, and clusterctl writes %s, so the move would fail half-way. Install the same release of its provider there.",
			definition.Name, strings.Join(served.Versions, " and "), stored)
	}
}

func (a *assessor) checkProviders(target *inventory.Inventory) {
	providers := a.inv.OfKind(providerKind)
	if len(providers) > 0 && !target.Covers(inventory.Scope{GroupKind: providerKind}) && !unserved(target, providerKind) {
		a.gaps[targetGap(target, inventory.Key{GroupKind: providerKind})] = true
		return
	}
	for _, provider := range providers {
		if wanted, known := detail(a.source, providerDetail, provider); known && !hasProvider(target, wanted) {
			a.refuse(provider.Ref(), "the target lacks the provider "+provider.Name+" at "+wanted.Version+" or later")
		}
	}
}

func hasProvider(target *inventory.Inventory, wanted providerFacts) bool {
	least, err := version.ParseSemantic(wanted.Version)
	return err == nil && slices.ContainsFunc(target.OfKind(providerKind), func(o *inventory.Object) bool {
		facts, _ := providerDetail.Of(o)
		installed, err := version.ParseSemantic(facts.Version)
		return err == nil && facts.Name == wanted.Name && facts.Type == wanted.Type && installed.AtLeast(least)
	})
}
