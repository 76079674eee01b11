package declared

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/operators"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// This file reduces bodies to the fields that rules name. It works from summaries, so reading compiles nothing.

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
	return slices.ContainsFunc(patterns, func(pattern string) bool { return text.Glob(pattern).Matches(finalizer) })
}

// reader collects what some rule sets name.
type reader struct {
	// custom has the fields of custom resources. Those of Kubernetes' own kinds, which are far more objects, are in core.
	custom, core inventory.Detail[values]
	plan         func() *readingPlan
}

type readingPlan struct {
	byKind      map[schema.GroupKind][]string
	byFinalizer []summary
	operators   []operatorSettings
	fields      map[string]field
}

type operatorSettings struct {
	selectors []labels.Selector
	keys      []string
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
		return inventory.NewObjectDetail(inventory.Need{Name: prefix + name, AnyKind: true, Filter: func(o *inventory.Object) bool {
			if operators.IsCustom(o.GroupKind()) != custom {
				return false
			}
			return len(r.plan().fieldsOf(o)) > 0 || len(r.plan().settingsOf(o)) > 0
		}}, func(o *inventory.Object, body []byte) (values, error) { return r.plan().extract(o, body) })
	}
	r.custom, r.core = detail("rule-fields", true), detail("rule-settings", false)
	return r
}

func (r *reader) detailOf(o *inventory.Object) inventory.Detail[values] {
	if operators.IsCustom(o.GroupKind()) {
		return r.custom
	}
	return r.core
}

func newReadingPlan(summaries []summary) *readingPlan {
	p := &readingPlan{byKind: map[schema.GroupKind][]string{}, fields: map[string]field{}}
	for _, s := range summaries {
		for written, keys := range s.Reads {
			if kind := schema.ParseGroupKind(written); written == anyKind {
				p.byFinalizer = append(p.byFinalizer, s)
			} else {
				p.byKind[kind] = append(p.byKind[kind], keys...)
			}
			for _, key := range keys {
				p.fields[key] = fieldOfKey(key)
			}
		}
		if len(s.Settings) > 0 {
			p.operators = append(p.operators, operatorSettings{parseSelectors(s.Selectors), s.Settings})
		}
	}
	return p
}

func (p *readingPlan) fieldsOf(o *inventory.Object) []string {
	keys := p.byKind[o.GroupKind()]
	if len(o.Finalizers) == 0 || !operators.IsCustom(o.GroupKind()) {
		return keys
	}
	for _, s := range p.byFinalizer {
		if slices.ContainsFunc(o.Finalizers, func(finalizer string) bool { return matchesAny(s.Finalizers, finalizer) }) {
			keys = slices.Concat(keys, s.Reads[anyKind])
		}
	}
	return keys
}

func (p *readingPlan) settingsOf(o *inventory.Object) (keys []string) {
	if o.Type.Group != "apps" || !slices.Contains(operators.WorkloadKinds, o.GroupKind()) {
		return nil
	}
	for _, operator := range p.operators {
		if selects(operator.selectors, o) {
			keys = append(keys, operator.keys...)
		}
	}
	return keys
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

func (p *readingPlan) extract(o *inventory.Object, body []byte) (values, error) {
	keys := p.fieldsOf(o)
	found := make(values, len(keys))
	for _, key := range keys {
		found[key] = null
	}
	if err := p.pick(body, 0, keys, found); err != nil {
		return nil, err
	}
	if settings := p.settingsOf(o); len(settings) > 0 {
		return found, pickSettings(body, settings, found)
	}
	return found, nil
}

// pick finds the keys in a value that is so many names deep, and decodes nothing else of it.
func (p *readingPlan) pick(value []byte, depth int, keys []string, found values) error {
	d := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(d)
	d.Reset(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if token, err := d.ReadToken(); err != nil || token.Kind() != '{' {
		return err
	}
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		member, err := d.ReadValue()
		if err != nil {
			return err
		}
		var deeper []string
		for _, key := range keys {
			switch f := p.fields[key]; {
			case f.path[depth] != name || member.Kind() == 'n':
			case len(f.path) > depth+1:
				deeper = append(deeper, key)
			case f.presence:
				found[key] = present
			case len(member) > mostFieldBytes:
				delete(found, key)
			default:
				found[key] = bytes.Clone(member)
			}
		}
		if len(deeper) > 0 {
			if err := p.pick(member, depth+1, deeper, found); err != nil {
				return err
			}
		}
	}
	return nil
}

type container struct {
	Command, Args []string
	Env           []corev1.EnvVar
	EnvFrom       []struct{}
}

func pickSettings(body []byte, keys []string, found values) error {
	object, err := inventory.Fields[struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}](body)
	for _, key := range keys {
		found[key] = null
		for _, c := range slices.Backward(object.Spec.Template.Spec.Containers) {
			if value := c.setting(fieldOfKey(key)); value != nil {
				found[key] = value
			}
		}
	}
	return err
}

// setting returns nil if the container does not have it.
func (c container) setting(f field) (value json.RawMessage) {
	name := f.path[1]
	quoted := func(s string) json.RawMessage {
		encoded, _ := json.Marshal(s) // a string always encodes
		return encoded
	}
	if f.path[0] == envField {
		if len(c.EnvFrom) > 0 {
			value = indirect
		}
		for _, variable := range c.Env {
			if variable.Name == name && variable.ValueFrom != nil {
				value = indirect
			} else if variable.Name == name {
				value = quoted(variable.Value)
			}
		}
		return value
	}
	args := slices.Concat(c.Command, c.Args)
	for i, arg := range args {
		flag, written, hasValue := strings.Cut(arg, "=")
		if flag != "--"+name && flag != "-"+name {
			continue
		}
		if !hasValue {
			if written = "true"; i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
				written = args[i+1]
			}
		}
		if value = quoted(written); strings.Contains(written, "$(") {
			variable := strings.TrimSuffix(strings.TrimPrefix(written, "$("), ")")
			if value = c.setting(field{path: []string{envField, variable}}); value == nil {
				value = indirect
			}
		}
	}
	return value
}
