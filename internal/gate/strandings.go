package gate

import (
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// strandings are warnings: the command loses nothing by them, but does not finish.
func (j *judge) strandings() (objections []objection) {
	for _, s := range j.Impact.Stranded {
		f := finding.Finding{
			Check: j.CheckPrefix + StrandsObjects, Severity: finding.Warning, Object: s.Operator, Owner: j.Owner, Message: s.Message, Remedy: s.Remedy,
		}
		if o := j.Inventory.Get(s.Operator.Key()); o != nil {
			f.Outcome = j.Impact.Prediction.Outcome(o)
		}
		objections = append(objections, objection{f, []inventory.Ref{s.Operator}})
	}
	return objections
}
