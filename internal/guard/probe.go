package guard

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Probe is a request that a guard must refuse. It is only ever sent as a dry run.
type Probe struct {
	Operation   admissionv1.OperationType
	Object      inventory.Ref
	Subresource string
	// Patch is the merge patch of an update. Otherwise, if set, is for an object that Patch would not change.
	Patch, Otherwise string
}

// Probes has one for each way in which the guard's request can arrive.
func (g Guard) Probes() (probes []Probe) {
	patch := map[Action]string{
		ScaleDown:      fmt.Sprintf(`{"spec":{"replicas":%d}}`, g.Keeps.Least-1),
		RollOut:        `{"spec":{"template":{"metadata":{"annotations":{"` + Label + `":"probe"}}}}}`,
		SetWhenDeleted: `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Delete"}}}`,
		SetWhenScaled:  `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}}}`,
		SetReclaim:     `{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`,
		ChangeClaimRef: `{"spec":{"claimRef":null}}`,
	}[g.Action]
	otherwise := map[Action]string{SetReclaim: `{"spec":{"persistentVolumeReclaimPolicy":"Recycle"}}`}[g.Action]
	for _, at := range g.endpoints() {
		probes = append(probes, Probe{at.operation, g.Object, at.subresource, patch, otherwise})
	}
	return probes
}
