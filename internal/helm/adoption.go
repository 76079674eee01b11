package helm

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// revertsOnFailure are Helm 3's and Helm 4's names for one flag.
const revertsOnFailure = "--atomic or --rollback-on-failure"

// Added lists the objects of an install or an upgrade that the revision from which it starts lacks.
func (ix *Index) Added(op Operation) []inventory.Key {
	if op.Verb != Install && op.Verb != Upgrade {
		return nil
	}
	var listed map[inventory.Key]bool
	if op.from != nil {
		listed = ix.keySet(op.from.Manifest, op.Release.Namespace)
	}
	return slices.DeleteFunc(ix.Keys(op.to, op.Release.Namespace), func(key inventory.Key) bool { return listed[key] })
}

// Adopted are those of the added objects that exist.
func (ix *Index) Adopted(op Operation) (adopted []*inventory.Object) {
	for _, key := range ix.Added(op) {
		if o := ix.inv.Get(key); o != nil {
			adopted = append(adopted, o)
		}
	}
	return adopted
}

// LostOnFailure reports the adopted objects that Helm would delete in taking a failed operation back.
// Where the command's flags are not known, it returns a warning instead.
func (ix *Index) LostOnFailure(op Operation) (findings []finding.Finding, warning string) {
	var names []string
	for _, o := range ix.Adopted(op) {
		if op.Verb != Install && keptOnUpdate(o) {
			continue
		}
		if names = append(names, o.String()); op.client.has("--atomic", "--rollback-on-failure") {
			findings = append(findings, finding.Finding{
				Check: FailureDeletes, Severity: finding.Error, Object: o.Ref(), Owner: new(op.Release.Ref()), Outcome: finding.Settled(finding.Unknown),
				Message: fmt.Sprintf("%s exists already, and '%s' would delete it if it failed. Run it without %s.", o, op.Command, revertsOnFailure),
			})
		}
	}
	if len(names) == 0 || op.client.KnowsFlags {
		return findings, ""
	}
	return nil, fmt.Sprintf("Release %s would take on what exists already: %s. Do not run it with %s: a failure could delete that.",
		op.Release, text.List(names, namedInASentence), revertsOnFailure)
}

// MayConflict reports whether the operation may apply on the server, and yield to other field managers.
func (op Operation) MayConflict() bool {
	serverSide, chosen := op.client.flag("--server-side")
	if !chosen {
		serverSide = true
		if op.from != nil {
			facts, collected := op.from.release.last().chart()
			serverSide = facts.ServerSide || !collected
		}
	}
	if !serverSide || op.client.has("--force-conflicts") {
		return false
	}
	v := op.client.version()
	return v == nil || v.Major() >= 4
}

// AdoptionConflict reports an adopted object, given whole, on which the operation would fail.
func (ix *Index) AdoptionConflict(op Operation, o *inventory.Object, live []byte) []finding.Finding {
	type metadata struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	}
	marks, _ := json.Marshal(map[string]metadata{"metadata": { // plain data, which always encodes
		map[string]string{managedByLabel: "Helm"}, map[string]string{nameAnnotation: op.Release.Name, namespaceAnnotation: op.Release.Namespace},
	}})
	message := conflictMessage(o, live, ix.renderedAs(op.to, op.Release.Namespace, o), marks)
	if message == "" {
		return nil
	}
	f := finding.Finding{Check: ApplyConflict, Severity: finding.Warning, Object: o.Ref(), Owner: new(op.Release.Ref()), Message: message}
	if op.client.KnowsFlags && op.client.version() != nil {
		f.Severity = finding.Error
	}
	return []finding.Finding{f}
}

// TransferConflict is a sentence on the fields that Helm 4 would fail on once the object is the release's, or "".
func (ix *Index) TransferConflict(next Manifest, to ID, o *inventory.Object, live []byte) string {
	return conflictMessage(o, live, ix.renderedAs(next, to.Namespace, o))
}

func (ix *Index) renderedAs(manifest Manifest, namespace string, o *inventory.Object) []byte {
	for _, entry := range manifest.Objects {
		if entry.Name == o.Name && ix.key(entry, namespace) == o.Key() {
			return manifest.Rendered[entry].JSON
		}
	}
	return nil
}

func conflictMessage(o *inventory.Object, live []byte, applied ...[]byte) string {
	var object struct {
		Metadata struct{ ManagedFields []metav1.ManagedFieldsEntry }
	}
	_ = json.Unmarshal(live, &object) // the API server wrote it
	var clauses []string
	for _, entry := range object.Metadata.ManagedFields {
		if entry.Manager == "helm" || entry.FieldsV1 == nil || entry.Subresource == "status" {
			continue
		}
		managed, _ := entry.FieldsV1.MarshalJSON()
		var paths []string
		for _, wanted := range applied {
			paths = append(paths, changedFields("", managed, live, wanted)...)
		}
		if slices.Sort(paths); len(paths) > 0 {
			clauses = append(clauses, fmt.Sprintf("%s manages %s", entry.Manager, text.List(slices.Compact(paths), namedInASentence)))
		}
	}
	if len(clauses) == 0 {
		return ""
	}
	return fmt.Sprintf("The release would change fields of %s that have another field manager: %s. Helm 4 fails on that unless it is given --force-conflicts.",
		o, strings.Join(clauses, "; "))
}

type jsonObject map[string]json.RawMessage

// fieldsOf is empty for any other value.
func fieldsOf(value []byte) (fields jsonObject) {
	_ = json.Unmarshal(value, &fields)
	return fields
}

// changedFields lists the paths in a set of managed fields at which wanted has another value than live.
func changedFields(path string, managed, live, wanted []byte) (paths []string) {
	if wanted == nil || live == nil || string(wanted) == "null" {
		return nil
	}
	children := fieldsOf(managed)
	if len(children) == 0 && string(live) != "{}" && !sameJSON(live, wanted) {
		return []string{path}
	}
	liveFields, wantedFields := fieldsOf(live), fieldsOf(wanted)
	for _, step := range slices.Sorted(maps.Keys(children)) {
		switch kind, name, _ := strings.Cut(step, ":"); kind {
		case "f":
			paths = append(paths, changedFields(path+"."+name, children[step], liveFields[name], wantedFields[name])...)
		case "k":
			key := fieldsOf([]byte(name))
			if len(fieldsOf(children[step])) > 0 {
				paths = append(paths, changedFields(path+"[]", children[step], itemWith(key, live), itemWith(key, wanted))...)
			}
		}
	}
	return paths
}

// itemWith finds a list's item by its key, of which a manifest may leave a part to its default.
func itemWith(key jsonObject, list []byte) []byte {
	var items []json.RawMessage
	_ = json.Unmarshal(list, &items)
	for _, item := range items {
		fields := fieldsOf(item)
		if !slices.ContainsFunc(slices.Collect(maps.Keys(key)), func(name string) bool { return fields[name] != nil && !sameJSON(fields[name], key[name]) }) {
			return item
		}
	}
	return nil
}

func sameJSON(a, b []byte) bool {
	x, y := jsontext.Value(slices.Clone(a)), jsontext.Value(slices.Clone(b))
	return x.Canonicalize() == nil && y.Canonicalize() == nil && string(x) == string(y)
}
