package pivot

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

const (
	// RecordAnnotation says what was added to an object. It travels with the
	// object, since the target has other UIDs and no journal.
	RecordAnnotation = "kubectl-owner/pivot-prepare"
	// pauseValue tells our pause from anyone else's.
	pauseValue = "kubectl-pivot-prepare"

	recordVersion = 1
)

// record is the value of RecordAnnotation.
type record struct {
	Version int      `json:"formatVersion"`
	Labels  []string `json:"labels,omitempty"`
	// AnnotatedIn is the UID of the namespace in which a host that had no status
	// annotation was given one. A copy that has moved is in a namespace with another.
	AnnotatedIn types.UID `json:"annotatedIn,omitempty"`
	// Namespaces are those whose moves rely on what was done to a shared object.
	Namespaces []string `json:"namespaces,omitempty"`
	// Replicas are those that the operator's Deployment had.
	Replicas int `json:"replicas,omitempty"`
	// Webhooks are those of the operator that failed closed.
	Webhooks []string `json:"webhooks,omitempty"`
}

// isShared reports whether what preparing does to the object serves every namespace.
func isShared(o *inventory.Object) bool { return o.Namespace == "" || o.GroupKind() == deploymentKind }

// recordOf is the zero record for an object that has none.
func recordOf(o *inventory.Object) (record, error) {
	value, present := o.Annotations.Lookup(RecordAnnotation)
	if !present {
		return record{}, nil
	}
	r, err := inventory.Fields[record]([]byte(value))
	switch {
	case r.Version > recordVersion:
		return record{}, fmt.Errorf("the %s annotation of %s was written by a newer release: upgrade the plugin", RecordAnnotation, o)
	case err != nil || r.Version < 1 || slices.ContainsFunc(r.Labels, foreignLabel):
		return record{}, fmt.Errorf("the %s annotation of %s has been damaged, so what was added is not known: remove it", RecordAnnotation, o)
	}
	return r, nil
}

// Anyone who can annotate an object can write a record, which must not turn --revert on other labels.
func foreignLabel(label string) bool {
	return !slices.Contains([]string{SeenLabel, MoveLabel, HierarchyLabel}, label)
}

func (r record) writeTo(c *plan.Change) {
	r.Version = recordVersion
	r.Labels = slices.Compact(slices.Sorted(slices.Values(r.Labels)))
	r.Namespaces = slices.Compact(slices.Sorted(slices.Values(r.Namespaces)))
	r.Webhooks = slices.Compact(slices.Sorted(slices.Values(r.Webhooks)))
	encoded, _ := json.Marshal(r) // strings and numbers always encode
	c.SetAnnotation(RecordAnnotation, string(encoded))
}
