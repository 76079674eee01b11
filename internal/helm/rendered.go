package helm

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
)

// ErrEmptyInput is the error for input with no object in it, as a failed helm template leaves.
var ErrEmptyInput = errors.New("it holds no objects; did helm template fail?")

var crdsFolder = regexp.MustCompile(`^[^/]+/(?:charts/[^/]+/)*crds/`)

// InCRDsFolder goes by an object's "# Source:" comment. helm template --include-crds prints that folder, which no release lists.
func InCRDsFolder(kind, source string) bool {
	return kind == "CustomResourceDefinition" && crdsFolder.MatchString(source)
}

// Rendered is one object in the output of helm template.
type Rendered struct {
	JSON []byte
	// List is the JSON of the list that held it, or nil. Helm heeds the list's annotations, and not its items'.
	List []byte
	// Source is the path in its "# Source:" comment.
	Source string
}

// renderedHead is the part of a rendered object that says what it is.
type renderedHead struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name         string                    `json:"name"`
		GenerateName string                    `json:"generateName"`
		Namespace    string                    `json:"namespace"`
		Annotations  map[string]jsontext.Value `json:"annotations"`
	} `json:"metadata"`
}

// FromRendered sorts the output of helm template as Helm would store it.
func FromRendered(objects []Rendered) (Manifest, error) {
	switch {
	case len(objects) == 0:
		return Manifest{}, ErrEmptyInput
	case len(objects) > maxEntries:
		return Manifest{}, fmt.Errorf("it holds more than %d objects", maxEntries)
	}
	manifest := Manifest{Rendered: map[Entry]Rendered{}}
	for _, object := range objects {
		entry, events, err := object.read()
		if err != nil {
			return Manifest{}, err
		}
		if grants(entry) || events != nil && runsPods(entry) {
			access, err := accessOf(entry, object.JSON)
			if err != nil {
				return Manifest{}, fmt.Errorf("%s %s: %w", entry.Kind, entry.Name, err)
			}
			manifest.Access = append(manifest.Access, access)
		}
		switch {
		case entry.Name == "": // with generateName, it has no name by which Helm could delete it
		case InCRDsFolder(entry.Kind, object.Source):
		case events == nil:
			manifest.Objects, manifest.Rendered[entry] = append(manifest.Objects, entry), object
			if hasSpec(entry) {
				spec, err := controller.SpecOf(object.JSON)
				if err != nil {
					return Manifest{}, fmt.Errorf("%s %s: %w", entry.Kind, entry.Name, err)
				}
				manifest.Specs = append(manifest.Specs, EntrySpec{entry, spec})
			}
		default:
			manifest.Hooks = append(manifest.Hooks, newHook(entry, strings.FieldsFunc(strings.ToLower(*events), isSeparator)))
		}
	}
	return manifest, nil
}

// read returns the object's entry and, if it is a hook, the events that its annotation lists.
func (r Rendered) read() (entry Entry, events *string, err error) {
	var object, list renderedHead
	lastNameWins := jsontext.AllowDuplicateNames(true)
	if json.Unmarshal(r.JSON, &object, lastNameWins) != nil || r.List != nil && json.Unmarshal(r.List, &list, lastNameWins) != nil {
		return Entry{}, nil, errNotAnObject
	}
	annotations := object.Metadata.Annotations
	if r.List != nil {
		annotations = list.Metadata.Annotations
	}
	if hook := annotations["helm.sh/hook"]; hook != nil && json.Unmarshal(hook, &events) != nil {
		events = new(string(hook))
	}
	policy := annotations[policyAnnotation]
	keep := policy != nil && policy.Kind() != 'n'
	entry = Entry{object.APIVersion, object.Kind, object.Metadata.Namespace, object.Metadata.Name, keep}
	if entry.Name == "" && events != nil && runsPods(entry) {
		entry.Name = object.Metadata.GenerateName // it runs all the same
	}
	return entry, events, nil
}

func isSeparator(r rune) bool { return r == ',' || r <= ' ' }
