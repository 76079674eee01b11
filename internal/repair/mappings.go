package repair

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Mappings say which namespace of a backup is restored to which.
type Mappings map[string]string

// ParseMappings reads pairs of OLD:NEW, as Velero's flag of the same name takes them.
func ParseMappings(pairs []string) (Mappings, error) {
	mappings := Mappings{}
	for _, pair := range pairs {
		from, to, _ := strings.Cut(strings.TrimSpace(pair), ":")
		if len(validation.IsDNS1123Label(from))+len(validation.IsDNS1123Label(to)) > 0 {
			return nil, fmt.Errorf("%q is not OLD:NEW, two namespaces such as shop:shop-restored", pair)
		}
		if known, repeated := mappings[from]; repeated && known != to {
			return nil, fmt.Errorf("namespace %s is mapped to both %s and %s", from, known, to)
		}
		mappings[from] = to
	}
	return mappings, nil
}

// Apply moves the objects, in place. It refuses a mapping that moves nothing,
// which is a typing mistake that would leave them pointed at the old namespace.
func (m Mappings) Apply(objects []*inventory.Object) error {
	unused := maps.Clone(m)
	mapped := func(namespace string) string {
		delete(unused, namespace)
		return cmp.Or(m[namespace], namespace)
	}
	for _, o := range objects {
		o.Namespace = mapped(o.Namespace)
		if o.GroupKind() == graph.Namespace {
			o.Name = mapped(o.Name)
		}
		if facts, _ := graph.VolumeDetail.Of(o); facts.Spec.Claim != nil {
			facts.Spec.Claim.Namespace = cmp.Or(m[facts.Spec.Claim.Namespace], facts.Spec.Claim.Namespace)
			graph.VolumeDetail.Set(o, facts)
		}
		o.Owners = slices.Clone(o.Owners)
		for i, ref := range o.Owners {
			if kindOf(ref) == graph.Namespace {
				o.Owners[i].Name = mapped(ref.Name)
			}
		}
	}
	if len(unused) > 0 {
		return fmt.Errorf("--namespace-mappings: the files hold nothing in namespace %q", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	return nil
}
