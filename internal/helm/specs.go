package helm

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/rbac"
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
		inventory.Need{Name: specsDetailName, Kinds: []schema.GroupKind{graph.Secret}, Selector: RecordSelector}, reduceSpecs[[]byte])
	configMapSpecs = inventory.NewDetail(
		inventory.Need{Name: specsDetailName, Kinds: []schema.GroupKind{graph.ConfigMap}, Selector: RecordSelector}, reduceSpecs[string])
)

// SpecNeeds are what helm-check reads beyond Needs: more of the records, and the rights of hooks.
func SpecNeeds() []inventory.Need {
	return []inventory.Need{secretSpecs.Need, configMapSpecs.Need, secretChart.Need, configMapChart.Need, rbac.Detail.Need}
}

func hasSpec(entry Entry) bool {
	return slices.Contains(controller.SpecDetail.Kinds, entry.groupKind())
}

// reduceSpecs leaves out what it cannot read, so that only an operation which needs that has a gap.
func reduceSpecs[Value string | []byte](body []byte) ([]EntrySpec, error) {
	u := unpackers.Get().(*unpacker)
	defer unpackers.Put(u)
	data, _ := dataOf[Value](body)
	stored, _ := u.decode(data[recordKey])
	specs := []EntrySpec{}
	eachObject(stored.Manifest, hasSpec, func(entry Entry, object []byte) {
		if spec, err := controller.SpecOf(object); err == nil {
			specs = append(specs, EntrySpec{entry, spec})
		}
	})
	return specs, nil
}

// withSpecs is the revision's manifest, with the specs and the hooks' access if they were read.
func (r *revision) withSpecs() Manifest {
	manifest := r.Manifest
	manifest.Specs, _ = secretSpecs.Of(r.object)
	facts, _ := r.chart()
	manifest.Access, manifest.Hooks = facts.Access, slices.Concat(manifest.Hooks, facts.Generated)
	return manifest
}

// Updatable lists the objects of an operation's manifest that have such fields.
func (ix *Index) Updatable(op Operation) (keys []inventory.Key) {
	for _, placed := range op.placements() {
		keys = append(keys, ix.updatable(placed)...)
	}
	return keys
}

func (ix *Index) updatable(op Operation) (keys []inventory.Key) {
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
	for _, placed := range op.placements() {
		more, unknown := ix.updates(placed, unconfirmed)
		updates, gaps = append(updates, more...), append(gaps, unknown...)
	}
	return updates, gaps
}

func (ix *Index) updates(op Operation, unconfirmed []inventory.Key) (updates []controller.Update, gaps []inventory.Gap) {
	specsOf := func(manifest Manifest) (specs map[inventory.Key]controller.Spec, listed map[inventory.Key]bool) {
		specs = map[inventory.Key]controller.Spec{}
		for _, entry := range manifest.Specs {
			specs[ix.key(entry.Entry, op.Release.Namespace)] = entry.Spec
		}
		return specs, ix.keySet(manifest, op.Release.Namespace)
	}
	var old Manifest
	if op.from != nil {
		old = op.from.withSpecs()
	}
	from, wasListed := specsOf(old)
	to, _ := specsOf(op.to)
	for _, key := range ix.updatable(op) {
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
		if claims := mountedClaims(o); claims != nil && ix.inv.Covers(*claims) {
			u.MayRollOut = slices.ContainsFunc(ix.inv.OfKind(graph.Claim), func(claim *inventory.Object) bool {
				return claim.Namespace == key.Namespace && claim.Terminating()
			})
		} else if claims != nil {
			gaps = append(gaps, ix.unseen(graph.Claim, key.Namespace, "claims were not read, and a rollout lets go of any that has been deleted"))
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

// Applied lists what the operation writes, with the hooks that replace an object. Only an upgrade's own objects have their bodies.
func (ix *Index) Applied(op Operation) (manifests []controller.Manifest) {
	for _, placed := range op.placements() {
		add := func(entry Entry) {
			key := ix.key(entry, placed.Release.Namespace)
			o := &inventory.Object{Type: new(key.WithVersion("")), Namespace: key.Namespace, Name: key.Name}
			manifests = append(manifests, controller.Manifest{Object: o, Body: op.to.Rendered[entry].JSON})
		}
		for _, entry := range op.to.Objects {
			add(entry)
		}
		for _, hook := range op.to.Hooks {
			if op.runs(hook) && ix.inv.Get(ix.key(hook.Entry, placed.Release.Namespace)) != nil {
				add(hook.Entry)
			}
		}
	}
	return manifests
}

// ClaimScopes are where Updates looks for deleted claims, which a rollout would let go of.
func (ix *Index) ClaimScopes(op Operation) (scopes []inventory.Scope) {
	for _, key := range ix.Updatable(op) {
		if claims := mountedClaims(ix.inv.Get(key)); claims != nil {
			scopes = append(scopes, *claims)
		}
	}
	return scopes
}

// mountedClaims is the scope of the claims that a live workload's Pods use, or nil if they use none.
func mountedClaims(o *inventory.Object) *inventory.Scope {
	if o == nil || !slices.Contains(controller.RolloutKinds, o.GroupKind()) {
		return nil
	}
	if live, _ := controller.SpecDetail.Of(o); !live.MountsClaims {
		return nil
	}
	return &inventory.Scope{GroupKind: graph.Claim, Namespace: o.Namespace}
}
