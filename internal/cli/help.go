package cli

import (
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/kubectl/pkg/util/templates"
)

const widestHelp = 120 // as in kubectl

// showHelp prints a command's help with kubectl's templates. They name a command by its parents, and
// look among those for "options", so the plugin is first put under a stand-in for kubectl.
func showHelp(cmd *cobra.Command, args []string) {
	plugin, kubectl := cmd.Root(), &cobra.Command{Use: "kubectl"}
	plugin.Annotations = nil // its display name has "kubectl" too
	kubectl.AddCommand(plugin, &cobra.Command{Use: "options"})
	templates.ActsAsRootCommand(kubectl, nil)

	// The templates would wrap examples too, and half of a pasted command can lack its --dry-run.
	// So the description is wrapped here, and they are not shown that the output is a terminal.
	out := cmd.OutOrStdout()
	if width := terminalWidth(out); width > 0 {
		cmd.Long = wordwrap.WrapString(unwrap(cmd.Long), uint(min(width, widestHelp)))
	}
	cmd.SetOut(struct{ io.Writer }{out})

	cmd.DisableFlagsInUseLine = true
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { _, flag.Usage = pflag.UnquoteUsage(flag) })
	kubectl.HelpFunc()(cmd, args)
}

// unwrap joins each paragraph's lines. One with indented lines stays.
func unwrap(description string) string {
	paragraphs := strings.Split(description, "\n\n")
	for i, paragraph := range paragraphs {
		if !strings.Contains(paragraph, "\n ") {
			paragraphs[i] = strings.ReplaceAll(paragraph, "\n", " ")
		}
	}
	return strings.Join(paragraphs, "\n\n")
}
