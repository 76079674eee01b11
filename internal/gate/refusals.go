package gate

import (
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
)

// RefusedByProtection follows a command's prefix.
const RefusedByProtection = "refused-by-protection"

func refusalCheck(prefix string) finding.Check {
	return finding.Check{
		Name: prefix + RefusedByProtection, Severity: "error",
		Doc:    "A guard of `kubectl owner protect` would refuse one of its requests, so it would fail part of the way through",
		Repair: "Keep the object. If it is meant to go, lift the protection first",
	}
}

// refusals have no names to be accepted by, since --allow does not make the API server accept a request.
func (j *judge) refusals() (objections []objection) {
	for _, r := range j.Impact.Refusals {
		objections = append(objections, objection{Finding: finding.Finding{
			Check: j.CheckPrefix + RefusedByProtection, Severity: finding.Error, Object: r.Object, Owner: j.Owner, Outcome: finding.Settled(finding.Kept),
			Message: "A request for " + r.Object.String() + " would be refused by protection, so " + j.Subject + " would fail part of the way through.",
			Remedy:  r.Remedy,
		}})
	}
	return objections
}
