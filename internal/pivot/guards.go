package pivot

import (
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
)

// checkGuards finds the protections that refuse the move's last step, in which it deletes the originals.
func (a *assessor) checkGuards() {
	guards, reported := guard.Find(a.inv), map[*guard.Protection]bool{}
	for _, n := range a.order {
		for _, placed := range guards.InForce[n.Key()] {
			if !a.removes(n.Object) || placed.Action != guard.Delete || placed.Policy.Mode != guard.Deny || reported[placed.Protection] {
				continue
			}
			reported[placed.Protection] = true
			a.add(checkGuarded, finding.Error, n.Ref(), "The move would copy %s and then fail to delete it, which leaves it in both clusters. %s "+
				"Lift the protection, and protect it again on the target.", n.Object, placed.Explain()).Remedy = placed.Protection.LiftCommand()
		}
	}
}
