package argocd

import (
	"math"
	"strconv"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func waveOf(o *inventory.Object) int {
	wave, _ := strconv.Atoi(o.Annotations.Get("argocd.argoproj.io/sync-wave")) // Argo CD too takes anything else for 0
	return wave
}

// afterEarlierWaves returns the condition on each prune that is not in the sync's first wave. A wave that fails,
// or never gets healthy, ends the sync there. Prunes take their waves in reverse, the highest in the place of the lowest.
func (s *sync) afterEarlierWaves(pruned []member) func(member) string {
	lowest, highest := math.MaxInt, math.MinInt
	for _, m := range pruned {
		lowest, highest = min(lowest, waveOf(m.Object)), max(highest, waveOf(m.Object))
	}
	appliesFirst := false
	for _, target := range s.targets {
		appliesFirst = appliesFirst || waveOf(target.Object) < lowest
	}
	return func(m member) string {
		if appliesFirst || waveOf(m.Object) < highest || optionsOf(m.Object).has("PruneLast=true") || s.Spec.SyncPolicy.SyncOptions.has("PruneLast=true") {
			return "once the earlier waves of the sync have succeeded"
		}
		return ""
	}
}
