package kubectl

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
)

// prunedByDefault are the kinds that --prune looks at without an allowlist, in its order. It takes the last two even with -n.
var prunedByDefault = []schema.GroupKind{
	graph.ConfigMap, {Kind: "Endpoints"}, graph.Claim, graph.Pod, controller.ReplicationController, graph.Secret, graph.Service,
	controller.Job, controller.CronJob, {Group: "networking.k8s.io", Kind: "Ingress"},
	controller.DaemonSet, controller.Deployment, controller.ReplicaSet, controller.StatefulSet,
	graph.Namespace, graph.Volume,
}

// ParseAllowlist reads the values of --prune-allowlist.
func ParseAllowlist(values []string) (kinds []schema.GroupKind, err error) {
	for _, value := range values {
		parts := strings.Split(value, "/")
		if len(parts) != 3 || parts[2] == "" {
			return nil, fmt.Errorf("--prune-allowlist %q is not GROUP/VERSION/KIND, such as core/v1/ConfigMap", value)
		}
		if parts[0] == "core" {
			parts[0] = ""
		}
		kinds = append(kinds, schema.GroupKind{Group: parts[0], Kind: parts[2]})
	}
	return kinds, nil
}

// prunable lists what a client-side apply once wrote and the selector matches, in the namespaces that this one visits.
func (a Apply) prunable(r *Requests) (objects []*inventory.Object, err error) {
	inv, kinds := r.view.Inventory, slices.Clone(a.Allowlist)
	for i, kind := range kinds {
		if resource := inv.Catalog.LookupKind(kind); resource != nil {
			kinds[i] = resource.GroupKind()
		} else if inv.Catalog.Discovered && !inv.Catalog.GroupFailed(kind.Group) {
			return nil, fmt.Errorf("--prune-allowlist: the cluster has no kind %s", kind)
		}
	}
	if len(kinds) == 0 {
		kinds = prunedByDefault
	}
	visited := map[string]bool{}
	if a.Namespace.Enforced {
		visited[a.Namespace.Name] = true
	}
	for _, manifest := range r.Applied {
		visited[manifest.Object.Namespace] = true
	}
	for _, o := range r.listIn(kinds, slices.Sorted(maps.Keys(visited))) {
		switch {
		case !a.Selector.Matches(o.Labels):
		case o.Annotations.Has(inventory.LastApplied):
			objects = append(objects, o)
		case !inv.RecordedAnnotation(inventory.LastApplied):
			r.gap(o.Key(), "the snapshot does not record which objects kubectl has applied; take a new one")
		}
	}
	return objects, nil
}

// listIn lists the kinds in each of the namespaces, and then those of them that are cluster-scoped.
func (r *Requests) listIn(kinds []schema.GroupKind, namespaces []string) (objects []*inventory.Object) {
	namespaced := scopesOf(r.view.Inventory, nil)
	for _, namespace := range append(slices.DeleteFunc(namespaces, func(name string) bool { return name == "" }), "") {
		for _, kind := range kinds {
			if namespaced(kind) == (namespace != "") {
				objects = append(objects, r.list(inventory.Scope{GroupKind: kind, Namespace: namespace})...)
			}
		}
	}
	return objects
}

// The marks of an ApplySet: on each member, and on its parent.
const (
	partOfLabel          = "applyset.kubernetes.io/part-of"
	kindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"
)

// setMembers lists the members of the ApplySet, among the kinds and namespaces that its parent records.
func (a Apply) setMembers(r *Requests) (members []*inventory.Object, err error) {
	inv := r.view.Inventory
	key, err := a.setParent(inv)
	if err != nil {
		return nil, err
	}
	parent, _ := r.find(key)
	if parent == nil {
		return nil, nil
	}
	recorded, listed := parent.Annotations.Lookup(kindsAnnotation)
	if !listed {
		if inv.RecordedAnnotation(kindsAnnotation) {
			return nil, fmt.Errorf("%s lacks the annotation %s, so it is no parent of an ApplySet", parent, kindsAnnotation)
		}
		r.gap(key, "the snapshot does not record what an ApplySet holds; take a new one")
	}
	var kinds []schema.GroupKind
	for _, kind := range strings.FieldsFunc(recorded, func(r rune) bool { return r == ',' }) {
		kinds = append(kinds, schema.ParseGroupKind(kind))
	}
	sum := sha256.Sum256([]byte(strings.Join([]string{key.Name, key.Namespace, key.Kind, key.Group}, ".")))
	id := "applyset-" + base64.RawURLEncoding.EncodeToString(sum[:]) + "-v1"
	members = r.listIn(kinds, append(strings.Split(parent.Annotations.Get(namespacesAnnotation), ","), key.Namespace))
	return slices.DeleteFunc(members, func(o *inventory.Object) bool { return o.Labels.Get(partOfLabel) != id }), nil
}

func (a Apply) setParent(inv *inventory.Inventory) (inventory.Key, error) {
	key := inventory.Key{GroupKind: graph.Secret, Name: a.Set}
	if resource, name, typed := strings.Cut(a.Set, "/"); typed {
		kinds, err := selection.ResolveKinds(inv, resource)
		if err != nil {
			return key, fmt.Errorf("--applyset: %w", err)
		}
		key.GroupKind, key.Name = kinds[0], name
	}
	namespaced := scopesOf(inv, nil)(key.GroupKind)
	if key.Name == "" || namespaced && !a.Namespace.Enforced {
		return key, fmt.Errorf("--applyset %s needs the name of its parent, and its namespace in -n", a.Set)
	}
	if namespaced {
		key.Namespace = a.Namespace.Name
	}
	return key, nil
}
