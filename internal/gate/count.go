package gate

import (
	"fmt"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// tooMany counts all that would or may go, but for what is terminating already or is put back. No --allow accepts it.
func (j *judge) tooMany(going []*inventory.Object, limit *int) []objection {
	if limit == nil {
		return nil
	}
	var counted []*inventory.Object
	picked, how := map[*predict.Choice]int{}, "would"
	for _, o := range going {
		reached := j.outcomes[o]
		if picked[reached.Choice]++; o.Terminating() || reached.Recreated || reached.Choice != nil && picked[reached.Choice] > reached.Choice.Deleted {
			continue
		}
		if counted = append(counted, o); reached.Choice == nil && reached.Worst().Harm() < finding.Stuck.Harm() {
			how = "may"
		}
	}
	if len(counted) <= *limit {
		return nil
	}
	f := finding.Finding{
		Check: j.CheckPrefix + DeletesTooMany, Severity: finding.Error, Object: counted[0].Ref(), Owner: j.Owner, Outcome: j.outcomes[counted[0]].Outcome,
		Message: fmt.Sprintf("%s %s delete %s, and --max-deletions is %d.", text.Capital(j.Subject), how, text.Count(len(counted), "object"), *limit),
	}
	return []objection{{Finding: f}}
}
