package owner

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/kubectl"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
)

type previewApplyOptions struct {
	*kubectlFlags
	apply     kubectl.Apply
	allowlist []string
}

func newPreviewApply(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply (-f FILE | -k FOLDER)",
		Short: "Say what kubectl apply would destroy",
		Long: `Say what kubectl apply, with the same arguments, would prune, scale down or delete to make again,
and what would go with that.`,
		Example: `  kubectl owner preview apply -k overlays/prod --prune -l team=a
  kubectl owner preview apply -f manifests/ -n shop --prune --applyset shop`,
	}
	o := &previewApplyOptions{kubectlFlags: newKubectlFlags(env, cmd)}
	o.addCascade(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&o.apply.Prune, "prune", false, "Delete what an earlier apply made and the manifests lack; needs -l, --all or --applyset")
	flags.StringArrayVar(&o.allowlist, "prune-allowlist", nil, "Prune this GROUP/VERSION/KIND, in place of the usual kinds")
	flags.StringVar(&o.apply.Set, "applyset", "", "Prune the ApplySet with this parent, as [RESOURCE/]NAME")
	flags.BoolVar(&o.apply.Force, "force", false, "Delete an object that cannot be patched, and make it again")
	flags.BoolVar(&o.apply.ServerSide, "server-side", false, "Apply on the server")
	flags.StringVar(&o.apply.FieldManager, "field-manager", "kubectl", "Who applies, with --server-side")
	acceptUnused(cmd, "force-conflicts=true", "validate=strict", "overwrite=true", "openapi-patch=true")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if problem := o.misuse(args); problem != "" {
			return cli.UsageError(cmd, "%s", problem)
		}
		if err := o.complete(); err != nil {
			return err
		}
		return o.finish(engine.PreviewApply(cmd.Context(), o.source.Open(), o.options, o.apply))
	}
	return cmd
}

// misuse says why kubectl would refuse the flags, or is "".
func (o *previewApplyOptions) misuse(args []string) string {
	a, all, selects := o.apply, o.arguments.All, o.arguments.Selector != ""
	switch {
	case len(args) > 0 || !o.files.Given():
		return "give the manifests with -f or -k, and no other argument"
	case all && selects:
		return "--all cannot be used with -l"
	case a.Force && (a.Prune || a.ServerSide):
		return "--force cannot be used with --prune or --server-side"
	case a.Set != "" && (!a.Prune || all || selects || len(o.allowlist) > 0):
		return "--applyset needs --prune, and cannot be used with -l, --all or --prune-allowlist"
	case a.Prune && a.Set == "" && !all && !selects:
		return "--prune needs -l, --all or --applyset"
	case a.Prune && a.Set == "" && a.ServerSide:
		return "--prune with --server-side needs --applyset"
	default:
		return ""
	}
}

func (o *previewApplyOptions) complete() (err error) {
	a := &o.apply
	var errs [3]error
	a.Cascade = o.cascade
	a.Selector, errs[0] = selection.ParseSelector(o.arguments.Selector)
	a.Allowlist, errs[1] = kubectl.ParseAllowlist(o.allowlist)
	a.Namespace, errs[2] = o.namespace()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if a.Manifests, err = o.manifests(); err == nil && len(a.Manifests) == 0 {
		return errors.New("no manifest matches -l, so kubectl would refuse to apply")
	}
	return err
}
