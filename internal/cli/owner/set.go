package owner

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
)

type setOptions struct {
	*rewirer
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
	o := &setOptions{rewirer: newRewirer(env, cmd)}
	cmd.Flags().StringVar(&o.owner, "owner", "", "The owner, as TYPE/NAME")
	cmd.Flags().Bool("controller", false, "Mark the owner as the objects' one controller")
	cmd.Flags().Bool("block-owner-deletion", false, "Make the owner's foreground deletion wait for the objects")
	cli.CompleteFlag(cmd, "owner", env.CompleteTypeAndName)
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) }
	return cmd
}

func (o *setOptions) run(ctx context.Context, args []string) error {
	target, err := o.ownerFlag("owner", o.owner)
	if err := cmp.Or(o.requireChildren(args), err); err != nil {
		return err
	}
	found, err := o.read(ctx, args, target)
	if err != nil {
		return err
	}
	owner, err := found.newOwner(target)
	if err != nil {
		return err
	}
	children := found.selected
	if o.selector != "" { // an owner often has its dependents' labels
		children = slices.DeleteFunc(slices.Clone(children), func(child *inventory.Object) bool { return child == owner })
	}
	p, err := repair.Set(found.graph, children, owner,
		repair.Flags{Controller: o.given("controller"), BlockOwnerDeletion: o.given("block-owner-deletion")})
	if err != nil {
		return err
	}
	return o.finish(ctx, found, p)
}

// given is nil for a flag that was not passed, which leaves an existing reference's as it is.
func (o *setOptions) given(flag string) *bool {
	if value, _ := o.cmd.Flags().GetBool(flag); o.cmd.Flags().Changed(flag) {
		return &value
	}
	return nil
}
