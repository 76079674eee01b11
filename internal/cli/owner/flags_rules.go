package owner

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
)

// addRulesFlag gives every subcommand --rules, and loads the user's rules before it runs.
func addRulesFlag(root *cobra.Command, env *cli.Env) {
	paths := root.PersistentFlags().StringArray("rules", nil, "A file or folder of your own rules about operators, beside those in ~/.config/kubectl-owner/rules")
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) (err error) {
		switch cmd.Name() {
		case "help", "schema", cobra.ShellCompRequestCmd:
		case "test":
			env.Rules, err = engine.LoadRules(usualRules(), append(args, *paths...))
		default:
			env.Rules, err = engine.LoadRules(usualRules(), *paths)
		}
		return err
	}
}

// usualRules is the same on every system, as kubectl's own folder is. It is "" for a user with no home.
func usualRules() string {
	config := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(config) {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		config = filepath.Join(home, ".config")
	}
	return filepath.Join(config, "kubectl-owner", "rules")
}
