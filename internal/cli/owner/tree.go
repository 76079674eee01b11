package owner

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

type treeOptions struct {
	inspector
	output  *cli.Output
	failOn  cli.FailOn
	up, all bool
}

type treeDocument struct {
	*report.Report
	*tree.Tree
}

func newTree(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree TYPE/NAME",
		Short: "Draw an object's dependents, or its owners",
		Long: `Draw what an object owns, or with --up what owns it, under the Helm release or GitOps application
that manages it. Marks show controllers, shared dependents, cycles, terminating objects with their
finalizers, and what an audit of owner references finds.`,
		Example: `  # What a Deployment owns, and what owns a Pod
  kubectl owner tree deployment/web -n shop
  kubectl owner tree pod/web-5d9c7b-x2k4q -n shop --up

  # As a picture
  kubectl owner tree deployment/web -n shop -o dot | dot -Tsvg > web.svg`,
	}
	o := &treeOptions{output: cli.NewOutput(env, cmd, "dot", "mermaid")}
	o.source, o.settle, o.checks.StuckAfter = cli.Source{Env: env}, defaultSettle, defaultStuckAfter
	// Helm's checks would read release records, in other namespaces too.
	for _, check := range helm.Checks {
		o.checks.Skip = append(o.checks.Skip, check.Name)
	}
	cmd.Flags().BoolVar(&o.up, "up", false, "Draw owners instead of dependents")
	cmd.Flags().BoolVar(&o.all, "all", false, "Unfold large sets of siblings")
	o.source.AddDumpFlags(cmd)
	o.source.AddConcurrencyFlag(cmd)
	o.failOn.AddFlag(cmd)
	cmd.ValidArgsFunction = env.CompleteObject
	cmd.RunE = o.run
	return cmd
}

func (o *treeOptions) run(cmd *cobra.Command, args []string) error {
	targets, err := oneTarget(cmd, args)
	if err != nil {
		return err
	}
	r, err := readNear(cmd.Context(), &o.source, targets, nil, o.checks.Needs())
	if err != nil {
		return err
	}
	document, err := o.draw(cmd.Context(), r)
	if err != nil {
		return err
	}
	if err := o.print(document); err != nil {
		return err
	}
	return cli.Exit(o.failOn.Code(document.Report))
}

func (o *treeOptions) build(r *reach) (*tree.Tree, error) {
	roots, err := r.roots()
	if err != nil {
		return nil, err
	}
	g := graph.New(r.Inventory)
	if o.up {
		return tree.Build(g, roots[0], tree.Up), nil
	}
	t := tree.Build(g, roots[0], tree.Down)
	if g.Inventory().Catalog.Discovered && !g.Read(t.Root.Namespace) {
		t.Gaps = append(t.Gaps, inventory.Gap{Resource: "*", Reason: inventory.NotCollected, Message: "dependents in other namespaces were not read"})
	}
	return t, nil
}

func (o *treeOptions) draw(ctx context.Context, r *reach) (treeDocument, error) {
	roots, err := r.roots()
	if err == nil && roots[0].Namespace == "" && !o.up {
		_, err = r.widen(ctx, "")
	}
	if err == nil {
		err = r.collect(ctx, o.checks.Needs())
	}
	if err != nil {
		return treeDocument{}, err
	}
	t, err := o.build(r)
	if err != nil {
		return treeDocument{}, err
	}
	keys := t.Keys()
	o.checks.Selects = func(key inventory.Key, _ inventory.Pairs) bool { return keys[key] }
	found := &inspection{Reading: r.Reading, namespace: r.namespace, result: audit.Run(r.Inventory, o.checks)}
	if r.Client != nil && len(found.result.Findings) > 0 {
		if err := o.confirm(ctx, found, o.checks, o.checks.Needs()); err != nil {
			return treeDocument{}, err
		}
		if t, err = o.build(r); err != nil {
			return treeDocument{}, err
		}
	}
	document := treeDocument{report.New(r.Inventory, found.result.Findings, t.Gaps), t}
	t.Mark(document.Findings)
	o.source.Env.AimRemedies(document.Findings)
	return document, nil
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
		for _, manager := range d.ManagedBy {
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
	if len(d.Edges) == 0 {
		prose.Say("It has no " + string(d.Direction) + " among the " + text.Count(d.Summary.Objects, "object") + " read.")
	}
}
