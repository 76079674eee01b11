package owner

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/kubectl"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
	"github.com/kubectl-owner/kubectl-owner/internal/source/input"
)

// kubectlFlags are those that kubectl's delete, apply and scale have in common.
type kubectlFlags struct {
	*previewFlags
	arguments input.Arguments
	cascade   metav1.DeletionPropagation
}

func newKubectlFlags(env *cli.Env, cmd *cobra.Command) *kubectlFlags {
	f := &kubectlFlags{previewFlags: newPreviewFlags(env, cmd, "Manifests: a file, a folder, a URL, or - for stdin"), cascade: metav1.DeletePropagationBackground}
	cmd.Flags().BoolVarP(&f.files.Recursive, "recursive", "R", false, "Read the folders within a folder too")
	cmd.Flags().StringVarP(&f.arguments.Selector, "selector", "l", "", "Only objects with these labels, such as app=web")
	cmd.Flags().BoolVar(&f.arguments.All, "all", false, "Every object, whatever its labels")
	acceptUnused(cmd, "dry-run=unchanged", "timeout")
	return f
}

// acceptUnused adds flags of kubectl's that do not change what is deleted, so that a command can be pasted whole. NAME=VALUE may stand alone.
func acceptUnused(cmd *cobra.Command, flags ...string) {
	for _, spec := range flags {
		name, alone, _ := strings.Cut(spec, "=")
		cmd.Flags().String(name, "", "")
		flag := cmd.Flags().Lookup(name)
		flag.NoOptDefVal, flag.Hidden = alone, true
	}
}

func (f *kubectlFlags) addCascade(cmd *cobra.Command) {
	cmd.Flags().Func("cascade", "The `policy` for dependents: background, foreground or orphan", func(word string) error {
		if cascading, err := strconv.ParseBool(word); err == nil { // kubectl still takes these
			word = map[bool]string{true: "background", false: "orphan"}[cascading]
		}
		if f.cascade = cascades[word]; f.cascade == "" {
			return errors.New("use one of background, foreground, orphan")
		}
		return nil
	})
	cmd.Flags().Lookup("cascade").NoOptDefVal = "background"
	acceptUnused(cmd, "grace-period", "wait=true")
}

func (f *kubectlFlags) namespace() (namespace kubectl.Namespace, err error) {
	namespace.Enforced = *f.source.Env.Config.Namespace != ""
	namespace.Name, err = f.source.Namespace()
	return namespace, err
}

// manifests are those that -l matches. Files with none at all are an error, as a failed render leaves them.
func (f *kubectlFlags) manifests() ([]controller.Manifest, error) {
	selector, err := selection.ParseSelector(f.arguments.Selector)
	if err != nil {
		return nil, err
	}
	documents, err := f.files.Read()
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, errors.New("there are no objects in " + f.files.String() + "; did a render fail, or does a folder need -R?")
	}
	return slices.DeleteFunc(engine.ManifestsOf(documents), func(m controller.Manifest) bool { return !selector.Matches(m.Object.Labels) }), nil
}

// objects are those that delete or scale is given.
func (f *kubectlFlags) objects(cmd *cobra.Command, args []string) (objects engine.Objects, err error) {
	objects.Arguments, objects.Args = f.arguments, args
	selects := f.arguments.All || f.arguments.Selector != "" || f.arguments.FieldSelector != ""
	targets, err := selection.ParseTargets(args)
	switch {
	case err != nil:
		return objects, err
	case f.files.Given() == (len(args) > 0):
		return objects, cli.UsageError(cmd, "give the objects either as arguments, such as statefulset/db, or with -f or -k")
	case f.arguments.All && cmp.Or(f.arguments.Selector, f.arguments.FieldSelector) != "":
		return objects, cli.UsageError(cmd, "--all cannot be used with a selector")
	case len(targets) > 0 && selects == (targets[0].Name != ""):
		return objects, cli.UsageError(cmd, "give either names, or a type with -l or --all")
	case len(targets) > 0 && !selects && f.arguments.AllNamespaces:
		return objects, cli.UsageError(cmd, "a name is in one namespace, so it cannot be used with -A")
	case f.arguments.FieldSelector != "" && !f.source.Live():
		return objects, cli.UsageError(cmd, "--field-selector needs a cluster, since a snapshot holds only metadata")
	}
	if objects.Namespace, err = f.namespace(); err != nil {
		return objects, err
	}
	if f.files.Given() {
		objects.Manifests, err = f.manifests()
	} else if f.source.Live() {
		objects.Config, err = f.source.Env.RESTConfig()
	}
	return objects, err
}

func newPreviewDelete(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete (-f FILE | -k FOLDER | TYPE/NAME… | TYPE (-l SELECTOR | --all))",
		Short: "Say what kubectl delete would destroy",
		Long:  "Say what kubectl delete, with the same arguments, would delete, and what would go with that.",
		Example: `  kubectl owner preview delete -f old/ -R
  kubectl owner preview delete statefulsets,pvc -n shop -l app=db --allow pvc/cache`,
		ValidArgsFunction: env.CompleteObjects,
	}
	f := newKubectlFlags(env, cmd)
	f.addCascade(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&f.arguments.AllNamespaces, "all-namespaces", "A", false, "Select in every namespace")
	flags.StringVar(&f.arguments.FieldSelector, "field-selector", "", "Only objects with these fields, such as status.phase=Failed")
	flags.BoolVar(&f.arguments.IgnoreNotFound, "ignore-not-found", false, "Pass over an object that does not exist")
	acceptUnused(cmd, "force=true", "now=true")
	flags.BoolP("interactive", "i", false, "")
	flags.Lookup("interactive").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		objects, err := f.objects(cmd, args)
		if err != nil {
			return err
		}
		return f.finish(engine.PreviewDelete(cmd.Context(), f.source.Open(), f.options, objects, f.cascade))
	}
	return cmd
}

func newPreviewScale(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "scale (-f FILE | -k FOLDER | TYPE/NAME… | TYPE (-l SELECTOR | --all)) --replicas=COUNT",
		Short:             "Say what kubectl scale would destroy",
		Long:              "Say which Pods kubectl scale, with the same arguments, would delete, and which claims would go with them.",
		Example:           "  kubectl owner preview scale statefulset/db -n shop --replicas=1",
		ValidArgsFunction: env.CompleteObjects,
	}
	f := newKubectlFlags(env, cmd)
	replicas := cmd.Flags().Int32("replicas", 0, "The new number of replicas")
	current := cmd.Flags().Int32("current-replicas", -1, "The number that there must be now, or -1 for any")
	acceptUnused(cmd, "resource-version")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("replicas") || *replicas < 0 {
			return cli.UsageError(cmd, "give --replicas, as 0 or more")
		}
		objects, err := f.objects(cmd, args)
		if err != nil {
			return err
		}
		if *current < 0 {
			current = nil
		}
		return f.finish(engine.PreviewScale(cmd.Context(), f.source.Open(), f.options, objects, *replicas, current))
	}
	return cmd
}
