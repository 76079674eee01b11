package repair

import (
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/kubernetes"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// manifestPatch is a JSON merge patch. A field that is written as null is removed.
type manifestPatch struct {
	Metadata struct {
		Name      string `json:"name,omitempty"`
		Namespace string `json:"namespace,omitempty"`
		// The server takes these two for preconditions, and refuses the apply.
		UID             *string `json:"uid"`
		ResourceVersion *string `json:"resourceVersion"`
		// A server-side apply refuses these.
		ManagedFields []metav1.ManagedFieldsEntry `json:"managedFields"`
		Owners        []metav1.OwnerReference     `json:"ownerReferences"`
		Annotations   map[string]*string          `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec *volumePatch       `json:"spec,omitempty"`
	Data map[string]*string `json:"data,omitempty"`
}

type volumePatch struct {
	Claim   *claimRefPatch                       `json:"claimRef"`
	Reclaim corev1.PersistentVolumeReclaimPolicy `json:"persistentVolumeReclaimPolicy,omitempty"`
}

type claimRefPatch struct {
	Namespace       string     `json:"namespace"`
	Name            string     `json:"name"`
	UID             *types.UID `json:"uid"`
	ResourceVersion *string    `json:"resourceVersion"`
}

// patchOf is what makes the manifest of o fit this cluster, with those references.
func (a *Applied) patchOf(o *inventory.Object, owners []metav1.OwnerReference) (patch manifestPatch) {
	m := &patch.Metadata
	if m.Name, m.Namespace = o.Name, o.Namespace; len(owners) > 0 {
		m.Owners = owners
	}
	switch {
	case o.GroupKind() == graph.Volume:
		patch.Spec = a.bindingOf(o)
	case o.GroupKind() == graph.Claim && isUnborn(o.UID) && isBound(o):
		// With these, a claim that its volume does not yet name by UID is Lost for good.
		m.Annotations = map[string]*string{"pv.kubernetes.io/bind-completed": nil, "pv.kubernetes.io/bound-by-controller": nil}
	case a.staleToken(o):
		// The old token is of the old account too. The controller fills both in.
		m.Annotations, patch.Data = map[string]*string{corev1.ServiceAccountUIDKey: nil}, map[string]*string{corev1.ServiceAccountTokenKey: nil}
	}
	return patch
}

// bindingOf leaves a live volume its claim and its reclaim policy. A new one is reserved for its claim by name, since
// with the UID of a claim that does not exist it would be released, and perhaps destroyed.
func (a *Applied) bindingOf(volume *inventory.Object) *volumePatch {
	facts, collected := graph.VolumeDetail.Of(volume)
	ref := facts.Spec.Claim
	switch {
	case !collected || ref == nil && isUnborn(volume.UID):
		return nil
	case ref == nil:
		return &volumePatch{Reclaim: facts.Spec.Reclaim}
	}
	patch := &claimRefPatch{Namespace: ref.Namespace, Name: ref.Name}
	if claim := a.inv.ByUID(ref.UID); ref.UID != "" && (!isUnborn(volume.UID) || claim != nil && claim.Namespace == ref.Namespace) {
		patch.UID = &ref.UID
	}
	return &volumePatch{patch, facts.Spec.Reclaim}
}

func isBound(claim *inventory.Object) bool {
	facts, _ := kubernetes.ClaimDetail.Of(claim)
	return facts.Spec.VolumeName != ""
}

func (a *Applied) staleToken(secret *inventory.Object) bool {
	uid := types.UID(secret.Annotations.Get(corev1.ServiceAccountUIDKey))
	account := a.inv.Get(inventory.Key{
		GroupKind: schema.GroupKind{Kind: "ServiceAccount"}, Namespace: secret.Namespace, Name: secret.Annotations.Get(corev1.ServiceAccountNameKey),
	})
	token, _ := audit.TokenDetail.Of(secret)
	return token && uid != "" && account != nil && account.UID != uid
}

// apply returns the patched manifest.
func (p manifestPatch) apply(manifest []byte) (json.RawMessage, error) {
	encoded, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(manifest, encoded)
}
