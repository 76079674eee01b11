package helm

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file reads the fields whose change makes a controller delete something, such as a StatefulSet's replicas.

// EntrySpec is those fields of one object of a manifest.
type EntrySpec struct {
	Entry `json:",inline"`
	Spec  controller.Spec `json:"spec"`
}

const specsDetailName = "helm-specs"

// They are a detail of their own, since reading them takes a YAML parser, which an audit is spared.
var (
	secretSpecs = inventory.NewDetail(
		inventory.Need{Name: specsDetailName, Kinds: []schema.GroupKind{secretKind}, Selector: RecordSelector}, reduceSpecs[[]byte])
	configMapSpecs = inventory.NewDetail(
		inventory.Need{Name: specsDetailName, Kinds: []schema.GroupKind{configMapKind}, Selector: RecordSelector}, reduceSpecs[string])
)

// SpecNeeds are what Updates reads of records.
func SpecNeeds() []inventory.Need { return []inventory.Need{secretSpecs.Need, configMapSpecs.Need} }

func hasSpec(entry Entry) bool {
	return slices.Contains(controller.SpecDetail.Kinds, schema.FromAPIVersionAndKind(entry.APIVersion, entry.Kind).GroupKind())
}

// reduceSpecs leaves out what it cannot read, so that only an operation which needs that has a gap.
func reduceSpecs[Value string | []byte](body []byte) ([]EntrySpec, error) {
	u := unpackers.Get().(*unpacker)
	defer unpackers.Put(u)
	data, _ := dataOf[Value](body)
	stored, _ := u.decode(data[recordKey])
	specs := []EntrySpec{}
	var reader storedReader
	for document := range documents(stored.Manifest) {
		entries, err := reader.document(document)
		if errors.Is(err, errTooMany) {
			break
		}
		if !slices.ContainsFunc(entries, hasSpec) || len(document) > maxParsed {
			continue
		}
		object, _ := kubeyaml.YAMLToJSON([]byte(strings.TrimPrefix(document, "---")))
		if objects := flatten(object); len(objects) == len(entries) {
			for i, entry := range entries {
				if spec, err := controller.SpecOf(objects[i]); err == nil && hasSpec(entry) {
					specs = append(specs, EntrySpec{entry, spec})
				}
			}
		}
	}
	return specs, nil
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

// withSpecs is the revision's manifest, with the specs if they were read.
func (r *revision) withSpecs() Manifest {
	manifest := r.Manifest
	manifest.Specs, _ = secretSpecs.Of(r.object)
	return manifest
}

// Updatable lists the objects of an operation's manifest that have such fields.
func (ix *Index) Updatable(op Operation) (keys []inventory.Key) {
	for _, entry := range op.to.Objects {
		if hasSpec(entry) {
			keys = append(keys, ix.key(entry, op.Release.Namespace))
		}
	}
	return keys
}

// Updates returns those of the operation's changes to live objects that can lead to a delete, and the gaps where that is
// not known. Helm sets what the manifest sets, even if only the live object differs, and resets what the manifest has dropped.
func (ix *Index) Updates(op Operation, unconfirmed []inventory.Key) (updates []controller.Update, gaps []inventory.Gap) {
	specsOf := func(manifest Manifest) (specs map[inventory.Key]controller.Spec, listed map[inventory.Key]bool) {
		specs, listed = map[inventory.Key]controller.Spec{}, map[inventory.Key]bool{}
		for _, entry := range manifest.Specs {
			specs[ix.key(entry.Entry, op.Release.Namespace)] = entry.Spec
		}
		for _, key := range ix.Keys(manifest, op.Release.Namespace) {
			listed[key] = true
		}
		return specs, listed
	}
	var old Manifest
	if op.from != nil {
		old = op.from.withSpecs()
	}
	from, wasListed := specsOf(old)
	to, _ := specsOf(op.to)
	for _, key := range ix.Updatable(op) {
		o := ix.inv.Get(key)
		if o == nil && (ix.provesAbsent(key) || !slices.Contains(unconfirmed, key)) {
			if key.GroupKind == controller.Autoscaler && op.Verb != Install {
				updates = append(updates, controller.Creation(key, to[key]))
			}
			continue
		}
		oldSpec, knowsOld := from[key]
		newSpec, knowsNew := to[key]
		u := controller.Update{Object: o, From: oldSpec, To: newSpec}
		live, knowsLive := oldSpec, false
		if o != nil && o.Details.Get(controller.SpecDetail.Name) != nil {
			live, knowsLive = controller.SpecDetail.Of(o)
		}
		// Where the manifests show no such change, only the kinds that decide on data are worth a gap.
		holdsData := key.GroupKind == controller.StatefulSet || key.GroupKind == graph.Volume
		switch known := knowsNew && (knowsOld || !wasListed[key]); {
		case known && knowsLive && u.MayDelete(live):
			updates = append(updates, u)
		case known && knowsLive:
		case holdsData || known && wasListed[key] && u.MayDelete(live):
			gaps = append(gaps, ix.unseen(key.GroupKind, key.Namespace, "what Helm would change in objects of this kind was not read, and may delete something"))
		}
	}
	return updates, gaps
}
