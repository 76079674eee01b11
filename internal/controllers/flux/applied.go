package flux

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// applied is what decides how a live object takes the next server-side apply.
type applied struct {
	controller.Immutable
	// MarkedByKubectl says that only kubectl has set its prune mark, which the next apply therefore removes.
	MarkedByKubectl bool `json:"markedByKubectl,omitempty"`
	// Owned is the part of its Spec that a manifest resets by leaving it out. It is nil without managed fields.
	Owned *controller.Spec `json:"owned,omitempty"`
	// OwnedFields are the immutable fields that a manifest unsets in that way.
	OwnedFields []string `json:"ownedFields,omitempty"`
	// Written is when kustomize-controller last changed it, if it is a Secret.
	Written time.Time `json:"written,omitzero"`
}

var appliedDetail = inventory.NewDetail(inventory.Need{
	Name: "flux-applied", Kinds: slices.Concat(controller.SpecDetail.Kinds, controller.ImmutableKinds, []schema.GroupKind{graph.Namespace}),
	Filter: func(o *inventory.Object) bool {
		return o.Labels.Has(kustomizeGroup+"/name") || o.Labels.Has(helmGroup+"/name")
	},
	// With this set, a snapshot picks those objects out, and does not list every Secret in full.
	Wanted: func(*inventory.Inventory) func(*inventory.Object) bool {
		return func(*inventory.Object) bool { return true }
	},
}, readApplied)

func byKubectl(m controller.FieldManager) bool { return strings.HasPrefix(m.Manager, "kubectl") }

// byKustomize holds for the fields that kustomize-controller has set, or takes over from kubectl in order to undo them.
func byKustomize(m controller.FieldManager) bool {
	return m.Manager == kustomizeController || byKubectl(m)
}

// suspendedByHand reports whether an application's suspension outlasts a manifest that does not have it.
func suspendedByHand(body []byte) bool {
	return slices.ContainsFunc(controller.FieldManagersOf(body), func(m controller.FieldManager) bool {
		return !byKustomize(m) && bytes.Contains(m.FieldsV1, []byte(`"f:suspend"`))
	})
}

func markedByKubectl(entries []controller.FieldManager) (marked bool) {
	for _, entry := range entries {
		if bytes.Contains(entry.FieldsV1, []byte(`"f:`+pruneDisabled.key+`"`)) {
			if marked = byKubectl(entry); !marked {
				return false
			}
		}
	}
	return marked
}

func readApplied(body []byte) (a applied, err error) {
	a.Immutable, err = controller.ImmutableOf(body)
	if managers := controller.FieldManagersOf(body); err == nil && len(managers) > 0 {
		spec, err := controller.OwnedSpec(body, managers, byKustomize)
		a.Owned, a.OwnedFields, a.MarkedByKubectl = &spec, a.Immutable.OwnedFields(managers, byKustomize), markedByKubectl(managers)
		if at := slices.IndexFunc(managers, func(m controller.FieldManager) bool { return m.Manager == kustomizeController }); at >= 0 && isSecret(body) {
			a.Written = managers[at].Time
		}
		return a, err
	}
	return a, err
}

func isSecret(body []byte) bool {
	head, _ := inventory.Fields[struct{ Kind string }](body) // it has been read before
	return head.Kind == graph.Secret.Kind
}
