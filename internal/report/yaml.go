package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// YAML writes a document, with the fields that it has in JSON.
func YAML(w io.Writer, document any) error { return yamlInPieces(w, document, 64<<10) }

// yamlInPieces hands the encoder about pieceSize bytes of JSON at most. It keeps all its events until
// it ends, so that a whole report would take many times its size in memory: see BenchmarkDocument.
func yamlInPieces(w io.Writer, document any, pieceSize int) error {
	encoded, err := json.Marshal(document)
	if err != nil {
		return err
	}
	y := yamlWriter{bufio.NewWriter(w), pieceSize}
	return errors.Join(y.write(encoded, "", ""), y.out.Flush())
}

type yamlWriter struct {
	out       *bufio.Writer // keeps its first error for Flush
	pieceSize int
}

func (y yamlWriter) splits(value []byte) bool {
	return len(value) > y.pieceSize && (value[0] == '[' || value[0] == '{')
}

// write puts lead before the value's first line, and indent before the others.
func (y yamlWriter) write(value json.RawMessage, lead, indent string) error {
	switch {
	case !y.splits(value):
		piece, err := encodeYAML(value)
		y.writeLines(piece, lead, indent)
		return err
	case value[0] == '[':
		return y.writeItems(value, lead, indent)
	default:
		return y.writeFields(value, lead, indent)
	}
}

func (y yamlWriter) writeItems(list json.RawMessage, lead, indent string) error {
	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil {
		return err
	}
	for _, item := range items {
		if err := y.write(item, lead+"- ", indent+"  "); err != nil {
			return err
		}
		lead = indent
	}
	return nil
}

func (y yamlWriter) writeFields(object json.RawMessage, lead, indent string) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(object, &fields); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value, nested := fields[name], json.RawMessage(nil)
		if y.splits(value) {
			value, nested = nil, value // the encoder writes the name, and a null that is cut off
		}
		piece, err := encodeYAML(map[string]json.RawMessage{name: value})
		if err != nil {
			return err
		}
		if nested == nil {
			y.writeLines(piece, lead, indent)
		} else {
			y.writeLines(strings.TrimSuffix(piece, " null\n")+"\n", lead, indent)
			inner := indent
			if nested[0] == '{' { // as in kubectl, a list is not indented
				inner += "  "
			}
			if err := y.write(nested, inner, inner); err != nil {
				return err
			}
		}
		lead = indent
	}
	return nil
}

func (y yamlWriter) writeLines(lines, lead, indent string) {
	for line := range strings.Lines(lines) {
		_, _ = y.out.WriteString(lead + line)
		lead = indent
	}
}

func encodeYAML(piece any) (string, error) {
	encoded, err := json.Marshal(piece)
	if err != nil {
		return "", err
	}
	var value any
	if err := utiljson.Unmarshal(encoded, &value); err != nil {
		return "", err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = errors.Join(encoder.Encode(withQuotes(value)), encoder.Close())
	return string(escapeHidden(out.Bytes())), err
}

// withQuotes marks the text that needs double quotes: hidden characters, since no other style has
// escapes; leading space, which the encoder's block style can lose; and "<<", which as a key merges.
func withQuotes(value any) any {
	switch value := value.(type) {
	case string:
		if strings.ContainsFunc(value, hidden) || strings.IndexAny(value, " \t\n") == 0 || value == "<<" {
			return quoted(value)
		}
	case []any:
		for i, item := range value {
			value[i] = withQuotes(item)
		}
	case map[string]any:
		fields := make(map[any]any, len(value))
		for name, field := range value {
			fields[withQuotes(name)] = withQuotes(field)
		}
		return fields
	}
	return value
}

type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}
