package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

var (
	errYAMLTooLarge = fmt.Errorf("larger than the limit of %s or %s values for YAML that cannot be read item by item: "+
		"use kubectl's -o yaml or -o json", humanize.IBytes(maxObject), text.Number(maxYAMLValues))
	errAliases = fmt.Errorf("its aliases expand past the limit of %s or %s values",
		humanize.IBytes(maxObject), text.Number(maxYAMLValues))
)

// parseYAML converts one document, which starts at line first, with the parser that kubectl uses.
// It first refuses what that parser would drop in silence, or spend unbounded memory on.
func parseYAML(document []byte, first int) (converted []byte, anchored bool, err error) {
	top, err := yamlTree(document, first)
	if err != nil {
		return nil, false, atLine(first, err)
	}
	anchors := expansion{}
	if anchors.of(top).exceeded() {
		return nil, false, atLine(first, errAliases)
	}
	if err := repeatedField(top, first); err != nil {
		return nil, false, err
	}
	if converted, err = yaml.YAMLToJSON(document); err != nil {
		return nil, false, yamlProblem(err, first)
	}
	return converted, len(anchors) > 0, nil
}

// yamlTree parses the document without expanding its aliases.
func yamlTree(document []byte, first int) (*yamlv3.Node, error) {
	values := 0
	for _, separator := range []string{",", ":", "- ", "-\n", "-\r", "?", "[", "{"} {
		values += bytes.Count(document, []byte(separator))
	}
	if values > maxYAMLValues {
		return nil, errYAMLTooLarge
	}
	decoder := yamlv3.NewDecoder(bytes.NewReader(document))
	var root yamlv3.Node
	switch err := decoder.Decode(&root); {
	case errors.Is(err, io.EOF):
		return &root, nil
	case err != nil:
		// This parser names the line where the construct began; kubectl's, that of the fault.
		return nil, yamlProblem(cmp.Or(yamlv2.Unmarshal(document, new(undecoded)), err), first)
	}
	switch err := decoder.Decode(new(yamlv3.Node)); {
	case err == nil:
		return nil, errors.New("a second document starts within this one: save the file with LF or CRLF line ends")
	case !errors.Is(err, io.EOF):
		return nil, yamlProblem(err, first)
	}
	return root.Content[0], nil
}

type undecoded struct{}

func (*undecoded) UnmarshalYAML(func(any) error) error { return nil }

func repeatedField(top *yamlv3.Node, first int) error {
	var seen []string
	for i := 0; top.Kind == yamlv3.MappingNode && i < len(top.Content); i += 2 {
		key := top.Content[i]
		if slices.Contains(seen, key.Value) {
			return atLine(first+key.Line-1, fmt.Errorf("%s %w", key.Value, errRepeatedField))
		}
		if slices.Contains(identifying, key.Value) {
			seen = append(seen, key.Value)
		}
	}
	return nil
}

type yamlSize struct{ bytes, values int }

func (s yamlSize) exceeded() bool { return s.bytes > maxObject || s.values > 2*maxYAMLValues }

// expansion holds the size of each anchored node, with its aliases written out.
type expansion map[*yamlv3.Node]yamlSize

func (e expansion) of(node *yamlv3.Node) yamlSize {
	if node.Alias != nil {
		return e[node.Alias]
	}
	size := yamlSize{len(node.Value), 1}
	for _, child := range node.Content {
		part := e.of(child)
		if size = (yamlSize{size.bytes + part.bytes, size.values + part.values}); size.exceeded() {
			break
		}
	}
	if node.Anchor != "" {
		e[node] = size
	}
	return size
}

// The parser counts lines from 0 in these messages, and its scanner from 1 in the others.
var countsFromZero = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)

func yamlProblem(err error, first int) error {
	message := err.Error()
	if phrase, line := text.YAMLSyntax(err); phrase != "" {
		if countsFromZero.MatchString(phrase) {
			line++
		}
		return atLine(first+max(line, 1)-1, errors.New(phrase))
	}
	switch {
	case strings.Contains(message, "exceeded max depth"):
		err = errTooDeep
	case strings.Contains(message, "excessive aliasing"):
		err = errors.New("nearly all of it comes from aliases, which is past the YAML parser's limit")
	case strings.Contains(message, "UTF-8"):
		err = errNotUTF8
	case strings.Contains(message, "anchor"):
		err = errors.New("this document has an alias with no anchor before it: put a value that starts with * in quotes")
	case strings.Contains(message, "map key"):
		err = errors.New("this document has a key that is not a string: if it is a template, render it first")
	default:
		err = errors.New("this document has a value that JSON cannot hold, or that does not fit its tag")
	}
	return atLine(first, err)
}

// unnamedCauses are what editors and other programs put into YAML, and the parser's message would not name.
var unnamedCauses = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`(^ *|[:-] +)\*\*\*HIDDEN\*\*\*`), "a redactor wrote ***HIDDEN*** with no quotes, which is not YAML"},
	{regexp.MustCompile(byteOrderMark), "a byte-order mark in the middle of a line: if files were joined here, put a line of --- between them"},
	{regexp.MustCompile(`(^ *|[:-])\x{a0}`), "a non-breaking space, as from a web page: replace it with an ordinary one"},
	{regexp.MustCompile(`^ *\t`), "found a tab in the indentation: use spaces"},
}

// nameCause looks for such a cause on the line at which the parser gave up, and on the one before.
func nameCause(err error, document []byte, first int) error {
	placed, ok := errors.AsType[*lineError](err)
	if !ok {
		return err
	}
	number := first
	for line := range bytes.Lines(document) {
		for _, cause := range unnamedCauses {
			if (number == placed.line || number == placed.line-1) && cause.pattern.Match(line) {
				return atLine(number, errors.New(cause.message))
			}
		}
		number++
	}
	return err
}
