package selection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// A dump has no discovery to say what "deploy" means.
var builtInShortNames = map[string]string{
	"ConfigMap": "cm", "Endpoints": "ep", "Namespace": "ns", "Node": "no", "PersistentVolume": "pv",
	"PersistentVolumeClaim": "pvc", "Pod": "po", "ReplicationController": "rc", "Service": "svc",
	"ServiceAccount": "sa", "DaemonSet.apps": "ds", "Deployment.apps": "deploy", "ReplicaSet.apps": "rs",
	"StatefulSet.apps": "sts", "CronJob.batch": "cj", "HorizontalPodAutoscaler.autoscaling": "hpa",
	"Ingress.networking.k8s.io": "ing", "NetworkPolicy.networking.k8s.io": "netpol",
	"PodDisruptionBudget.policy": "pdb", "StorageClass.storage.k8s.io": "sc",
	"CustomResourceDefinition.apiextensions.k8s.io": "crd", "Secret": "", "Job.batch": "",
}

// ResolveKinds finds what a type means as kubectl takes it: a plural, a kind or
// a short name, with or without version and group, or a category such as "all".
func ResolveKinds(inv *inventory.Inventory, word string) ([]schema.GroupKind, error) {
	resources := nameableResources(inv)
	name, qualifier, _ := strings.Cut(strings.ToLower(word), ".")
	// As in kubectl, a full name beats a short one, and the first in discovery wins.
	for _, named := range []func(*inventory.Resource) bool{
		func(r *inventory.Resource) bool { return name == r.Plural || name == strings.ToLower(r.Kind) },
		func(r *inventory.Resource) bool { return slices.Contains(r.ShortNames, name) },
	} {
		for _, inGroup := range []func(group, typed string) bool{sameGroup, strings.HasPrefix} {
			for _, r := range resources {
				if named(r) && qualifies(r, qualifier, inGroup) {
					return []schema.GroupKind{r.GroupKind()}, nil
				}
			}
		}
	}
	var category []schema.GroupKind
	for _, r := range resources {
		if slices.Contains(r.Categories, word) {
			category = append(category, r.GroupKind())
		}
	}
	switch {
	case len(category) > 0:
		return category, nil
	case inv.Catalog.Discovered:
		return nil, fmt.Errorf("the cluster has no resource type %q; 'kubectl api-resources' lists them", word)
	default:
		return nil, fmt.Errorf("the dump holds no objects of type %q", word)
	}
}

// IsBuiltIn reports whether the word names one of the commonest kinds, which a dump need not hold for it to be no mistake.
func IsBuiltIn(word string) bool {
	for kind, short := range builtInShortNames {
		plural, singular := meta.UnsafeGuessKindToResource(schema.ParseGroupKind(kind).WithVersion(""))
		if word != "" && slices.Contains([]string{short, plural.Resource, singular.Resource}, strings.ToLower(word)) {
			return true
		}
	}
	return false
}

func sameGroup(group, typed string) bool { return group == typed }

func qualifies(r *inventory.Resource, qualifier string, inGroup func(group, typed string) bool) bool {
	version, group, _ := strings.Cut(qualifier, ".")
	return qualifier == "" || inGroup(r.Group, qualifier) || slices.Contains(r.Versions, version) && inGroup(r.Group, group)
}

// nameableResources is the catalog and, for a dump, the kinds of its objects.
func nameableResources(inv *inventory.Inventory) []*inventory.Resource {
	var seen []*inventory.Resource
	for _, kind := range inv.Kinds() {
		if inv.Catalog.Resource(kind) != nil {
			continue
		}
		typed := *inv.OfKind(kind)[0].Type
		plural, _ := meta.UnsafeGuessKindToResource(typed)
		seen = append(seen, &inventory.Resource{
			Group: kind.Group, Kind: kind.Kind, Plural: plural.Resource,
			Versions: []string{typed.Version}, ShortNames: strings.Fields(builtInShortNames[kind.String()]),
		})
	}
	resources := inv.Catalog.Resources()
	if inv.Catalog.Discovered {
		return slices.Concat(resources, seen)
	}
	// Built-in groups come first in discovery, and have the fewest dots.
	return slices.SortedFunc(slices.Values(slices.Concat(resources, seen)), func(a, b *inventory.Resource) int {
		return cmp.Or(cmp.Compare(strings.Count(a.Group, "."), strings.Count(b.Group, ".")), cmp.Compare(a.Group, b.Group))
	})
}
