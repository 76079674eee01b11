package owner

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
)

type removeOptions struct {
	editFlags
	owner string
	all   bool
}

func newRemove(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove (TYPE/NAME… | [TYPE] -l SELECTOR) (--owner TYPE/NAME | --all)",
		Short: "Take an owner off objects, so that they outlive it",
		Long: `Remove owner references. The owner need not exist any more, nor its kind. It refuses if the
references that would be left get the object deleted.`,
		Example: `  # Keep a Secret when its StatefulSet goes
  kubectl owner remove secret/db-login --owner statefulset/db -n shop

  # Free every Secret of an application from all its owners
  kubectl owner remove secrets -l app=web --all`,
	}
	o := &removeOptions{editFlags: newEditFlags(env, cmd)}
	cmd.Flags().StringVar(&o.owner, "owner", "", "The owner to take off, as TYPE/NAME")
	cmd.Flags().BoolVar(&o.all, "all", false, "Take off every owner")
	cli.CompleteFlag(cmd, "owner", env.CompleteTypeAndName)
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) }
	return cmd
}

func (o *removeOptions) run(ctx context.Context, args []string) error {
	scope, err := o.children(args)
	switch {
	case err != nil:
		return err
	case o.all == (o.owner != ""):
		return cli.UsageError(o.cmd, "give either --owner TYPE/NAME or --all")
	case o.all:
		return o.apply(engine.RemoveOwner(ctx, o.source.Open(), scope, nil))
	}
	owner, err := o.ownerFlag("owner", o.owner)
	if err != nil {
		return err
	}
	return o.apply(engine.RemoveOwner(ctx, o.source.Open(), scope, &owner))
}
