package repair

import (
	"encoding/json"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

var claimUIDPath = []string{"spec", "claimRef", "uid"}

// rebindVolume plans the repair of a VolumeClaimStale finding. The volume must still be as it was read, and the claim alive.
func rebindVolume(to *plan.Plan, model *predict.Model, f finding.Finding) {
	volume, claim := model.Inventory().Get(f.Object.Key()), model.Inventory().Get(f.Owner.Key())
	if volume == nil || claim == nil || claim.Terminating() {
		to.LeftAlone = append(to.LeftAlone, plan.LeftAlone{Object: f.Object, Check: f.Check, Reason: "its claim is being deleted"})
		return
	}
	quoted := func(uid types.UID) json.RawMessage { return json.RawMessage(strconv.Quote(string(uid))) }
	c := to.Patch(volume, "point at the recreated claim").SetField(claimUIDPath, quoted(f.Owner.UID), quoted(claim.UID)).Guard(plan.Alive(claim))
	c.Fate = &plan.Fates{Before: f.Outcome, After: finding.Settled(finding.Kept)}
	if f.Eventually == finding.Deleted {
		c.Warn("Its reclaim policy is not Retain, so its disk may be gone already.")
	}
}

func rebinds(c *plan.Change) bool {
	return slices.ContainsFunc(c.Edits, func(e plan.Edit) bool { return slices.Equal(e.Path, claimUIDPath) })
}

// reclaimedAfter reports whether the change releases a volume whose data does not outlast that.
func reclaimedAfter(c *plan.Change, volume *inventory.Object, inv *inventory.Inventory) bool {
	facts, _ := graph.VolumeDetail.Of(volume)
	return facts.Spec.Reclaim != corev1.PersistentVolumeReclaimRetain && slices.ContainsFunc(c.Edits, func(e plan.Edit) bool {
		var uid types.UID
		return slices.Equal(e.Path, claimUIDPath) && json.Unmarshal(e.New, &uid) == nil && inv.ByUID(uid) == nil
	})
}
