// Package cli is what the four plugins share: kubectl's flags, output formats,
// progress, questions and exit codes. Each plugin is a subpackage, with a file
// for each subcommand. Nothing imports cli but those and the mains.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // kubeconfigs may name an auth provider
	"k8s.io/klog/v2"

	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

// version is set by the linker.
var version string

// Plugin builds a plugin's root command. Its Use is the plugin as typed after
// "kubectl", with any arguments.
type Plugin func(*Env) *cobra.Command

// Main runs a plugin as the process, and exits.
func Main(plugin Plugin) {
	// client-go logs what the commands already report as gaps, so it is silent unless -v is given.
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first Ctrl-C stops cleanly; a second one kills.
	context.AfterFunc(ctx, stop)
	streams := genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}
	args := os.Args[1:]
	if strings.HasPrefix(filepath.Base(os.Args[0]), completerPrefix) {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	os.Exit(int(Run(ctx, plugin, streams, args)))
}

// Run runs a plugin on those streams, and is the one place where an error becomes an exit code.
func Run(ctx context.Context, plugin Plugin, streams genericiooptions.IOStreams, args []string) ExitCode {
	root := Root(plugin, streams)
	root.SetArgs(append([]string{}, args...))
	err := root.ExecuteContext(ctx)
	if err == nil {
		return ExitClean
	}
	if code, ok := errors.AsType[ExitCode](err); ok {
		return code
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	printError(pageOn(streams.ErrOut), err)
	return ExitFailed
}

// printError wraps sentences to the terminal, and leaves an indented command whole.
func printError(page *report.Page, err error) {
	for line := range strings.SplitSeq("error: "+strings.TrimSpace(err.Error()), "\n") {
		if strings.HasPrefix(line, " ") {
			page.Line(report.Cell{Text: line})
		} else {
			page.Say(line)
		}
	}
}

// Root builds a plugin's command tree, with all that the plugins share.
func Root(plugin Plugin, streams genericiooptions.IOStreams) *cobra.Command {
	env := newEnv(streams)
	root := plugin(env)
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl " + root.Name()}
	root.Version = Version()
	// Cobra's own flag would take -v, which means verbosity to kubectl's users.
	root.Flags().Bool("version", false, "Print the version, and exit")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return UsageError(cmd, "%v", err) })
	root.SetHelpFunc(showHelp)
	env.Config.AddFlags(root.PersistentFlags())
	addVerbosityFlag(root.PersistentFlags())
	completeKubectlFlags(root, env)
	addCompletionInstaller(root, env)
	return root
}

// Version is the release that this binary was built from.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// UsageError is a mistake in the command line, with the way to its help.
func UsageError(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s\nSee '%s --help'", fmt.Sprintf(format, args...), cmd.CommandPath())
}
