package kubectl

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file is what earlier applies have left on an object, which decides what the next one does to it.

// Needs are the details that an apply reads, beyond those of a prediction. A snapshot carries SnapshotNeeds.
var (
	Needs         = []inventory.Need{appliedDetail.Need, forcedDetail.Need}
	SnapshotNeeds = []inventory.Need{appliedDetail.Need}
)

// applied is the parts of an object's Spec that an apply resets by leaving them out.
type applied struct {
	// ClientSide is the part that the last-applied annotation has.
	ClientSide controller.Spec `json:"clientSide,omitzero"`
	// ServerSide has the part of each manager that has applied, and under "" that of any other. It is empty without managed fields.
	ServerSide map[string]controller.Spec `json:"serverSide,omitempty"`
}

// Only kubectl's own objects are worth the room in a snapshot, and what a controller made is not applied.
var appliedDetail = inventory.NewDetail(inventory.Need{
	Name: "kubectl-applied", Kinds: controller.SpecDetail.Kinds,
	Filter: func(o *inventory.Object) bool { return len(o.Owners) == 0 || o.Annotations.Has(inventory.LastApplied) },
}, readApplied)

func readApplied(body []byte) (a applied, err error) {
	a.ClientSide, _ = controller.SpecOf(controller.LastApplied(body)) // without a manifest there, nothing is reset
	managers := controller.FieldManagersOf(body)
	if len(managers) == 0 {
		return a, nil
	}
	a.ServerSide = map[string]controller.Spec{}
	for _, applier := range append(slices.Clone(managers), controller.FieldManager{Operation: "Apply"}) {
		if applier.Operation != "Apply" {
			continue
		}
		a.ServerSide[applier.Manager], err = controller.OwnedSpec(body, managers, func(m controller.FieldManager) bool {
			if m.Operation == "Apply" {
				return m.Manager == applier.Manager
			}
			return bytes.Contains(m.FieldsV1, []byte(inventory.LastApplied)) // kubectl hands what it applied on the client to the applier
		})
		if err != nil {
			return a, err
		}
	}
	return a, nil
}

func (earlier applied) resettable(a Apply) (_ controller.Spec, known bool) {
	if !a.ServerSide {
		return earlier.ClientSide, true
	}
	if spec, hasApplied := earlier.ServerSide[a.FieldManager]; hasApplied {
		return spec, true
	}
	return earlier.ServerSide[""], len(earlier.ServerSide) > 0
}

var forcedDetail = inventory.NewDetail(inventory.Need{Name: "kubectl-forced", Kinds: controller.ImmutableKinds}, controller.ForcedOf)

// replaces adds the delete with which --force answers a change of an immutable field, and reports whether that is certain.
func (a Apply) replaces(r *Requests, manifest controller.Manifest) bool {
	kind := manifest.Object.GroupKind()
	o, _ := r.find(manifest.Object.Key())
	if o == nil {
		return false
	}
	if !forcedDetail.Applies(o) {
		if kind == graph.Pod || controller.IsCustom(kind) {
			r.Gaps = append(r.Gaps, r.view.Unmodelled(o, "--force deletes an object whose patch is refused, and which fields of this kind are immutable is not known"))
		}
		return false
	}
	f, collected := read(r, forcedDetail, o)
	if !collected {
		r.gap(o.Key(), "--force deletes an object whose immutable fields change, and those were not read")
		return false
	}
	field, certain := cmp.Or(f.Live.Changed(kind, manifest.Body), f.Live.Cleared(kind, manifest.Body)), true
	if field == "" {
		// A field that is dropped may go back to the value that it has.
		field, certain = f.Applied.Dropped(kind, manifest.Body), false
	}
	if field == "" && f.Live.Sealed {
		field = "data"
	}
	if field == "" {
		return false
	}
	deletes, verb := graph.Delete{Object: o, Policy: a.Cascade}, " is"
	if certain {
		deletes.Reason = "--force deletes it, since its " + field + " changes"
		r.Deletes = append(r.Deletes, deletes)
	} else {
		verb = " may be"
		r.Cleanups = append(r.Cleanups, graph.Cleanup{Deletes: []graph.Delete{deletes}, Possible: true, Reason: "--force deletes it if its " + field + " changes"})
	}
	r.Callouts = append(r.Callouts, controller.Callout{
		Object: o.Ref(), Hazard: controller.Replaced, Message: o.String() + verb + " deleted and made again: its " + field + " is immutable, and --force is given.",
	})
	return certain
}
