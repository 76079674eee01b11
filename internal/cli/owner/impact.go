package owner

import (
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

var cascades = map[string]metav1.DeletionPropagation{
	"background": metav1.DeletePropagationBackground,
	"foreground": metav1.DeletePropagationForeground,
	"orphan":     metav1.DeletePropagationOrphan,
}

type impactOptions struct {
	*scopeFlags
	output  *cli.Output
	cascade string
	all     bool
}

func newImpact(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "impact (TYPE/NAME… | TYPE (-l SELECTOR | --all))",
		Short: "Say what a delete would take with it",
		Long: `Say of each object that a delete would reach whether it is deleted, kept by another owner, or stuck
on a finalizer, and what data is at stake. It follows the garbage collector, Kubernetes' other
controllers, Argo CD and Flux. Nothing is changed.

It exits 3 when the answer is a lower bound: something could not be read, or a controller whose
rules it does not know may delete more.`,
		Example: `  # What goes with a Deployment, and what stays if it is orphaned
  kubectl owner impact deployment/web -n shop
  kubectl owner impact deployment/web -n shop --cascade=orphan

  # All that has a label
  kubectl owner impact statefulsets,pvc -n shop -l app=db

  # A whole namespace, or every object of a CRD
  kubectl owner impact namespace/shop
  kubectl owner impact crd/certificates.cert-manager.io

  # From a snapshot, for a script
  kubectl owner impact statefulset/db -n shop -f snapshot.json -o json`,
	}
	o := &impactOptions{scopeFlags: newScopeFlags(env, cmd), output: cli.NewOutput(env, cmd), cascade: "background"}
	cli.AddChoiceFlag(cmd, &o.cascade, "cascade", "As for kubectl delete", "background", "foreground", "orphan")
	o.addSelector()
	cmd.Flags().BoolVar(&o.all, "all", false, "Every object of those types")
	o.source.AddDumpFlags(cmd)
	o.source.AddConcurrencyFlag(cmd)
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = o.run
	return cmd
}

func (o *impactOptions) run(cmd *cobra.Command, args []string) error {
	scope, err := o.scope(args)
	switch selects := o.all || o.selector != ""; {
	case err != nil:
		return err
	case o.all && o.selector != "":
		return cli.UsageError(cmd, "--all cannot be used with -l")
	case len(scope.Targets) == 0 || selects == (scope.Targets[0].Name != ""):
		return cli.UsageError(cmd, "name an object as TYPE/NAME, such as deployment/web, or give a type with -l or --all")
	}
	impacted, err := engine.Impact(cmd.Context(), o.source.Open(), scope, cascades[o.cascade])
	if err != nil {
		return err
	}
	elsewhere, err := impacted.FollowElsewhere(cmd.Context(), o.source.At)
	if err != nil {
		return err
	}
	document := newImpactDocument(o.source.Env, impacted)
	document.Cascade = o.cascade
	document.setElsewhere(o.source.Env, elsewhere)
	if o.output.Structured() {
		err = o.output.Print(document)
	} else {
		err = document.write(o.output.Page(), o.output.Prose(), report.Cascade{Subject: "the delete", NoGate: true, Closing: "Nothing was changed."})
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(impacted.Impact.Objects, func(reached predict.Reached) bool { return reached.Object.UID == "" }) {
		o.pointToPreview(args)
	}
	return cli.Exit(cli.FailOnNever.Code(document.Report))
}

// pointToPreview comes after the answer, which it overrules.
func (o *impactOptions) pointToPreview(args []string) {
	env := o.source.Env
	env.Warn("-f holds manifests that were never applied, so this answer lacks all that controllers make of them, such as Pods, claims and their data. " +
		"To ask the cluster, run this, or give it -f to delete the manifests' objects:")
	words := append([]string{"kubectl", "owner", "preview", "delete"}, args...)
	for _, name := range []string{"namespace", "all-namespaces", "selector", "all", "cascade"} {
		if flag := o.cmd.Flags().Lookup(name); flag.Changed {
			words = append(words, "--"+name+"="+flag.Value.String())
		}
	}
	env.Stderr().Command(2, text.Command(words...))
}
