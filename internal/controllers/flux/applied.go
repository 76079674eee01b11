package flux

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// applied is what decides how a live object takes the next server-side apply.
type applied struct {
	// Immutable has a digest of each value under the immutable fields, by its path.
	Immutable map[string]string `json:"immutable,omitempty"`
	// Sealed says that it is an immutable Secret, of whose data not even a digest is kept.
	Sealed bool `json:"sealed,omitempty"`
	// Requested is the bytes of a claim, which cannot shrink, and StoredVersions are those that a CRD cannot drop.
	Requested      int64    `json:"requested,omitempty"`
	StoredVersions []string `json:"storedVersions,omitempty"`
	// MarkedByKubectl says that only kubectl has set its prune mark, which the next apply therefore removes.
	MarkedByKubectl bool `json:"markedByKubectl,omitempty"`
	// Owned is the part of its Spec that a manifest resets by leaving it out. It is nil without managed fields.
	Owned *controller.Spec `json:"owned,omitempty"`
}

var configMapKind = schema.GroupKind{Kind: "ConfigMap"}

// immutableFields are those whose change the API server refuses as invalid, which force answers with a delete.
var immutableFields = map[schema.GroupKind][]string{
	graph.Claim:            {"spec.storageClassName", "spec.accessModes", "spec.volumeMode", "spec.volumeName", "spec.selector", "spec.dataSource", "spec.dataSourceRef"},
	graph.Volume:           {"spec.volumeMode", "spec.csi", "spec.nfs", "spec.hostPath", "spec.local", "spec.iscsi"},
	graph.CRD:              {"spec.scope", "spec.names.kind"},
	controller.StatefulSet: {"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	controller.Deployment:  {"spec.selector"},
	controller.DaemonSet:   {"spec.selector"},
	controller.ReplicaSet:  {"spec.selector"},
	controller.Job:         {"spec.template.spec", "spec.completionMode"},
	controller.Service:     {"spec.clusterIP", "spec.loadBalancerClass"},
	secretKind:             {"type"},
	configMapKind:          {"data", "binaryData"}, // only if it says that it is immutable

	{Group: "storage.k8s.io", Kind: "StorageClass"}:                  {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}:        {"roleRef"},
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}: {"roleRef"},
}

var appliedDetail = inventory.NewDetail(inventory.Need{
	Name: "flux-applied", Kinds: slices.AppendSeq(append(slices.Clone(controller.SpecDetail.Kinds), graph.Namespace), maps.Keys(immutableFields)),
	Filter: func(o *inventory.Object) bool { return o.Labels.Has(kustomizeGroup + "/name") },
	// With this set, a snapshot picks those objects out, and does not list every Secret in full.
	Wanted: func(*inventory.Inventory) func(*inventory.Object) bool {
		return func(*inventory.Object) bool { return true }
	},
}, readApplied)

// fields is one level of a JSON object.
type fields map[string]json.RawMessage

func fieldsOf(value json.RawMessage) (f fields) {
	_ = json.Unmarshal(value, &f) // what is no object has none
	return f
}

type head struct {
	APIVersion, Kind string
	Immutable        bool
	Metadata         struct{ ManagedFields []managedFields }
	Spec             struct {
		Resources struct {
			Requests struct{ Storage *resource.Quantity }
		}
		Versions []struct{ Name string }
	}
	Status struct{ StoredVersions []string }
}

type managedFields struct {
	Manager, Subresource string
	FieldsV1             json.RawMessage
}

func (m managedFields) byKubectl() bool { return strings.HasPrefix(m.Manager, "kubectl") }

func markedByKubectl(entries []managedFields) (marked bool) {
	for _, entry := range entries {
		if bytes.Contains(entry.FieldsV1, []byte(`"f:`+pruneDisabled.key+`"`)) {
			if marked = entry.byKubectl(); !marked {
				return false
			}
		}
	}
	return marked
}

