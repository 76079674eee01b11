package owner

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
)

type setOptions struct {
	editFlags
	owner string
}

func newSet(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set (TYPE/NAME… | [TYPE] -l SELECTOR) --owner TYPE/NAME",
		Short: "Give objects an owner",
		Long: `Add an owner reference, with the owner's UID looked up, so that the objects are deleted with that
owner. Other owners stay. It refuses an owner in another namespace, a namespaced owner of a
cluster-scoped object, a second controller, a cycle, and an owner that is being deleted.`,
		Example: `  # Have a Secret deleted with its StatefulSet
  kubectl owner set secret/db-login --owner statefulset/db -n shop

  # Give a Service's EndpointSlices their controller back
  kubectl owner set endpointslices -l kubernetes.io/service-name=web --owner service/web --controller`,
	}
	o := &setOptions{editFlags: newEditFlags(env, cmd)}
	cmd.Flags().StringVar(&o.owner, "owner", "", "The owner, as TYPE/NAME")
	cmd.Flags().Bool("controller", false, "Mark the owner as the objects' one controller")
	cmd.Flags().Bool("block-owner-deletion", false, "Make the owner's foreground deletion wait for the objects")
	cli.CompleteFlag(cmd, "owner", env.CompleteTypeAndName)
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) }
	return cmd
}

func (o *setOptions) run(ctx context.Context, args []string) error {
	scope, badScope := o.children(args)
	owner, badOwner := o.ownerFlag("owner", o.owner)
	if err := cmp.Or(badScope, badOwner); err != nil {
		return err
	}
	flags := repair.Flags{Controller: o.given("controller"), BlockOwnerDeletion: o.given("block-owner-deletion")}
	return o.apply(engine.SetOwner(ctx, o.source.Open(), scope, owner, flags))
}

// given is nil for a flag that was not passed, which leaves an existing reference's as it is.
func (o *setOptions) given(flag string) *bool {
	if value, _ := o.cmd.Flags().GetBool(flag); o.cmd.Flags().Changed(flag) {
		return &value
	}
	return nil
}
