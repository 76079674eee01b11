package owner

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/gitops"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

type transferOptions struct {
	editFlags
	from, to string
	// For Helm.
	toRelease, rendered string
}

func newTransfer(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "transfer [TYPE[,TYPE…] | TYPE/NAME…] (--from TYPE/NAME --to TYPE/NAME | --to-release|--to-application|--to-kustomization NS/NAME)",
		Short: "Hand objects to another owner, Helm release or GitOps application",
		Long: `Point the references that name one owner at another, in one write for each object, so that none is
ever without an owner. The controller and blockOwnerDeletion flags carry over. The old owner need
not exist any more. It refuses what 'kubectl owner set' refuses.

With --to-release, give the objects to a Helm release, which need not exist yet, and take them out
of every other release's records, so that none of those can delete them.

With --to-application or --to-kustomization, print the commits, in order, that move the objects to
that Argo CD Application or Flux Kustomization without their being deleted. Run it again after each:
it reads the cluster, says what is left, and exits 0 once nothing is.`,
		Example: `  # Everything that a resource owns, before it is replaced by one of another kind
  kubectl owner transfer --from postgres/db --to cluster.postgresql.cnpg.io/db -n shop

  # Only some of it
  kubectl owner transfer secrets -l tier=data --from deployment/old --to deployment/new

  # To another Helm release, or to a chart that is split off
  kubectl owner transfer pvc/data secret/db -n shop --to-release shop/db
  helm template db ./db -n shop | kubectl owner transfer -f - --to-release shop/db --yes

  # To another Flux Kustomization
  kubectl owner transfer pvc/data -n shop --to-kustomization flux-system/db`,
	}
	o := &transferOptions{editFlags: newEditFlags(env, cmd)}
	cmd.Flags().StringVar(&o.from, "from", "", "The old owner, as TYPE/NAME")
	cmd.Flags().StringVar(&o.to, "to", "", "The new owner, as TYPE/NAME")
	cmd.Flags().StringVar(&o.toRelease, "to-release", "", "The Helm release to give the objects to, as NAMESPACE/NAME")
	cmd.Flags().StringVarP(&o.rendered, "filename", "f", "", "With --to-release, the objects in this output of helm template, or - for stdin")
	for _, tool := range gitops.Tools {
		cmd.Flags().String(tool.Flag, "", "The "+tool.Name+" "+tool.Kind.Kind+" to move the objects to, as NAMESPACE/NAME")
	}
	cli.CompleteFlag(cmd, "from", env.CompleteTypeAndName)
	cli.CompleteFlag(cmd, "to", env.CompleteTypeAndName)
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, tool := range gitops.Tools {
			if cmd.Flags().Changed(tool.Flag) {
				return o.toApplication(cmd.Context(), tool, args)
			}
		}
		if cmd.Flags().Changed("to-release") || o.rendered != "" {
			return o.toHelmRelease(cmd.Context(), args)
		}
		return o.betweenOwners(cmd.Context(), args)
	}
	return cmd
}

func (o *transferOptions) betweenOwners(ctx context.Context, args []string) error {
	from, badFrom := o.ownerFlag("from", o.from)
	to, badTo := o.ownerFlag("to", o.to)
	scope, badScope := o.scope(args)
	if err := cmp.Or(badFrom, badTo, badScope); err != nil {
		return err
	}
	o.writes.Idle = "Nothing to change: " + from.String() + " owns none of the objects."
	return o.apply(engine.TransferOwner(ctx, o.source.Open(), scope, from, to))
}

func (o *transferOptions) toHelmRelease(ctx context.Context, args []string) error {
	to, err := helm.ParseID(o.toRelease)
	request := engine.ReleaseTransfer{To: to, RenderedName: dump.Name(o.rendered)}
	switch {
	case err != nil:
		return cli.UsageError(o.cmd, "--to-release: %v", err)
	case o.from != "" || o.to != "" || o.selector != "" || o.source.AllNamespaces:
		return cli.UsageError(o.cmd, "--to-release does not go with --from, --to, -l or -A")
	case (o.rendered == "") == (len(args) == 0):
		return cli.UsageError(o.cmd, "name the objects as TYPE/NAME, or give the output of helm template with -f; not both")
	case o.rendered == "":
		request.Scope, err = namedScope(o.cmd, &o.source, args)
	default:
		request.Rendered = new(helm.Manifest)
		if *request.Rendered, err = readManifest(o.source.Env.In, o.rendered); err == nil {
			request.Scope, err = o.scope(nil)
		}
	}
	if err != nil {
		return err
	}
	o.writes.Idle = "Nothing to change: the objects are release " + to.String() + "'s alone already."
	return o.apply(engine.TransferToRelease(ctx, o.source.Open(), request))
}
