package owner

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

type treeOptions struct {
	source        cli.Source
	output        *cli.Output
	failOn        cli.FailOn
	up, all, uses bool
}

type treeDocument struct {
	*report.Report
	*tree.Tree
}

func newTree(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree TYPE/NAME",
		Short: "Draw an object's dependents, or its owners",
		Long: `Draw what an object owns, with each object's readiness and age. A GitOps application leads to what
it deploys, a Namespace to its contents, and a CRD to its objects. With --up, draw what owns the
object, up to the application and the repository that it comes from.

Marks show controllers, shared dependents, cycles, terminating objects with their finalizers, and
what an audit of owner references finds.`,
		Example: `  # What a Deployment owns, and where a Pod comes from
  kubectl owner tree deployment/web -n shop
  kubectl owner tree pod/web-5d9c7b-x2k4q -n shop --up

  # All that is in a Namespace, with the Secrets, ConfigMaps and claims that each workload uses
  kubectl owner tree namespace/shop --uses

  # As a picture
  kubectl owner tree deployment/web -n shop -o dot | dot -Tsvg > web.svg`,
	}
	o := &treeOptions{source: cli.Source{Env: env}, output: cli.NewOutput(env, cmd, "dot", "mermaid")}
	cmd.Flags().BoolVar(&o.up, "up", false, "Draw owners instead of dependents")
	cmd.Flags().BoolVar(&o.uses, "uses", false, "Also draw what each object uses, such as the Secrets, ConfigMaps, claims and service account of a workload")
	cmd.Flags().BoolVar(&o.all, "all", false, "Unfold large sets of siblings")
	o.source.AddDumpFlags(cmd)
	o.source.AddConcurrencyFlag(cmd)
	o.failOn.AddFlag(cmd)
	cmd.ValidArgsFunction = env.CompleteObject
	cmd.RunE = o.run
	return cmd
}

func (o *treeOptions) run(cmd *cobra.Command, args []string) error {
	scope, err := oneNamed(cmd, &o.source, args)
	if err != nil {
		return err
	}
	options := tree.Options{Direction: tree.Down, Uses: o.uses}
	if o.up {
		options.Direction = tree.Up
	}
	answer, t, err := engine.Tree(cmd.Context(), o.source.Open(), scope, options)
	if err != nil {
		return err
	}
	document := treeDocument{newReport(o.source.Env, answer), t}
	if err := o.print(document); err != nil {
		return err
	}
	return cli.Exit(o.failOn.Code(document.Report))
}

func (o *treeOptions) print(d treeDocument) error {
	if o.output.Structured() {
		return o.output.Print(d)
	}
	page, prose := o.output.Page(), o.output.Prose()
	switch o.output.String() {
	case "dot":
		page.Dot(d.Tree)
	case "mermaid":
		page.Mermaid(d.Tree)
	default:
		for _, manager := range d.ManagersNotDrawn() {
			page.Line(report.Cell{Text: "Managed by " + manager.String(), Tone: report.Strong})
		}
		page.Wide = page.Wide || o.all
		page.Tree(d.Tree)
		o.explain(prose, d)
	}
	prose.Gaps(d.Report.Gaps)
	return errors.Join(page.Err(), prose.Err())
}

func (o *treeOptions) explain(prose *report.Page, d treeDocument) {
	if len(d.Findings) > 0 {
		prose.Blank()
		prose.Findings(d.Findings)
	}
	if len(d.Nodes) == 1 && d.Nodes[0].Cluster == "" {
		prose.Say("It has no " + string(d.Direction) + " among the " + text.Count(d.Summary.Objects, "object") + " read.")
	}
}
