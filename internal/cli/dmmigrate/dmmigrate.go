// Package dmmigrate is the command line of `kubectl dm-migrate`: its flags, questions and
// printing. Package migrate reads and decides.
package dmmigrate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/datamover"
)

type options struct {
	env    *cli.Env
	output *cli.Output
	writes *cli.Writes
	failOn cli.FailOn

	file         string
	configMap    string
	renames      []string
	check        bool
	deleteSource bool
	decisions    datamover.Options
}

// New builds the plugin's command.
func New(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dm-migrate",
		Short: "Convert the NNF data mover's ConfigMap into profiles that behave the same",
		Long: `Convert the NNF data mover's ConfigMap into NnfDataMovementProfile objects that behave the same.
It shows the plan and asks first. With any error among the findings, nothing is written.`,
		Example: `  # Convert, then verify
  kubectl dm-migrate
  kubectl dm-migrate --check

  # The upgrade has already removed the ConfigMap
  kubectl dm-migrate -f nnf-dm-config.yaml

  # Print the profiles for a GitOps repository, with no cluster
  kubectl dm-migrate -f nnf-dm-config.yaml --dry-run=client -o yaml`,
		Args: cobra.NoArgs,
	}
	o := &options{env: env, output: cli.NewOutput(env, cmd)}
	o.writes = cli.NewWrites(env, cmd, o.output)
	o.writes.Rehearse = true
	o.failOn.AddFlag(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&o.file, "filename", "f", "", "Read the ConfigMap's manifest or the bare config file, or - for stdin")
	flags.StringVar(&o.configMap, "configmap", "", "The ConfigMap, as NS/NAME (default "+datamover.ConfigMapNamespace+"/"+datamover.ConfigMapName+")")
	flags.StringVar(&o.decisions.Namespace, "to-namespace", datamover.ProfileNamespace, "Where the profiles go")
	flags.StringVar(&o.decisions.Version, "api-version", "", "The profiles' version (default the cluster's preferred one, or "+datamover.NewestVersion+")")
	flags.StringArrayVar(&o.renames, "rename", nil, "Give a profile another name, as OLD=NEW; may be repeated")
	flags.StringVar(&o.decisions.Default, "default", "", "Make this profile the only default")
	flags.BoolVar(&o.decisions.Overwrite, "overwrite", false, "Change existing profiles that differ")
	flags.BoolVar(&o.check, "check", false, "Verify the profiles and their users, and change nothing")
	flags.BoolVar(&o.deleteSource, "delete-source", false, "Delete the ConfigMap, once the profiles read back equal")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := o.complete(cmd); err != nil {
			return cli.UsageError(cmd, "%v", err)
		}
		return o.run(cmd.Context())
	}
	return cmd
}

func (o *options) complete(cmd *cobra.Command) error {
	namespace, name, _ := strings.Cut(o.configMap, "/")
	switch {
	case o.deleteSource && o.check:
		return errors.New("--check changes nothing, so it cannot go with --delete-source")
	case o.deleteSource && o.file != "":
		return errors.New("--delete-source deletes the ConfigMap that was converted, so it cannot go with -f")
	case cmd.Flags().Changed("namespace"):
		return errors.New("-n could mean either side: give --configmap NS/NAME or --to-namespace")
	case o.configMap != "" && (namespace == "" || name == "" || strings.Contains(name, "/")):
		return fmt.Errorf("--configmap %q is not NS/NAME", o.configMap)
	case len(validation.IsDNS1123Label(o.decisions.Namespace)) > 0:
		return fmt.Errorf("--to-namespace %q cannot be a namespace's name", o.decisions.Namespace)
	}
	o.decisions.Version = strings.TrimPrefix(o.decisions.Version, datamover.ProfileKind.Group+"/")
	if v := o.decisions.Version; v != "" && (!strings.HasPrefix(v, "v") || len(validation.IsDNS1035Label(v)) > 0) {
		return fmt.Errorf("--api-version %q is not a version such as %s", v, datamover.NewestVersion)
	}
	o.decisions.Command = commandSoFar(cmd)
	return o.parseRenames()
}

func (o *options) parseRenames() error {
	o.decisions.Renames = map[string]string{}
	for _, rename := range o.renames {
		// An old name is free text, and may hold = itself.
		at := strings.LastIndex(rename, "=")
		if at < 0 || at == len(rename)-1 {
			return fmt.Errorf("--rename %q is not OLD=NEW", rename)
		}
		o.decisions.Renames[rename[:at]] = rename[at+1:]
	}
	return nil
}

// commandSoFar repeats the user's decisions, so that a remedy adds to them.
func commandSoFar(cmd *cobra.Command) []string {
	words := strings.Fields(cmd.CommandPath())
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch flag.Name {
		case "filename", "configmap", "to-namespace", "api-version", "default":
			words = append(words, "--"+flag.Name, flag.Value.String())
		case "rename":
			renames, _ := cmd.Flags().GetStringArray("rename")
			for _, rename := range renames {
				words = append(words, "--rename", rename)
			}
		}
	})
	return words
}
