package declared

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// MostFileBytes is the size of the largest file of rules.
const MostFileBytes = 1 << 20

// File is a file of rule sets, one to a document.
type File struct {
	Name    string
	Content []byte
}

func (f File) parse() (sets []*Set, err error) {
	if len(f.Content) > MostFileBytes {
		return nil, fmt.Errorf("%s: a file of rules can be at most 1 MiB", f.Name)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(f.Content))
	decoder.KnownFields(true)
	for {
		var d *document
		switch err := decoder.Decode(&d); {
		case errors.Is(err, io.EOF) && len(sets) == 0:
			return nil, fmt.Errorf("%s: it holds no rules", f.Name)
		case errors.Is(err, io.EOF):
			return sets, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %s", f.Name, text.Printable(inOurWords(err)))
		case d == nil:
			continue
		}
		set, err := compile(f, d)
		if err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
}

// inOurWords rewords the decoder's first complaint, which names Go's types.
func inOurWords(err error) string {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if wrong, is := errors.AsType[*yaml.TypeError](err); is {
		message = wrong.Errors[0]
	}
	if m := regexp.MustCompile(`^(line \d+): field (.*) not found in type declared\.(\w+)$`).FindStringSubmatch(message); m != nil {
		known := fieldNames(m[3])
		return fmt.Sprintf("%s: unknown field %q; here there can be %s", m[1], m[2], text.List(known, len(known)))
	}
	if m := regexp.MustCompile(`^(line \d+): field (.*) already set`).FindStringSubmatch(message); m != nil {
		return fmt.Sprintf("%s: %q is given twice", m[1], m[2])
	}
	if m := regexp.MustCompile(`(?s)^(line \d+): cannot unmarshal .* into (\S+)$`).FindStringSubmatch(message); m != nil {
		switch {
		case strings.HasPrefix(m[2], "[]"):
			return m[1] + ": expected a list here"
		case m[2] == "bool":
			return m[1] + ": expected true or false here"
		case m[2] == "string":
			return m[1] + ": expected one value here"
		default:
			return m[1] + ": expected a mapping here"
		}
	}
	if strings.HasSuffix(message, "cannot start any token") {
		return message + "; indent with spaces rather than tabs, and quote a value that starts with `, @ or %"
	}
	if slices.ContainsFunc([]string{"mapping values are not allowed", "did not find expected"}, func(s string) bool { return strings.Contains(message, s) }) {
		return message + "; check the indentation, and quote a value that holds ': ', starts with a quote, or has ${...} inside { } or [ ]"
	}
	return message
}
