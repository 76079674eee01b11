package owner

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/source/input"
)

func newPreview(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "preview (delete | apply | scale | sync) …",
		Short: "Say what a kubectl command or a GitOps commit would destroy",
		Long: `Put "owner preview" after "kubectl" in the command that you were about to run, or give sync what
the next commit renders to. It lists what would be deleted, and all that would go with that. It only
reads, and never runs the command.

It exits 1 if data would be destroyed, if a Namespace or a CRD would take along what the change does
not remove, or if --protect or --max-deletions forbids the change; and 3 if something could not be read.`,
		Example: `  # Before a delete, or an apply that prunes
  kubectl owner preview delete -f old/ -R
  kubectl owner preview apply -k overlays/prod --prune -l team=a

  # Before a merge, as a comment for the pull request
  kubectl owner preview sync application/shop -n argocd -f rendered.yaml -o markdown`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return cli.UsageError(cmd, "say what to preview: delete, apply, scale or sync")
		},
	}
	cmd.AddCommand(newPreviewDelete(env), newPreviewApply(env), newPreviewScale(env), newPreviewSync(env))
	return cmd
}

// previewFlags are those that every kind of preview has.
type previewFlags struct {
	cmd       *cobra.Command
	operation string
	source    cli.Source
	output    *cli.Output
	files     input.Files
	options   engine.PreviewOptions
}

func newPreviewFlags(env *cli.Env, cmd *cobra.Command, filesUsage string) *previewFlags {
	f := &previewFlags{cmd: cmd, operation: cmd.Name(), source: cli.Source{Env: env}, output: cli.NewOutput(env, cmd, markdown), files: input.Files{Stdin: env.In}}
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.files.Filenames, "filename", "f", nil, filesUsage)
	flags.StringVarP(&f.files.Kustomize, "kustomize", "k", "", "A folder to build with Kustomize, in place of -f")
	addGateFlags(cmd, &f.options.Gate)
	flags.StringSliceVar(&f.source.Files, "dump", nil, "Read a snapshot or dump instead of a cluster")
	flags.BoolVar(&f.source.Complete, "complete", false, "Take the dump to hold every object of the kinds in it")
	flags.DurationVar(&f.options.MaxAge, "max-age", 24*time.Hour, "The age past which a snapshot leaves the answer incomplete")
	f.source.AddConcurrencyFlag(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case slices.Contains(f.files.Filenames, "-") && slices.Contains(f.source.Files, "-"):
			return cli.UsageError(cmd, "-f and --dump cannot both read stdin")
		case f.source.Complete && f.source.Live():
			return cli.UsageError(cmd, "--complete describes a dump, so it needs --dump")
		case f.options.MaxAge <= 0:
			return cli.UsageError(cmd, "--max-age needs a length of time, such as 24h")
		default:
			return nil
		}
	}
	return f
}

type previewDocument struct {
	impactDocument
	Operation    string              `json:"operation"`
	Applications []inventory.Ref     `json:"applications,omitempty"`
	Snapshot     *engine.SnapshotAge `json:"snapshot,omitempty"`
}

// finish prints the preview of the subcommand's change, and returns the gate's exit code.
func (f *previewFlags) finish(previewed *engine.Previewed, err error) error {
	if err != nil {
		return err
	}
	elsewhere, err := previewed.FollowElsewhere(f.cmd.Context(), f.source.At)
	if err != nil {
		return err
	}
	for _, warning := range previewed.Warnings {
		f.source.Env.Warn(warning)
	}
	document := previewDocument{newImpactDocument(f.source.Env, previewed.Impacted), f.operation, previewed.Applications, previewed.Snapshot}
	document.setElsewhere(f.source.Env, elsewhere)
	if f.output.Structured() {
		err = f.output.Print(document)
	} else {
		cascade := report.Cascade{Subject: previewed.Subject, AllMeant: previewed.AllMeant}
		if previewed.Snapshot != nil {
			cascade.Age = "The snapshot is " + previewed.Snapshot.String() + "."
		}
		err = document.writeGated(f.output, cascade)
	}
	if err != nil {
		return err
	}
	return cli.Exit(cli.FailOnError.Code(document.Report))
}
