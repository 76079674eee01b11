package audit

import (
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/gitops"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Race is what could make a finding on a live cluster a false alarm.
type Race int

// The races, each of which allows for those before it.
const (
	// NoRace is for a finding that its own object bears out.
	NoRace Race = iota
	// ListSkew is that lists are taken at different moments. A second look rules it out.
	ListSkew
	// ControllerLag is that a controller has yet to act, as after any delete. Only waiting rules it out.
	ControllerLag
)

// longStuck is far more than the clocks of a client and a server differ by.
const longStuck = 15 * time.Minute

// RaceBehind says which race could explain a finding.
func RaceBehind(inv *inventory.Inventory, f finding.Finding) Race {
	switch f.Check {
	case CollectedRepeatedly, OwnerScopeInvalid, OwnerDuplicate:
		return NoRace
	case OwnerVersionUnserved, OwnerCycle:
		return ListSkew
	case gitops.Contested, gitops.ManagerGone:
		if f.Severity == finding.Info { // an ordinary state, not worth a wait in every audit
			return ListSkew
		}
	case DeletionBlocked:
		if o := inv.Get(f.Object.Key()); o != nil && o.Terminating() && inv.ReadAt.Sub(*o.Deleted) > longStuck {
			return NoRace
		}
	}
	return ControllerLag
}
