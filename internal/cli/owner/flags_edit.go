package owner

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// editFlags are those of set, remove and transfer.
type editFlags struct {
	*scopeFlags
	output *cli.Output
	writes *cli.Writes
}

func newEditFlags(env *cli.Env, cmd *cobra.Command) editFlags {
	f := editFlags{scopeFlags: newScopeFlags(env, cmd), output: cli.NewOutput(env, cmd)}
	f.writes = cli.NewWrites(env, cmd, f.output)
	f.addSelector()
	return f
}

// apply takes what the engine returns.
func (f editFlags) apply(answer engine.Answer, p *plan.Plan, err error) error {
	if err != nil {
		return err
	}
	if answer.Covered == 0 {
		f.writes.Idle = "Nothing to change: no object matches."
	}
	return finishWrites(f.cmd.Context(), f.writes, f.output, p, newReport(f.source.Env, answer))
}
