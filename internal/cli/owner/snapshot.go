package owner

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

func newSnapshot(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Save what the read-only commands need, with no Secret values",
		Long: `Write the cluster's ownership to stdout: names, labels, references, finalizers, the kinds that
are served, and what could not be read. It holds no Secret values. Every read-only command takes
it with -f.`,
		Example: `  # Save the cluster before an upgrade, and audit it later, anywhere
  kubectl owner snapshot -A > before.json
  kubectl owner audit -f before.json`,
		Args: cobra.NoArgs,
	}
	flags := newAuditFlags(env, cmd)
	flags.source.AddConcurrencyFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return snapshot(cmd.Context(), env, flags) }
	return cmd
}

func snapshot(ctx context.Context, env *cli.Env, flags *auditFlags) error {
	request, err := flags.auditRequest(flags.scope(nil))
	if err != nil {
		return err
	}
	inv, err := engine.Snapshot(ctx, flags.source.Open(), request)
	if err != nil {
		return err
	}
	if err := dump.WriteSnapshot(env.Out, inv); err != nil {
		return err
	}
	page := env.Stderr()
	page.Gaps(inv.Gaps())
	page.Say("Saved " + text.Count(len(inv.Objects()), "object") + ".")
	if len(inv.Gaps()) > 0 {
		return cli.ExitIncomplete
	}
	return nil
}
