package engine

import (
	"context"
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// nearby is a reading that starts where some named objects are: in their namespace and at cluster scope.
type nearby struct {
	*source.Reading
	scope Scope
}

func readNear(ctx context.Context, from source.Source, scope Scope, needs []inventory.Need) (nearby, error) {
	if namesOnlyNamespaces(scope.Targets) && from.Live() {
		scope.Namespace = scope.Targets[0].Name // the current namespace has nothing to do with it
	}
	reading, err := from.Read(ctx, source.Options{Namespace: scope.Namespace, Needs: needs})
	return nearby{reading, scope}, err
}

func namesOnlyNamespaces(targets []selection.Target) bool {
	return len(targets) > 0 && !slices.ContainsFunc(targets, func(t selection.Target) bool {
		return t.Name == "" || !slices.Contains([]string{"ns", "namespace", "namespaces"}, strings.ToLower(t.Type))
	})
}

// roots finds the targets, each once, in the order given.
func (n nearby) roots() ([]*inventory.Object, error) {
	var roots []*inventory.Object
	for _, target := range n.scope.Targets {
		o, err := target.Find(n.Inventory, n.scope.Namespace)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(roots, o) {
			roots = append(roots, o)
		}
	}
	return roots, nil
}

// root finds the one target.
func (n nearby) root() (*inventory.Object, error) {
	return n.scope.Targets[0].Find(n.Inventory, n.scope.Namespace)
}

// readEverywhere is for a cluster-scoped object, which can own objects in any namespace.
func (n nearby) readEverywhere(ctx context.Context) error {
	_, err := n.More(ctx, inventory.Wants{Namespaces: []string{""}})
	return err
}

// readAround reads what decides the fates of some objects, which need not exist: their namespace, or all
// if they are in several. It then asks by name for those of them, and of the owners
// that they name, which a list could not show or has not proved absent.
func readAround(ctx context.Context, from source.Source, objects []*inventory.Object) (*source.Reading, error) {
	var namespaces []string
	for _, o := range objects {
		if o.Namespace != "" && len(namespaces) < 2 && !slices.Contains(namespaces, o.Namespace) {
			namespaces = append(namespaces, o.Namespace)
		}
	}
	options := source.Options{Needs: slices.Concat(predict.Needs, audit.StorageNeeds)}
	if len(namespaces) == 1 {
		options.Namespace = namespaces[0]
	}
	reading, err := from.Cluster().Read(ctx, options)
	if err != nil {
		return nil, err
	}
	g := graph.New(reading.Inventory)
	var unseen []inventory.Key
	for _, o := range objects {
		if reading.Get(o.Key()) == nil && !reading.ProvesAbsent(o.Key()) {
			unseen = append(unseen, o.Key())
		}
		for _, link := range g.Links(o) {
			if link.Owner == nil {
				unseen = append(unseen, link.Key)
			}
		}
	}
	return reading, reading.Confirm(ctx, unseen, predict.Needs)
}

// unlisted are the places of those named targets whose kinds were not listed. A role may allow a GET all the same.
func unlisted(inv *inventory.Inventory, namespace string, targets []selection.Target) (keys []inventory.Key) {
	for _, target := range targets {
		kinds, _ := selection.ResolveKinds(inv, target.Type) // finding the target reports an unknown type
		for _, kind := range kinds {
			if target.Name != "" && !inv.Covers(inventory.Scope{GroupKind: kind, Namespace: namespace}) {
				keys = append(keys, inventory.Key{GroupKind: kind, Namespace: namespace, Name: target.Name}, inventory.Key{GroupKind: kind, Name: target.Name})
			}
		}
	}
	return keys
}

// LookUpServices finds out whether anything answers for the webhooks and APIServices, wherever they run.
func LookUpServices(ctx context.Context, reading *source.Reading) error {
	return lookUp(ctx, reading, graph.New(reading.Inventory).Services())
}

func lookUp(ctx context.Context, reading *source.Reading, services []inventory.Key) error {
	var lists, endpoints []source.Listing
	for _, service := range services {
		// Only a list lets the inventory, and a snapshot of it, prove a name absent.
		scope := inventory.Scope{GroupKind: service.GroupKind, Namespace: service.Namespace}
		if !reading.Covers(scope) && !slices.ContainsFunc(lists, func(l source.Listing) bool { return l.Scope == scope }) {
			lists = append(lists, source.Listing{Scope: scope})
		}
	}
	reading.Relist(ctx, lists...) // the GETs make up for a failure, or report it
	if err := reading.Confirm(ctx, services, nil); err != nil {
		return err
	}
	for _, service := range services {
		if reading.Get(service) != nil {
			endpoints = append(endpoints, source.Listing{
				Scope:    inventory.Scope{GroupKind: graph.EndpointSlice, Namespace: service.Namespace},
				Selector: labels.SelectorFromSet(labels.Set{discoveryv1.LabelServiceName: service.Name}),
				Needs:    []inventory.Need{graph.EndpointsDetail.Need},
			})
		}
	}
	reading.Relist(ctx, endpoints...) // without its endpoints, a Service that exists is taken to answer
	return source.Interruption(ctx)
}
