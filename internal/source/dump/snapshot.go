package dump

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// snapshotVersion changes only when an older reader would draw a wrong conclusion: it ignores new fields.
const snapshotVersion = 1

var snapshotType = typeMeta{APIVersion: "kubectl-owner/v1", Kind: "Snapshot"}

// snapshotHead is a snapshot without its two long arrays, "objects" and "scopes".
// Those names sort after the type and version, so sorting the keys keeps it streamable.
type snapshotHead struct {
	typeMeta
	FormatVersion int                  `json:"formatVersion"`
	Cluster       *inventory.Cluster   `json:"cluster,omitzero"`
	ReadAt        time.Time            `json:"readAt"`
	Namespace     string               `json:"namespace,omitzero"`
	Discovered    bool                 `json:"discovered"`
	FailedGroups  []string             `json:"failedGroupVersions"`
	Resources     []inventory.Resource `json:"resources"`
	Gaps          []inventory.Gap      `json:"gaps"`
	Doubts        []snapshotKey        `json:"doubts"`
	Aliases       []snapshotKey        `json:"aliases"`
	// Annotations are those that objects record, beyond the ones that every snapshot has.
	Annotations []string `json:"annotations"`
	// Count guards against objects being filtered out, which would make them seem absent.
	Count int `json:"count"`
}

// snapshotKey names a scope, with a name an object, and with a UID too an object's second group.
type snapshotKey struct {
	Group     string    `json:"group,omitzero"`
	Kind      string    `json:"kind"`
	Namespace string    `json:"namespace,omitzero"`
	Name      string    `json:"name,omitzero"`
	UID       types.UID `json:"uid,omitzero"`
}

// snapshotObject has the shape of an object's metadata, so that one decoder reads both.
type snapshotObject struct {
	header
	Details jsontext.Value `json:"details"` // left as text, since many objects have the same
}

type snapshotDetail struct {
	Name  string         `json:"name"`
	Value jsontext.Value `json:"value"`
}
