package controller

import (
	"encoding/json"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Immutable is the part of an object that the API server lets no apply change. A forced apply deletes the object instead.
type Immutable struct {
	// Values has a digest of each value under the immutable fields, by its path.
	Values map[string]string `json:"immutable,omitempty"`
	// Sealed says that it is an immutable Secret, of whose data not even a digest is kept.
	Sealed bool `json:"sealed,omitempty"`
	// Requested is the bytes of a claim, which cannot shrink, and StoredVersions are those that a CRD cannot drop.
	Requested      int64    `json:"requested,omitempty"`
	StoredVersions []string `json:"storedVersions,omitempty"`
}

// immutableFields are those whose change the API server refuses as invalid, which force answers with a delete.
var immutableFields = map[schema.GroupKind][]string{
	graph.Claim:     {"spec.storageClassName", "spec.accessModes", "spec.volumeMode", "spec.volumeName", "spec.selector", "spec.dataSource", "spec.dataSourceRef"},
	graph.Volume:    {"spec.volumeMode", "spec.csi", "spec.nfs", "spec.hostPath", "spec.local", "spec.iscsi"},
	graph.CRD:       {"spec.scope", "spec.names.kind"},
	StatefulSet:     {"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	Deployment:      {"spec.selector"},
	DaemonSet:       {"spec.selector"},
	ReplicaSet:      {"spec.selector"},
	Job:             {"spec.template.spec", "spec.completionMode"},
	graph.Service:   {"spec.clusterIP", "spec.loadBalancerClass"},
	graph.Secret:    {"type"},
	graph.ConfigMap: {"data", "binaryData"}, // only if it says that it is immutable

	{Group: "storage.k8s.io", Kind: "StorageClass"}:                  {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}:        {"roleRef"},
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}: {"roleRef"},
}

// ImmutableKinds are those whose immutable fields are known.
var ImmutableKinds = slices.SortedFunc(maps.Keys(immutableFields), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) })

type immutableHead struct {
	APIVersion, Kind string
	Immutable        bool
	Spec             struct {
		Resources struct {
			Requests struct{ Storage *resource.Quantity }
		}
		Versions []struct{ Name string }
	}
	Status struct{ StoredVersions []string }
}

// ImmutableOf reads an object, given as JSON.
func ImmutableOf(body []byte) (i Immutable, err error) {
	var h immutableHead
	if err := inventory.Decode(body, &h); err != nil {
		return i, err
	}
	kind := schema.FromAPIVersionAndKind(h.APIVersion, h.Kind).GroupKind()
	i = Immutable{Sealed: kind == graph.Secret && h.Immutable, StoredVersions: h.Status.StoredVersions}
	if requested := h.Spec.Resources.Requests.Storage; requested != nil {
		i.Requested = requested.Value()
	}
	if kind != graph.ConfigMap || h.Immutable {
		i.Values = immutableValues(kind, body)
	}
	return i, nil
}

// Forced is what no apply can change of an object: as it is, and as it was last applied.
type Forced struct {
	Live    Immutable `json:"live"`
	Applied Immutable `json:"applied"`
}

// ForcedOf reads a live object, given as JSON.
func ForcedOf(body []byte) (f Forced, err error) {
	f.Applied, _ = ImmutableOf(LastApplied(body)) // empty if there is none
	f.Live, err = ImmutableOf(body)
	return f, err
}

// closedFields are those to which the server adds no defaults, so that an entry which is added or dropped is a change.
var closedFields = []string{"matchLabels", "parameters", "data", "binaryData", "volumeAttributes"}

