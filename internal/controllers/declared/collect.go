package declared

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/operators"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// This file says which fields are read of which objects. It works from summaries, so reading compiles nothing.

// summary is all that must be known of a rule set before one of its rules is run.
type summary struct {
	Name string
	// Kinds are those that its rules are about, and Finalizers those by which they pick objects of any kind.
	Kinds, Finalizers []string
	// Reads has the keys of the fields that it names, by kind or anyKind.
	Reads map[string][]string
	// Selectors pick its operator's workload, of which it names the Settings.
	Selectors, Settings []string
}

const anyKind = "*"

// mostFieldBytes keeps records small. A larger field counts as not read.
const mostFieldBytes = 64 << 10

// values are fields by their keys. An absent one is null, and one that was not read is left out.
type values map[string]json.RawMessage

var (
	null    = json.RawMessage("null")
	present = json.RawMessage("true")
	// indirect stands for a setting whose value is in a ConfigMap or a Secret.
	indirect = json.RawMessage("{}")
)

func matchesAny(patterns []string, finalizer string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		// Most finalizers differ before any wildcard, which is far quicker to see.
		start, _, isPattern := strings.Cut(pattern, "*")
		return pattern == finalizer || isPattern && strings.HasPrefix(finalizer, start) && text.Glob(pattern).Matches(finalizer)
	})
}

// reader collects what some rule sets name.
type reader struct {
	// custom has the fields of custom resources. Those of Kubernetes' own kinds, which are far more objects, are in core.
	custom, core inventory.Detail[values]
	plan         func() *readingPlan
}

type readingPlan struct {
	byKind      map[schema.GroupKind][]*wanted
	byFinalizer []finalizerFields
	operators   []operatorSettings
}

// wanted is a field with its key, as a JSON string. A plan has one for each key.
type wanted struct {
	field
	quotedKey []byte
}

type finalizerFields struct {
	finalizers []string
	fields     []*wanted
}

type operatorSettings struct {
	selectors []labels.Selector
	settings  []*wanted
}

func parseSelectors(written []string) (selectors []labels.Selector) {
	for _, s := range written {
		selector, _ := labels.Parse(s) // it was checked when its file was read
		selectors = append(selectors, selector)
	}
	return selectors
}

func selects(selectors []labels.Selector, o *inventory.Object) bool {
	return slices.ContainsFunc(selectors, func(s labels.Selector) bool { return s.Matches(o.Labels) })
}

func newReader(prefix string, summaries []summary) *reader {
	r := &reader{plan: sync.OnceValue(func() *readingPlan { return newReadingPlan(summaries) })}
	detail := func(name string, custom bool) inventory.Detail[values] {
		return inventory.NewEncodedDetail[values](inventory.Need{Name: prefix + name, AnyKind: true, Filter: func(o *inventory.Object) bool {
			if controller.IsCustom(o.GroupKind()) != custom {
				return false
			}
			return len(r.plan().fieldsOf(o)) > 0 || len(r.plan().settingsOf(o)) > 0
		}}, func(o *inventory.Object, body []byte) (json.RawMessage, error) { return r.plan().extract(o, body) })
	}
	r.custom, r.core = detail("rule-fields", true), detail("rule-settings", false)
	return r
}

func (r *reader) detailOf(o *inventory.Object) inventory.Detail[values] {
	if controller.IsCustom(o.GroupKind()) {
		return r.custom
	}
	return r.core
}

func newReadingPlan(summaries []summary) *readingPlan {
	p, known := &readingPlan{byKind: map[schema.GroupKind][]*wanted{}}, map[string]*wanted{}
	want := func(keys []string) (fields []*wanted) {
		for _, key := range keys {
			if known[key] == nil {
				known[key] = &wanted{fieldOfKey(key), quoted(key)}
			}
			fields = append(fields, known[key])
		}
		return fields
	}
	for _, s := range summaries {
		for written, keys := range s.Reads {
			if kind := schema.ParseGroupKind(written); written == anyKind {
				p.byFinalizer = append(p.byFinalizer, finalizerFields{s.Finalizers, want(keys)})
			} else {
				p.byKind[kind] = union(p.byKind[kind], want(keys))
			}
		}
		if len(s.Settings) > 0 {
			p.operators = append(p.operators, operatorSettings{parseSelectors(s.Selectors), want(s.Settings)})
		}
	}
	return p
}

// union changes neither list.
func union(a, b []*wanted) []*wanted {
	if len(a) == 0 {
		return b
	}
	for _, w := range b {
		if !slices.Contains(a, w) {
			a = append(slices.Clip(a), w)
		}
	}
	return a
}

func quoted(s string) json.RawMessage {
	encoded, _ := json.Marshal(s) // a string always encodes
	return encoded
}

func (p *readingPlan) fieldsOf(o *inventory.Object) []*wanted {
	fields := p.byKind[o.GroupKind()]
	if len(o.Finalizers) == 0 || !controller.IsCustom(o.GroupKind()) {
		return fields
	}
	for _, by := range p.byFinalizer {
		if slices.ContainsFunc(o.Finalizers, func(finalizer string) bool { return matchesAny(by.finalizers, finalizer) }) {
			fields = union(fields, by.fields)
		}
	}
	return fields
}

func (p *readingPlan) settingsOf(o *inventory.Object) (settings []*wanted) {
	if o.Type.Group != "apps" || !slices.Contains(operators.WorkloadKinds, o.GroupKind()) {
		return nil
	}
	for _, operator := range p.operators {
		if selects(operator.selectors, o) {
			settings = union(settings, operator.settings)
		}
	}
	return settings
}
