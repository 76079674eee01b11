package gate

import (
	"fmt"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// dataLosses reports each loss on the object that users know it by: a volume's claim, or a content's VolumeSnapshot.
func (j *judge) dataLosses() (objections []objection) {
	claims := map[string]inventory.Ref{}
	for _, stake := range j.Impact.Data {
		if stake.Object.Key().GroupKind == graph.Claim {
			claims[stake.Volume] = stake.Object
		}
	}
	for _, loss := range j.Impact.DataLosses() {
		known, holder := loss.Object, j.Inventory.Get(loss.Object.Key())
		isVolume := loss.Object.Key().GroupKind == graph.Volume
		if claim, claimed := claims[loss.Object.Name]; claimed && isVolume {
			known = claim
		} else if holder != nil && holder.Namespace == "" && !isVolume {
			for _, origin := range j.origins(holder) {
				if _, goes := j.outcomes[origin]; goes && origin.Namespace != "" {
					known = origin.Ref()
				}
			}
		}
		how := "would"
		if loss.Uncertain {
			how = "may"
		}
		f := finding.Finding{
			Check: j.CheckPrefix + DestroysData, Severity: finding.Error, Object: known, Owner: j.Owner,
			Message: fmt.Sprintf("%s %s destroy data. %s: %s.", text.Capital(j.Subject), how, loss.Object, loss.Message),
		}
		if o := j.Inventory.Get(known.Key()); o != nil {
			f.Outcome = j.outcomes[o].Outcome
			if j.Spare != nil {
				f.Remedy = j.Spare(o)
			}
		}
		if f.Remedy == "" && isVolume {
			f.Remedy = text.Command("kubectl", "patch", loss.Object.TypeName(), "-p", `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)
		}
		objections = append(objections, objection{f, []inventory.Ref{known, loss.Object}})
	}
	return objections
}