func readApplied(body []byte) (a applied, err error) {
	var h head
	if err := json.Unmarshal(body, &h); err != nil {
		return a, err
	}
	kind := schema.FromAPIVersionAndKind(h.APIVersion, h.Kind).GroupKind()
	a = applied{Sealed: kind == secretKind && h.Immutable, StoredVersions: h.Status.StoredVersions}
	if requested := h.Spec.Resources.Requests.Storage; requested != nil {
		a.Requested = requested.Value()
	}
	if kind != configMapKind || h.Immutable {
		a.Immutable = immutableValues(kind, body)
	}
	a.MarkedByKubectl = markedByKubectl(h.Metadata.ManagedFields)
	if len(h.Metadata.ManagedFields) > 0 && slices.Contains(controller.SpecDetail.Kinds, kind) {
		var own, others []json.RawMessage
		for _, entry := range h.Metadata.ManagedFields {
			// kustomize-controller takes over what kubectl has set, in order to undo it.
			if entry.Subresource == "" && (entry.Manager == kustomizeController || entry.byKubectl()) {
				own = append(own, entry.FieldsV1)
			} else {
				others = append(others, entry.FieldsV1)
			}
		}
		spec, err := controller.SpecOf(solelyOwned(body, own, others, 3))
		a.Owned = &spec
		return a, err
	}
	return a, nil
}

// solelyOwned is the part of a value, down to some depth, that is in one of those field sets and in none of the others.
func solelyOwned(value json.RawMessage, own, others []json.RawMessage, depth int) json.RawMessage {
	children := fieldsOf(value)
	switch {
	case len(own) == 0 || children == nil && len(others) > 0 || children != nil && depth == 0:
		return nil
	case children == nil:
		return value
	}
	under := func(sets []json.RawMessage) map[string][]json.RawMessage {
		byName := map[string][]json.RawMessage{}
		for _, set := range sets {
			for name, child := range fieldsOf(set) {
				byName[name] = append(byName[name], child)
			}
		}
		return byName
	}
	ownUnder, othersUnder, kept := under(own), under(others), fields{}
	for name, child := range children {
		if part := solelyOwned(child, ownUnder["f:"+name], othersUnder["f:"+name], depth-1); part != nil {
			kept[name] = part
		}
	}
	encoded, _ := json.Marshal(kept) // it was decoded from JSON
	return encoded
}

// closedFields are those to which the server adds no defaults, so that an entry which is added or dropped is a change.
var closedFields = []string{"matchLabels", "parameters", "data", "binaryData", "volumeAttributes"}

// immutableValues flattens the kind's immutable fields. The length of each list and closed map is a value too.
func immutableValues(kind schema.GroupKind, body []byte) map[string]string {
	values := map[string]string{}
	var flatten func(path, name string, value json.RawMessage)
	flatten = func(path, name string, value json.RawMessage) {
		var items []json.RawMessage
		var quantity resource.Quantity
		switch children := fieldsOf(value); {
		case value == nil || string(value) == "null" || name == "status":
		case children != nil:
			if slices.Contains(closedFields, name) && len(children) > 0 {
				values[path] = strconv.Itoa(len(children))
			}
			for name, child := range children {
				flatten(path+"."+name, name, child)
			}
		case json.Unmarshal(value, &items) == nil:
			if len(items) > 0 {
				values[path] = strconv.Itoa(len(items))
			}
			for i, item := range items {
				flatten(path+"["+strconv.Itoa(i)+"]", "", item)
			}
		case name == "value": // of a variable, which can be a password
		case strings.Contains(path, ".resources.") && json.Unmarshal(value, &quantity) == nil:
			values[path] = strconv.FormatInt(quantity.MilliValue(), 10)
		case name == "storageClassName" || string(value) != `""` && string(value) != "false" && string(value) != "0":
			values[path] = digest([]byte(value))
		}
	}
	for _, path := range immutableFields[kind] {
		value, name := json.RawMessage(body), ""
		for name = range strings.SplitSeq(path, ".") {
			value = fieldsOf(value)[name]
		}
		flatten(path, name, value)
	}
	return values
}

// changedImmutable names an immutable field to which the manifest gives another value, or is "".
func (a applied) changedImmutable(r rendering) string {
	if len(a.Immutable) == 0 {
		return ""
	}
	values := immutableValues(r.key.GroupKind, r.Body)
	for _, field := range immutableFields[r.key.GroupKind] {
		for path, value := range values {
			// An unbound claim can still be given its volume and class.
			settable := a.Immutable[path] == "" && (field == "spec.volumeName" || field == "spec.storageClassName" || field == "spec.loadBalancerClass")
			if strings.HasPrefix(path, field) && a.Immutable[path] != value && !settable {
				return field
			}
		}
	}
	var h head
	_ = json.Unmarshal(r.Body, &h) // a field that cannot be read is not compared
	if requested := h.Spec.Resources.Requests.Storage; requested != nil && requested.Value() < a.Requested {
		return "size"
	}
	for _, stored := range a.StoredVersions {
		if !slices.Contains(h.Spec.Versions, struct{ Name string }{stored}) {
			return "stored version " + stored
		}
	}
	return ""
}
