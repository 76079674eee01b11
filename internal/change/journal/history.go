package journal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// What follows is what later runs say of an earlier one's entries.

// markReverted goes from the latest run back, since an undo may itself have been undone.
func markReverted(runs []*Run) {
	reverted, attempts := map[Write]bool{}, map[Write][]Write{}
	for _, run := range slices.Backward(runs) {
		for _, entry := range run.Entries {
			itself, target := Write{run.ID, entry.N}, Write{run.Undoes, entry.Reverts}
			entry.Reverted, entry.Attempts = reverted[itself], attempts[itself]
			switch {
			case run.Undoes == "" || entry.Reverted:
			case entry.Landed():
				reverted[target] = true
			case entry.MayHaveLanded():
				attempts[target] = append(attempts[target], itself)
			}
		}
	}
}

// markOvertaken settles the writes of unknown outcome that a later run found still to be made, and made.
func markOvertaken(runs []*Run) {
	made := map[effect]bool{}
	for _, run := range slices.Backward(runs) {
		var landed []effect
		for _, entry := range run.Entries {
			switch {
			case entry.Reverted:
			case entry.Landed():
				landed = append(landed, run.effects(entry)...)
			case entry.MayHaveLanded() && entry.Irreversible == "":
				entry.Overtaken = slices.ContainsFunc(run.effects(entry), func(e effect) bool { return made[e] })
			}
		}
		for _, e := range landed {
			made[e] = true
		}
	}
}

// effect is a part of a write that cannot succeed twice in a row.
type effect struct {
	// undoes keeps a redo apart from the run that it restores.
	cluster, undoes string
	action          plan.Action
	object          inventory.Ref
	field, old, new string
}

func (r *Run) effects(entry *Entry) (effects []effect) {
	e := effect{cluster: cmp.Or(string(r.Cluster.UID), r.Cluster.Server), undoes: r.Undoes, action: entry.Action, object: entry.Object}
	if entry.Action != plan.Patch {
		return []effect{e}
	}
	if rewrite := entry.Rewrite; rewrite != nil {
		e.field, e.old, e.new = rewrite.Key, rewrite.OldHash, rewrite.NewHash
		effects = append(effects, e)
	}
	for _, edit := range entry.StoredEdits() {
		e.field, e.old, e.new = strings.Join(edit.Path, "\x00"), string(edit.Old), string(edit.New)
		effects = append(effects, e)
	}
	return effects
}
