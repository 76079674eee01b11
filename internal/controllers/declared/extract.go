package declared

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file reduces a body to the fields that rules name.

// finding is a wanted field of one body. Its value is nil if it is too large.
type finding struct {
	*wanted
	value []byte
}

// extract writes the object's values by hand, since an audit of a dump does this for every object of some kinds.
func (p *readingPlan) extract(o *inventory.Object, body []byte) (json.RawMessage, error) {
	fields := p.fieldsOf(o)
	found := make([]finding, len(fields))
	for i, w := range fields {
		found[i] = finding{w, null}
	}
	if err := findIn(body, nil, found); err != nil {
		return nil, err
	}
	settings, err := findSettings(body, p.settingsOf(o))
	found = slices.DeleteFunc(append(found, settings...), func(f finding) bool { return f.value == nil })
	size := len("{}")
	for _, f := range found {
		size += len(f.quotedKey) + len(f.value) + len(":,")
	}
	encoded := append(make([]byte, 0, size), '{')
	for _, f := range found {
		encoded = append(append(append(append(encoded, f.quotedKey...), ':'), f.value...), ',')
	}
	return append(bytes.TrimSuffix(encoded, []byte(",")), '}'), err
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// findIn finds the fields that lie within the value at that path.
func findIn(value []byte, path []string, found []finding) error {
	d := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(d)
	d.Reset(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return findNext(d, path, found)
}

// findNext is findIn for the decoder's next value, which it passes over once.
func findNext(d *jsontext.Decoder, path []string, found []finding) error {
	if d.PeekKind() != '{' {
		return d.SkipValue()
	}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		var name jsontext.Value
		if name, err = d.ReadValue(); err != nil {
			return err
		}
		if bytes.ContainsRune(name, '\\') {
			name = []byte(`"` + asText(name) + `"`)
		}
		var here []string
		ends, goesOn := false, false
		for _, f := range found {
			if depth := len(path); len(f.path) > depth && f.path[depth] == string(name[1:len(name)-1]) && slices.Equal(f.path[:depth], path) {
				here, ends, goesOn = f.path[:depth+1], ends || len(f.path) == depth+1, goesOn || len(f.path) > depth+1
			}
		}
		if goesOn && !ends {
			err = findNext(d, here, found)
			continue
		}
		var member jsontext.Value
		if member, err = d.ReadValue(); err == nil && ends && member.Kind() != 'n' {
			if keep(member, here, found); goesOn {
				err = findIn(member, here, found)
			}
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

func keep(value []byte, path []string, found []finding) {
	for i, f := range found {
		switch {
		case !slices.Equal(f.path, path):
		case f.presence:
			found[i].value = present
		case len(value) > mostFieldBytes:
			found[i].value = nil
		default:
			found[i].value = bytes.Clone(value)
		}
	}
}

type container struct {
	Command, Args []string
	Env           []corev1.EnvVar
	EnvFrom       []struct{}
}

func findSettings(body []byte, settings []*wanted) (found []finding, err error) {
	if len(settings) == 0 {
		return nil, nil
	}
	object, err := inventory.Fields[struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}](body)
	for _, w := range settings {
		f := finding{w, null}
		for _, c := range slices.Backward(object.Spec.Template.Spec.Containers) {
			if value := c.setting(w.field); value != nil {
				f.value = value
			}
		}
		found = append(found, f)
	}
	return found, err
}

// setting returns nil if the container does not have it.
func (c container) setting(f field) (value json.RawMessage) {
	name := f.path[1]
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
