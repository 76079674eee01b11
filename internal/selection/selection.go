// Package selection finds the objects that a command line names, in kubectl's forms, in
// an inventory of a cluster or of a dump. It does no I/O, and imports only the values.
package selection

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Target is one TYPE or TYPE/NAME of a command line.
type Target struct{ Type, Name string }

func (t Target) String() string { return strings.TrimSuffix(t.Type+"/"+t.Name, "/") }

// ParseTargets reads arguments in kubectl's forms: TYPE[,TYPE…], TYPE NAME… and TYPE/NAME….
func ParseTargets(args []string) ([]Target, error) {
	var targets []Target
	if len(args) > 0 && !strings.Contains(args[0], "/") {
		if i := slices.IndexFunc(args, func(arg string) bool { return arg == "" || strings.Contains(arg, "/") }); i >= 0 {
			return nil, fmt.Errorf("cannot follow the type %q with %q: give TYPE NAME… or TYPE/NAME…", args[0], args[i])
		}
		for kind := range strings.SplitSeq(args[0], ",") {
			if len(args) == 1 {
				targets = append(targets, Target{Type: kind})
			}
			for _, name := range args[1:] {
				targets = append(targets, Target{kind, name})
			}
		}
		return targets, nil
	}
	for _, arg := range args {
		kind, name, _ := strings.Cut(arg, "/")
		if kind == "" || name == "" || strings.Contains(name, "/") {
			return nil, fmt.Errorf("%q is not TYPE/NAME, such as deployment/web; a namespace goes in -n", arg)
		}
		targets = append(targets, Target{kind, name})
	}
	return targets, nil
}

// Find returns the one object that the target names, in the namespace or at cluster
// scope. With no namespace it looks in all, and refuses to choose between several.
func (t Target) Find(inv *inventory.Inventory, namespace string) (*inventory.Object, error) {
	if t.Name == "" {
		return nil, fmt.Errorf("name one object, as %s/NAME", t.Type)
	}
	found, err := t.findAll(inv, namespace)
	if err != nil {
		return nil, err
	}
	if len(found) > 1 {
		names := make([]string, len(found))
		for i, o := range found {
			names[i] = o.String()
		}
		return nil, fmt.Errorf("%s could be %s; choose with -n", t, text.List(names, 4))
	}
	return found[0], nil
}

func (t Target) findAll(inv *inventory.Inventory, namespace string) ([]*inventory.Object, error) {
	kinds, err := ResolveKinds(inv, t.Type)
	if err != nil {
		return nil, err
	}
	var found []*inventory.Object
	for _, kind := range kinds {
		found = append(found, named(inv, inventory.Key{GroupKind: kind, Namespace: namespace, Name: t.Name})...)
	}
	if len(found) == 0 {
		return nil, t.notFound(inv, kinds[0], namespace)
	}
	return found, nil
}

func named(inv *inventory.Inventory, key inventory.Key) []*inventory.Object {
	if key.Namespace == "" {
		return slices.DeleteFunc(inv.OfKind(key.GroupKind), func(o *inventory.Object) bool { return o.Name != key.Name })
	}
	for _, key.Namespace = range []string{key.Namespace, ""} {
		if o := inv.Get(key); o != nil {
			return []*inventory.Object{o}
		}
	}
	return nil
}

func (t Target) notFound(inv *inventory.Inventory, kind schema.GroupKind, namespace string) error {
	for _, gap := range inv.Gaps() {
		if gap.Resource == inv.Catalog.ResourceName(kind) && !inv.Covers(inventory.Scope{GroupKind: kind, Namespace: namespace}) {
			return fmt.Errorf("cannot look for %s: %s could not be read (%s)", t, gap.Resource, gap.Reason)
		}
	}
	if resource := inv.Catalog.Resource(kind); namespace == "" || resource != nil && !resource.Namespaced {
		return fmt.Errorf("%s %q %w", kind.Kind, t.Name, inventory.ErrNotFound)
	}
	return fmt.Errorf("%s %q %w in namespace %q", kind.Kind, t.Name, inventory.ErrNotFound, namespace)
}

// Selection is the objects that a command line asks about.
type Selection struct {
	namespace string
	selector  labels.Selector
	targeted  bool
	kinds     map[schema.GroupKind]bool
	named     map[inventory.Key]bool
}

// ParseSelector reads the value of -l.
func ParseSelector(selector string) (labels.Selector, error) {
	parsed, err := labels.Parse(selector)
	if err == nil && selector != "" && parsed.Empty() {
		err = errors.New("it names no label, and so would select everything")
	}
	if err != nil {
		return nil, fmt.Errorf("-l %q: %w", selector, err)
	}
	return parsed, nil
}

// Select resolves targets; none means every kind. An empty namespace means all of
// them and cluster scope. With one, a cluster-scoped object is selected only by
// its type or name, as in kubectl, or if it is that Namespace.
func Select(inv *inventory.Inventory, targets []Target, namespace string, selector labels.Selector) (*Selection, error) {
	s := &Selection{namespace, selector, len(targets) > 0, map[schema.GroupKind]bool{}, map[inventory.Key]bool{}}
	for _, target := range targets {
		if target.Name != "" {
			found, err := target.findAll(inv, namespace)
			if err != nil {
				return nil, err
			}
			for _, o := range found {
				s.named[o.Key()] = true
			}
			continue
		}
		kinds, err := ResolveKinds(inv, target.Type)
		if err != nil {
			return nil, err
		}
		for _, kind := range kinds {
			s.kinds[kind] = true
		}
	}
	return s, nil
}

// Has reports whether the object is selected. It need not exist.
func (s *Selection) Has(key inventory.Key, objectLabels inventory.Pairs) bool {
	if s.selector != nil && !s.selector.Empty() && !s.selector.Matches(objectLabels) {
		return false
	}
	inNamespace := s.namespace == "" || key.Namespace == s.namespace
	if s.targeted {
		return s.named[key] || s.kinds[key.GroupKind] && (inNamespace || key.Namespace == "")
	}
	return inNamespace || key == inventory.Key{GroupKind: schema.GroupKind{Kind: "Namespace"}, Name: s.namespace}
}

// Objects lists the selected objects, sorted.
func (s *Selection) Objects(inv *inventory.Inventory) []*inventory.Object {
	var selected []*inventory.Object
	for _, o := range inv.Objects() {
		if s.Has(o.Key(), o.Labels) {
			selected = append(selected, o)
		}
	}
	slices.SortFunc(selected, inventory.CompareObjects)
	return selected
}

// Count counts the selected objects and their kinds.
func (s *Selection) Count(inv *inventory.Inventory) (objects, kinds int) {
	seen := map[schema.GroupKind]bool{}
	for _, o := range inv.Objects() {
		if s.Has(o.Key(), o.Labels) {
			objects++
			seen[o.GroupKind()] = true
		}
	}
	return objects, len(seen)
}
