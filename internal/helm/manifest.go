package helm

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// maxParsed bounds what goes through the YAML parser, which needs up to a
	// hundred times a document's size. The API server takes no object over 3 MiB.
	maxParsed  = 4 << 20
	maxEntries = 50_000
	// maxIdentity keeps aliases of one long name from filling memory.
	maxIdentity = 1 << 10
)

// Manifest is what one revision lists.
type Manifest struct {
	Objects []Entry `json:"objects,omitempty"`
	Hooks   []Hook  `json:"hooks,omitempty"`
	// Specs and Access are set only in an operation's manifests, and Rendered only in an upgrade's next one.
	Specs    []EntrySpec        `json:"-"`
	Access   []Access           `json:"-"`
	Rendered map[Entry]Rendered `json:"-"`
	// FromDryRun says that helm upgrade itself rendered it, and not helm template.
	FromDryRun bool `json:"-"`
}

// Entry is one object of a manifest, as written there.
type Entry struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Keep says that an uninstall spares it: its document has a resource policy, of whatever value.
	Keep bool `json:"keep,omitempty"`
}

func (e Entry) groupKind() schema.GroupKind {
	return schema.FromAPIVersionAndKind(e.APIVersion, e.Kind).GroupKind()
}

func (e Entry) overlong() bool {
	return len(e.APIVersion)+len(e.Kind)+len(e.Namespace)+len(e.Name) > maxIdentity
}

// Hook is an object that Helm creates around an operation.
type Hook struct {
	Entry `json:",inline"`
	// On are the operations that run it.
	On []Verb `json:"on,omitempty"`
}

// deletes reports whether running the hook can delete what already has its name.
// The default policy does so at once. Under any other, Helm 4 applies the hook
// over what is there and deletes it afterwards.
func (h Hook) deletes() bool { return h.Kind != "CustomResourceDefinition" }

// Verb is a helm command.
type Verb string

// The commands that run hooks.
const (
	Install   Verb = "install"
	Upgrade   Verb = "upgrade"
	Rollback  Verb = "rollback"
	Uninstall Verb = "uninstall"
	Test      Verb = "test"
)

var verbOfEvent = map[string]Verb{
	"pre-install": Install, "post-install": Install, "pre-upgrade": Upgrade, "post-upgrade": Upgrade,
	"pre-rollback": Rollback, "post-rollback": Rollback, "pre-delete": Uninstall, "post-delete": Uninstall,
	"test": Test, "test-success": Test,
}

func newHook(entry Entry, events []string) Hook {
	hook := Hook{Entry: entry}
	for _, event := range events {
		if verb, known := verbOfEvent[event]; known && !slices.Contains(hook.On, verb) {
			hook.On = append(hook.On, verb)
		}
	}
	return hook
}

// documents cuts a manifest before each line that starts with "---", and loses no byte.
func documents(manifest string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for manifest != "" {
			end := strings.Index(manifest, "\n---") + 1
			if end == 0 {
				end = len(manifest)
			}
			if !yield(manifest[:end]) {
				return
			}
			manifest = manifest[end:]
		}
	}
}

// storedReader reads the manifests of one record, within one budget.
type storedReader struct{ documents, listed, parsed int }

var errTooMany = fmt.Errorf("there are more than %d objects, or too much YAML to parse", maxEntries)

// parsedBefore spares parsing a document again for each revision that has it.
var parsedBefore sync.Map // SHA-256 to []Entry

func (r *storedReader) entries(manifest string) ([]Entry, error) {
	var all []Entry
	number := 0
	for document := range documents(manifest) {
		number++
		entries, err := r.document(document)
		if errors.Is(err, errTooMany) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("document %d is not the YAML of an object, or is over %d MiB", number, maxParsed>>20)
		}
		all = append(all, entries...)
	}
	return all, nil
}

func (r *storedReader) document(document string) ([]Entry, error) {
	if r.documents++; max(r.documents, r.listed) > maxEntries || r.parsed > 4*maxParsed {
		return nil, errTooMany
	}
	if entry, plain := scanPlain(document); plain {
		r.listed++
		return []Entry{entry}, nil
	}
	r.parsed += len(document)
	sum := sha256.Sum256([]byte(document))
	known, found := parsedBefore.Load(sum)
	if !found {
		parsed, err := parseDocument(document)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(parsed.entries(), Entry.overlong) {
			return nil, errNotAnObject
		}
		known, _ = parsedBefore.LoadOrStore(sum, parsed.entries())
	}
	entries := known.([]Entry)
	r.listed += len(entries)
	return entries, nil
}

// head is the part of a document that says what it is. It is read by the parser
// that Helm uses, into a struct, so that no alias elsewhere is expanded.
type head struct {
	APIVersion string         `yaml:"apiVersion"`
	Kind       string         `yaml:"kind"`
	Metadata   last[metadata] `yaml:"metadata"`
	Items      []head         `yaml:"items"`
}

type metadata struct {
	Name        string            `yaml:"name"`
	Namespace   string            `yaml:"namespace"`
	Annotations last[annotations] `yaml:"annotations"`
}

type annotations struct {
	Policy *string `yaml:"helm.sh/resource-policy"`
}

// last makes a duplicate key replace the earlier one, as in Helm, rather than merge with it.
type last[T metadata | annotations] struct{ value T }

func (l *last[T]) UnmarshalYAML(unmarshal func(any) error) error {
	*l = last[T]{}
	return unmarshal(&l.value)
}

// parseDocument never returns the parser's own words, which would quote a value.
func parseDocument(document string) (parsed head, err error) {
	if len(document) > maxParsed || yaml.Unmarshal([]byte(strings.TrimPrefix(document, "---")), &parsed) != nil {
		return head{}, errNotAnObject
	}
	return parsed, nil
}

var errNotAnObject = errors.New("it is not a Kubernetes object")

// entries lists the document's objects.
func (h head) entries() []Entry { return h.appendEntries(nil, h.keep()) }

// keep is asked of a document alone: Helm ignores the policy of a List's items.
func (h head) keep() bool { return h.Metadata.value.Annotations.value.Policy != nil }

func (h head) appendEntries(entries []Entry, keep bool) []Entry {
	for _, item := range h.Items {
		entries = h.typed(item).appendEntries(entries, keep)
	}
	// An object with generateName has no name by which Helm could delete it.
	if meta := h.Metadata.value; h.Items == nil && h.Kind != "" && meta.Name != "" {
		entries = append(entries, Entry{h.APIVersion, h.Kind, meta.Namespace, meta.Name, keep})
	}
	return entries
}

// typed gives an item with no type that of its list: a ConfigMapList holds ConfigMaps.
func (h head) typed(item head) head {
	if cmp.Or(item.Kind, item.APIVersion) == "" {
		item.APIVersion, item.Kind = h.APIVersion, strings.TrimSuffix(h.Kind, "List")
	}
	return item
}
