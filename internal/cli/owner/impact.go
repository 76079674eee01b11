package owner

import (
	"errors"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/impact"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

var cascades = map[string]metav1.DeletionPropagation{
	"background": metav1.DeletePropagationBackground,
	"foreground": metav1.DeletePropagationForeground,
	"orphan":     metav1.DeletePropagationOrphan,
}

type impactOptions struct {
	source  cli.Source
	output  *cli.Output
	cascade string
}

type impactDocument struct {
	*report.Report
	Cascade string `json:"cascade,omitempty"`
	// LowerBound says that there are gaps, so that more may be deleted.
	LowerBound bool `json:"lowerBound"`
	*impact.Result
}

func newImpactDocument(inv *inventory.Inventory, result *impact.Result) impactDocument {
	r := report.New(inv, nil, result.Gaps)
	return impactDocument{Report: r, LowerBound: len(r.Gaps) > 0, Result: result}
}

func newImpact(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "impact TYPE/NAME…",
		Short: "Say what a delete would take with it",
		Long: `Say of each object that a delete would reach whether it is deleted, kept by another owner, or stuck
on a finalizer, and what data is at stake. It follows the garbage collector, Namespaces, CRDs,
volumes, Argo CD Applications and Flux Kustomizations. Nothing is changed.

It exits 3 when the answer is a lower bound: something could not be read, or a controller whose
rules it does not know may delete more.`,
		Example: `  # What goes with a Deployment, and what stays if it is orphaned
  kubectl owner impact deployment/web -n shop
  kubectl owner impact deployment/web -n shop --cascade=orphan

  # A whole namespace, or every object of a CRD
  kubectl owner impact namespace/shop
  kubectl owner impact crd/certificates.cert-manager.io

  # From a snapshot, for a script
  kubectl owner impact statefulset/db -n shop -f snapshot.json -o json`,
	}
	o := &impactOptions{source: cli.Source{Env: env}, output: cli.NewOutput(env, cmd), cascade: "background"}
	cli.AddChoiceFlag(cmd, &o.cascade, "cascade", "As for kubectl delete", "background", "foreground", "orphan")
	o.source.AddDumpFlags(cmd)
	o.source.AddConcurrencyFlag(cmd)
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = o.run
	return cmd
}

func (o *impactOptions) run(cmd *cobra.Command, args []string) error {
	targets, err := namedTargets(cmd, args)
	if err != nil {
		return err
	}
	r, err := readForImpact(cmd.Context(), &o.source, targets)
	if err != nil {
		return err
	}
	result, err := r.predict(cmd.Context(), func() (s graph.Scenario, err error) {
		roots, err := r.roots()
		for _, root := range roots {
			s.Deletes = append(s.Deletes, graph.Delete{Object: root, Policy: cascades[o.cascade]})
		}
		return s, err
	})
	if err != nil {
		return err
	}
	document := newImpactDocument(r.Inventory, result)
	document.Cascade = o.cascade
	if o.output.Structured() {
		err = o.output.Print(document)
	} else {
		err = document.write(o.output.Page(), o.output.Prose(), "The delete", " Nothing was changed.")
	}
	if err != nil {
		return err
	}
	return cli.Exit(cli.FailOnNever.Code(document.Report))
}

// write ends with a sentence of which the subject is given, and then the closing.
func (d impactDocument) write(page, prose *report.Page, subject, closing string) error {
	page.Impact(d.Result)
	if prose.Out == page.Out {
		prose.Blank()
	}
	prose.Gaps(d.Report.Gaps)
	summary := subject + " reaches " + report.ImpactTally(d.Result) + "."
	if d.LowerBound {
		summary += " That is a lower bound."
	}
	prose.Say(summary + closing)
	return errors.Join(page.Err(), prose.Err())
}
