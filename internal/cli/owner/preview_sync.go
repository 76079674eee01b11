package owner

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/source/input"
)

type previewSyncOptions struct {
	*previewFlags
	each, allowEmpty bool
}

func newPreviewSync(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync (TYPE/NAME (-f FILE | -k FOLDER) | -f FOLDER --each)",
		Short: "Say what Argo CD or Flux would destroy, given what a commit renders to",
		Long: `Say what an Argo CD Application, a Flux Kustomization or a HelmRelease would prune or replace if it
had those manifests, and what would go with that. Give all that it renders to, not only what changed.

With --each, every file or folder in the folder is the render of the application that it is named
after: NAME, NAMESPACE_NAME or KIND_NAMESPACE_NAME. That also shows what moves between them.`,
		Example: `  # One application
  kustomize build apps/shop | kubectl owner preview sync application/shop -n argocd -f -
  kubectl owner preview sync kustomization/shop -n flux-system -k apps/shop

  # Many, in a pipeline that has a snapshot and no access to the cluster
  kubectl owner preview sync -f rendered/ --each --dump snapshot.json -o markdown`,
	}
	o := &previewSyncOptions{previewFlags: newPreviewFlags(env, cmd, "What the commit renders to: a file, a folder, or - for stdin")}
	cmd.Flags().BoolVar(&o.each, "each", false, "The folder has a file or folder for each application, named after it")
	cmd.Flags().BoolVar(&o.allowEmpty, "allow-empty", false, "A render with no objects is meant, and did not fail")
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := o.request(cmd, args)
		if err != nil {
			return err
		}
		return o.finish(engine.PreviewSync(cmd.Context(), o.source.Open(), request))
	}
	return cmd
}

func (o *previewSyncOptions) request(cmd *cobra.Command, args []string) (request engine.SyncRequest, err error) {
	request.PreviewOptions = o.options
	switch {
	case !o.files.Given():
		return request, cli.UsageError(cmd, "give what the commit renders to, with -f or -k")
	case o.each && (len(args) > 0 || o.files.Kustomize != ""):
		return request, cli.UsageError(cmd, "--each takes the applications' names from the folder in -f; give no name, and no -k")
	case o.each:
		request.Namespace = *o.source.Env.Config.Namespace
		request.Renders, err = o.files.EachRender(o.allowEmpty)
		return request, err
	case len(args) == 0:
		return request, cli.UsageError(cmd, "name the application, such as application/shop or kustomization/shop, or pass --each")
	}
	scope, err := oneNamed(cmd, &o.source, args)
	if err != nil {
		return request, err
	}
	render, err := o.files.Render(o.allowEmpty)
	request.Namespace, request.Application, request.Renders = scope.Namespace, &scope.Targets[0], []input.Render{render}
	return request, err
}