// immutableValues flattens the kind's immutable fields. The length of each list and closed map is a value too.
func immutableValues(kind schema.GroupKind, body []byte) map[string]string {
	values := map[string]string{}
	var variables uint16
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
		case name == "value" && string(value) != `""`:
			// A variable can be a password, so all of them share 16 bits: enough to see a change, and too few to tell a value by.
			variables ^= uint16(crc32.ChecksumIEEE([]byte(path + Digest([]byte(value)))))
		case strings.Contains(path, ".resources.") && json.Unmarshal(value, &quantity) == nil:
			values[path] = strconv.FormatInt(quantity.MilliValue(), 10)
		case name == "storageClassName" || string(value) != `""` && string(value) != "false" && string(value) != "0":
			values[path] = Digest([]byte(value))
		}
	}
	levels := map[string]fields{} // each is decoded once, however many paths lead through it
	for _, path := range immutableFields[kind] {
		value, name, above := json.RawMessage(body), "", ""
		for name = range strings.SplitSeq(path, ".") {
			if levels[above] == nil {
				levels[above] = fieldsOf(value)
			}
			value, above = levels[above][name], above+"."+name
		}
		if flatten(path, name, value); variables != 0 {
			values[path+".variables"], variables = strconv.Itoa(int(variables)), 0
		}
	}
	return values
}

// Changed names an immutable field to which the manifest gives another value, or is "".
func (i Immutable) Changed(kind schema.GroupKind, manifest []byte) string {
	if len(i.Values) == 0 {
		return ""
	}
	values := immutableValues(kind, manifest)
	for _, field := range immutableFields[kind] {
		for path, value := range values {
			// An unbound claim can still be given its volume and class.
			settable := i.Values[path] == "" && (field == "spec.volumeName" || field == "spec.storageClassName" || field == "spec.loadBalancerClass")
			if strings.HasPrefix(path, field) && i.Values[path] != value && !settable {
				return field
			}
		}
	}
	var h immutableHead
	_ = inventory.Decode(manifest, &h) // a field that cannot be read is not compared
	if requested := h.Spec.Resources.Requests.Storage; requested != nil && requested.Value() < i.Requested {
		return "size"
	}
	for _, stored := range i.StoredVersions {
		if !slices.Contains(h.Spec.Versions, struct{ Name string }{stored}) {
			return "stored version " + stored
		}
	}
	return ""
}

// Dropped names an immutable field of which an earlier manifest, read by ImmutableOf, sets more than this one, or is "".
func (i Immutable) Dropped(kind schema.GroupKind, manifest []byte) string {
	values := immutableValues(kind, manifest)
	for _, field := range immutableFields[kind] {
		for path := range i.Values {
			if strings.HasPrefix(path, field) && values[path] == "" {
				return field
			}
		}
	}
	return ""
}

// Cleared names an immutable field that the manifest sets to null or to "", which a patch takes as removing it. It is "" if there is none.
func (i Immutable) Cleared(kind schema.GroupKind, manifest []byte) string {
	cleared := slices.DeleteFunc(slices.Clone(immutableFields[kind]), func(field string) bool {
		value := json.RawMessage(manifest)
		for name := range strings.SplitSeq(field, ".") {
			value = fieldsOf(value)[name]
		}
		return string(value) != "null" && string(value) != `""` || field == "spec.clusterIP" // which the server puts back
	})
	return i.Unset(kind, cleared, manifest)
}

// defaultValues are what the server gives an immutable field that is left out.
var defaultValues = map[string]string{
	"spec.volumeMode": "Filesystem", "spec.podManagementPolicy": "OrderedReady", "spec.completionMode": "NonIndexed",
	"type": "Opaque", "reclaimPolicy": "Delete", "volumeBindingMode": "Immediate",
}

// Unset names one of those immutable fields that the manifest leaves out, and that would not come back as it is. It is "" if there is none.
func (i Immutable) Unset(kind schema.GroupKind, fields []string, manifest []byte) string {
	next := Immutable{Values: immutableValues(kind, manifest)}
	for _, field := range fields {
		if i.has(field) && !next.has(field) && i.Values[field] != Digest([]byte(strconv.Quote(defaultValues[field]))) {
			return field
		}
	}
	return ""
}

func (i Immutable) has(field string) bool {
	for path := range i.Values {
		if rest, found := strings.CutPrefix(path, field); found && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return true
		}
	}
	return false
}
