package cli

import (
	"slices"

	"github.com/spf13/cobra"
	cmdutil "k8s.io/kubectl/pkg/cmd/util"
	"k8s.io/kubectl/pkg/util/completion"

	_ "github.com/kubectl-owner/kubectl-owner/internal/cli/notranslations" // for a quicker start
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// completionTimeout bounds each request unless --request-timeout does, so that a dead cluster does not hang the shell.
const completionTimeout = "5s"

// CompleteObjects completes TYPE, TYPE NAME… and TYPE/NAME…, as kubectl get does.
func (e *Env) CompleteObjects(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return e.fromCluster(completion.ResourceTypeAndNameCompletionFunc(e.factory()))(cmd, args, typed)
}

// CompleteObject is CompleteObjects for a command that takes one object.
func (e *Env) CompleteObject(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return e.fromCluster(completion.SpecifiedResourceTypeAndNameNoRepeatCompletionFunc(e.factory(), nil))(cmd, args, typed)
}

// CompleteTypeAndName completes a flag whose value is TYPE/NAME.
func (e *Env) CompleteTypeAndName(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	// After one argument of that form, kubectl offers no other form.
	return e.CompleteObjects(cmd, []string{"TYPE/NAME"}, typed)
}

// CompleteContexts completes a flag whose value is a context of the kubeconfig.
func (e *Env) CompleteContexts(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return e.fromKubeconfig(completion.ListContextsInConfig)(cmd, args, typed)
}

// completeKubectlFlags completes the flags that kubectl itself does.
func completeKubectlFlags(root *cobra.Command, env *Env) {
	CompleteFlag(root, "context", env.CompleteContexts)
	CompleteFlag(root, "cluster", env.fromKubeconfig(completion.ListClustersInConfig))
	CompleteFlag(root, "user", env.fromKubeconfig(completion.ListUsersInConfig))
	CompleteFlag(root, "namespace", env.fromCluster(func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completion.CompGetResource(env.factory(), "namespace", typed), cobra.ShellCompDirectiveNoFileComp
	}))
}

func (e *Env) factory() cmdutil.Factory { return cmdutil.NewFactory(e.Config) }

func (e *Env) fromKubeconfig(list func(typed string) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		completion.SetFactoryForCompletion(e.factory())
		return plainWords(list(typed)), cobra.ShellCompDirectiveNoFileComp
	}
}

// fromCluster asks no cluster if the command reads files, or if none is configured: kubectl would then try localhost:8080.
func (e *Env) fromCluster(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if !cmd.Flags().Changed("request-timeout") {
			*e.Config.Timeout = completionTimeout
		}
		if _, err := e.RESTConfig(); err != nil || cmd.Flags().Changed("filename") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		words, directive := complete(cmd, args, typed)
		return plainWords(words), directive
	}
}

// plainWords drops what a shell or a terminal would act on. A Role, for one, may have any name.
func plainWords(words []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return text.Command(word) != word })
}
