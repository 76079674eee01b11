package helm

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/rbac"
)

// chartFacts are what only helm-check reads of a record.
type chartFacts struct {
	// Access is set only if a hook runs a Pod.
	Access []Access `json:"access,omitempty"`
	// Generated are the hooks that run a Pod and have only a generateName, which a Record leaves out.
	Generated   []Hook        `json:"generated,omitempty"`
	Conditional []conditional `json:"conditional,omitempty"`
	// ServerSide says that Helm 4 applied the revision on the server, as it then does the next.
	ServerSide bool `json:"serverSide,omitempty"`
}

// Access is the service account of an object that runs Pods, or what a role or a binding grants.
type Access struct {
	Entry   `json:",inline"`
	Account string     `json:"account,omitempty"`
	Grant   rbac.Grant `json:"grant,omitzero"`
}

const chartDetailName = "helm-chart"

var (
	secretChart = inventory.NewDetail(
		inventory.Need{Name: chartDetailName, Kinds: []schema.GroupKind{graph.Secret}, Selector: RecordSelector}, reduceChart[[]byte])
	configMapChart = inventory.NewDetail(
		inventory.Need{Name: chartDetailName, Kinds: []schema.GroupKind{graph.ConfigMap}, Selector: RecordSelector}, reduceChart[string])
)

// reduceChart leaves out what it cannot read, so that only an operation which needs that has a gap.
func reduceChart[Value string | []byte](body []byte) (chartFacts, error) {
	u := unpackers.Get().(*unpacker)
	defer unpackers.Put(u)
	data, _ := dataOf[Value](body)
	release, _ := u.unpack(data[recordKey])
	var stored struct {
		Manifest    string
		Hooks       []storedHook
		Chart       struct{ Templates []templateFile }
		ApplyMethod string `json:"apply_method"`
	}
	if _, err := decode(data[recordKey]); err == nil { // which holds the record to its limits
		_ = json.Unmarshal(release, &stored)
	}
	facts := chartFacts{Conditional: conditionals(stored.Chart.Templates), ServerSide: stored.ApplyMethod == "ssa"}
	var hooks strings.Builder
	for _, hook := range stored.Hooks {
		hooks.WriteString("\n---\n" + hook.Manifest)
	}
	var unreadable error
	add := func(entry Entry, object []byte) {
		access, err := accessOf(entry, object)
		facts.Access, unreadable = append(facts.Access, access), cmp.Or(unreadable, err)
	}
	for _, hook := range stored.Hooks {
		if !strings.Contains(hook.Manifest, "generateName") || len(hook.Manifest) > maxParsed {
			continue
		}
		object, _ := kubeyaml.YAMLToJSON([]byte(hook.Manifest))
		named, _ := parseDocument(hook.Manifest)
		if entry, _, err := (Rendered{JSON: object}).read(); err == nil && runsPods(entry) && len(named.entries()) == 0 {
			facts.Generated = append(facts.Generated, newHook(entry, hook.Events))
			add(entry, object)
		}
	}
	if eachObject(hooks.String(), runsPods, add); len(facts.Access) > 0 {
		eachObject(stored.Manifest+hooks.String(), grants, add)
	}
	if unreadable != nil {
		facts.Access = nil
	}
	return facts, nil
}

// eachObject visits, as JSON, those objects of a stored manifest that are wanted and can be read.
func eachObject(manifest string, wanted func(Entry) bool, visit func(Entry, []byte)) {
	var reader storedReader
	for document := range documents(manifest) {
		entries, err := reader.document(document)
		if errors.Is(err, errTooMany) {
			break
		}
		if !slices.ContainsFunc(entries, wanted) || len(document) > maxParsed {
			continue
		}
		object, _ := kubeyaml.YAMLToJSON([]byte(strings.TrimPrefix(document, "---")))
		if objects := flatten(object); len(objects) == len(entries) {
			for i, entry := range entries {
				if wanted(entry) {
					visit(entry, objects[i])
				}
			}
		}
	}
}

// flatten lists a List's items, or the one object.
func flatten(object json.RawMessage) (objects []json.RawMessage) {
	var list struct{ Items []json.RawMessage }
	if json.Unmarshal(object, &list) != nil || list.Items == nil {
		return []json.RawMessage{object}
	}
	for _, item := range list.Items {
		objects = append(objects, flatten(item)...)
	}
	return objects
}

func (r *revision) chart() (facts chartFacts, collected bool) { return secretChart.Of(r.object) }
