// Package owner is the command line of `kubectl owner`, a file for each
// subcommand. It joins readers, rules, reports and the change engine, and decides nothing itself.
package owner

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
)

// New builds the plugin's command.
func New(env *cli.Env) *cobra.Command {
	root := &cobra.Command{
		Use:   "owner",
		Short: "Audit and repair ownership, and see what a delete takes with it",
		Long: `Find out who owns an object, and what happens to it when its owner goes.

Exit codes: 0 nothing to do, or all done; 1 findings or pending changes; 2 bad usage or a failed
run; 3 something could not be read, so the answer may be incomplete.`,
		Example: `  # Find broken ownership in the whole cluster
  kubectl owner audit -A

  # See what a delete would take with it
  kubectl owner impact deployment/web -n shop`,
	}
	root.AddCommand(newAudit(env))
	root.AddCommand(newSnapshot(env))
	root.AddCommand(newFix(env), newSet(env), newRemove(env), newTransfer(env), newUndo(env), newHistory(env))
	root.AddCommand(newTree(env), newImpact(env), newWhy(env), newUnstick(env))
	root.AddCommand(newPreview(env), newHelmCheck(env))
	root.AddCommand(newProtect(env))
	root.AddCommand(newRules(env))
	addRulesFlag(root, env)
	return root
}
