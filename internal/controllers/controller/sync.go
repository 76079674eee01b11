package controller

import "github.com/kubectl-owner/kubectl-owner/internal/inventory"

// Sync is a request that gives a GitOps application other manifests, as a merged commit does.
type Sync struct {
	Application *inventory.Object
	// Manifests are all that it then renders to.
	Manifests []Manifest
	// OneOfAll says that the renders were made folder by folder, so that an application without one may have lost its folder.
	OneOfAll bool
}

// Manifest is an object as it is written down.
type Manifest struct {
	// Object has its metadata. The namespace is as written, so it may be empty.
	Object *inventory.Object
	// Body is its JSON. It can hold a Secret's values, so no message or detail may quote it.
	Body []byte
}

// Hazard is a way to lose an object that a diff of the manifests does not show. Scripts match on these.
type Hazard string

// The hazards.
const (
	Renamed  Hazard = "renamed"  // the old one is deleted, and the new one starts empty
	Moved    Hazard = "moved"    // to another application, and it can be deleted in between
	Replaced Hazard = "replaced" // it is deleted, and made again
)

// Callout is a hazard to one object.
type Callout struct {
	Object  inventory.Ref `json:"object"`
	Hazard  Hazard        `json:"hazard"`
	Message string        `json:"message"`
}

// Rewritten is a live object, and the manifest that is applied over it.
type Rewritten struct {
	Object *inventory.Object
	Body   []byte
	// KeepsReplicas says that spec.replicas stays as it is, whatever the manifest has.
	KeepsReplicas bool
}

// Rewrite hands over an object that the sync applies, since the change may make its own controller delete something.
func (e *Effects) Rewrite(r Rewritten) {
	if IsCustom(r.Object.GroupKind()) {
		e.Rewritten = append(e.Rewritten, r)
	}
}
