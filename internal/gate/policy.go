package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Options are the user's word on what may go.
type Options struct {
	// Protect are types, as kubectl names them, of which no object may go.
	Protect []string
	// Allow are losses that are meant, each as TYPE/NAME or TYPE/NAMESPACE/NAME.
	Allow []string
	// AllowDataLoss accepts every loss of data, and nothing else.
	AllowDataLoss bool
	// MaxDeletions is how many objects may go, or nil for any number.
	MaxDeletions *int
}

// Policy is Options with the types resolved.
type Policy struct {
	protected     []schema.GroupKind
	allowances    []allowance
	allowDataLoss bool
	maxDeletions  *int
}

type allowance struct {
	typed           string
	kinds           []schema.GroupKind
	namespace, name string
}

// Resolve looks the types up.
func (o Options) Resolve(inv *inventory.Inventory) (*Policy, error) {
	p := &Policy{allowDataLoss: o.AllowDataLoss, maxDeletions: o.MaxDeletions}
	for _, word := range o.Protect {
		kinds, err := selection.ResolveKinds(inv, word)
		if err != nil && !selection.IsBuiltIn(word) {
			return nil, fmt.Errorf("--protect: %w", err)
		}
		p.protected = append(p.protected, kinds...)
	}
	for _, typed := range o.Allow {
		parts := strings.Split(strings.TrimSpace(typed), "/")
		if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
			return nil, fmt.Errorf("--allow: %q is not TYPE/NAME or TYPE/NAMESPACE/NAME, such as pvc/data", typed)
		}
		kinds, err := selection.ResolveKinds(inv, parts[0])
		if err != nil {
			return nil, fmt.Errorf("--allow: %w", err)
		}
		a := allowance{typed: strings.TrimSpace(typed), kinds: kinds, name: parts[len(parts)-1]}
		if len(parts) == 3 {
			a.namespace = parts[1]
		}
		p.allowances = append(p.allowances, a)
	}
	return p, nil
}

// among finds the one object that is meant: of several with that name, the one in the change's namespace.
func (a allowance) among(candidates map[inventory.Key]bool, namespace string) ([]inventory.Key, error) {
	found := slices.DeleteFunc(slices.Collect(maps.Keys(candidates)), func(key inventory.Key) bool {
		return key.Name != a.name || !slices.Contains(a.kinds, key.GroupKind) || a.namespace != "" && key.Namespace != a.namespace
	})
	if len(found) <= 1 {
		return found, nil
	}
	var namespaces []string
	for _, key := range found {
		if key.Namespace == namespace {
			return []inventory.Key{key}, nil
		}
		namespaces = append(namespaces, key.Namespace)
	}
	slices.Sort(namespaces)
	return nil, fmt.Errorf("--allow %s could be in namespace %s; give TYPE/NAMESPACE/NAME", a.typed, text.List(namespaces, 4))
}

func (p *Policy) accept(c Change, objections []objection) (v Verdict, err error) {
	candidates := map[inventory.Key]bool{}
	for _, o := range objections {
		for _, name := range o.names {
			candidates[name.Key()] = true
		}
	}
	for _, risk := range c.Risks {
		candidates[risk.Object.Key()] = true
	}
	accepted := map[inventory.Key]string{}
	for _, a := range p.allowances {
		found, err := a.among(candidates, c.Namespace)
		switch {
		case err != nil:
			return Verdict{}, err
		case len(found) == 0:
			v.Unused = append(v.Unused, a.typed)
		default:
			accepted[found[0]] = "--allow " + a.typed
		}
	}
	for _, o := range objections {
		if p.allowDataLoss && o.Check == c.CheckPrefix+DestroysData {
			o.Accepted = "--allow-data-loss"
		}
		for _, name := range o.names {
			if reason := accepted[name.Key()]; reason != "" {
				o.Accepted = reason
			}
		}
		v.Findings = append(v.Findings, o.Finding)
	}
	for _, risk := range c.Risks {
		risk.Gap.Accepted = accepted[risk.Object.Key()]
		v.Gaps = append(v.Gaps, risk.Gap)
	}
	return v, nil
}
