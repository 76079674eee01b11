package declared

import (
	"encoding/json"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// jsonSchema is the part of JSON Schema that the format needs.
type jsonSchema struct {
	Schema      string                 `json:"$schema,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        []string               `json:"type"`
	Enum        []string               `json:"enum,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	// Others is false, or the schema of any further property.
	Others json.RawMessage `json:"additionalProperties,omitempty"`
}

// Schema is the JSON schema of a rule set.
func Schema() []byte {
	s := schemaOf(reflect.TypeFor[document]())
	s.Schema, s.Description = "http://json-schema.org/draft-07/schema#", "Rules that tell kubectl owner what an operator does when an object is deleted."
	encoded, _ := json.MarshalIndent(s, "", "  ") // it is plain data
	return append(encoded, '\n')
}

func schemaOf(t reflect.Type) *jsonSchema {
	switch {
	case t == reflect.TypeFor[yaml.Node]():
		return &jsonSchema{Type: []string{"object"}}
	case t.Kind() == reflect.String || reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.Unmarshaler]()):
		return &jsonSchema{Type: []string{"string", "boolean", "number"}}
	case t.Kind() == reflect.Bool:
		return &jsonSchema{Type: []string{"boolean"}}
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem())
	case t.Kind() == reflect.Slice:
		return &jsonSchema{Type: []string{"array"}, Items: schemaOf(t.Elem())}
	case t.Kind() == reflect.Map:
		values, _ := json.Marshal(schemaOf(t.Elem())) // it is plain data
		return &jsonSchema{Type: []string{"object"}, Others: values}
	}
	s := &jsonSchema{Type: []string{"object"}, Properties: map[string]*jsonSchema{}, Others: json.RawMessage("false")}
	for _, f := range writtenFields(t) {
		name, property := f.Tag.Get("yaml"), schemaOf(f.Type)
		s.Properties[name], property.Description = property, f.Tag.Get("doc")
		if enum := f.Tag.Get("enum"); enum != "" {
			property.Enum = strings.Split(enum, ",")
		}
		if _, required := f.Tag.Lookup("required"); required {
			s.Required = append(s.Required, name)
		}
	}
	return s
}

// writtenFields are those of a struct that a file can hold, with those of a struct that is inline.
func writtenFields(t reflect.Type) (fields []reflect.StructField) {
	for f := range t.Fields() {
		switch f.Tag.Get("yaml") {
		case "", "-":
		case ",inline":
			fields = append(fields, writtenFields(f.Type)...)
		default:
			fields = append(fields, f)
		}
	}
	return fields
}

// fieldNames lists what can be written in the format's type of that name.
func fieldNames(typeName string) []string {
	var find func(reflect.Type) []string
	find = func(t reflect.Type) (names []string) {
		if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			return find(t.Elem())
		}
		if t.Kind() != reflect.Struct {
			return nil
		}
		for _, f := range writtenFields(t) {
			if t.Name() == typeName {
				names = append(names, f.Tag.Get("yaml"))
			} else if below := find(f.Type); below != nil {
				return below
			}
		}
		return names
	}
	return find(reflect.TypeFor[document]())
}

// choicesOf lists the values that a field of the format can have.
func choicesOf[T any](name string) []string {
	f, _ := reflect.TypeFor[T]().FieldByName(name)
	return strings.Split(f.Tag.Get("enum"), ",")
}
