package owner

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/gate"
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
