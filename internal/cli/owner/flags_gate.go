package owner

import (
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/gate"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// addGateFlags adds the flags of every command that passes or stops a change.
func addGateFlags(cmd *cobra.Command, options *gate.Options) {
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Allow, "allow", nil, "Accept the loss of this object, or what this hook does, as TYPE/NAME or TYPE/NAMESPACE/NAME")
	flags.BoolVar(&options.AllowDataLoss, "allow-data-loss", false, "Accept that disks and snapshots are destroyed; other people's objects still need --allow")
	flags.StringSliceVar(&options.Protect, "protect", nil, "Also fail if an object of these types would go, such as secret,crd")
	flags.Func("max-deletions", "Also fail if more than this `number` of objects would go", func(value string) error {
		limit, err := strconv.Atoi(value)
		if err != nil || limit < 0 {
			return errors.New("give a whole number, 0 or more")
		}
		options.MaxDeletions = &limit
		return nil
	})
}

// gateVerdict ends the sentence that says what a change reaches.
func gateVerdict(r *report.Report, reachesAny bool) string {
	var failures, accepted int
	for _, f := range r.Findings {
		if f.Accepted != "" {
			accepted++
		} else if f.Severity == finding.Error {
			failures++
		}
	}
	switch {
	case failures > 0:
		return ". Do not run it: " + text.Count(failures, "error") + "."
	case slices.ContainsFunc(r.Gaps, func(gap inventory.Gap) bool { return gap.Accepted == "" }):
		return ", of what could be read and foreseen. That does not show it to be safe."
	case accepted+len(r.Gaps) > 0:
		return ". You have allowed every loss."
	case reachesAny:
		return ". None is someone else's, or protected."
	default:
		return "."
	}
}
