package owner

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

type whyOptions struct {
	source cli.Source
	output *cli.Output
	failOn cli.FailOn
	all    bool
}

type whyDocument struct {
	*report.Report
	Object      inventory.Ref `json:"object"`
	Terminating bool          `json:"terminating"`
	// Due is when its grace period ends.
	Due     *time.Time     `json:"deletionTimestamp,omitempty"`
	Forever bool           `json:"forever"`
	Causes  []report.Cause `json:"causes"`
	// Webhooks must answer before a finalizer can be removed, and are not known to be dead.
	Webhooks []string `json:"webhooks"`

	waits *tree.Tree
	// probe is a request that passes through those webhooks and changes nothing.
	probe string
}

func newWhy(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why TYPE/NAME",
		Short: "Explain why an object or a namespace is still terminating",
		Long: `Follow a deletion that does not finish down to what holds it: a finalizer, a blocking dependent, a
cycle, a dead APIService or a dead webhook. The remedies come in order, the safest first. Nothing is
changed.`,
		Example: `  # A namespace that will not go
  kubectl owner why namespace/shop

  # One object, in a must-gather
  kubectl owner why backup/nightly -n shop -f must-gather/`,
	}
	o := &whyOptions{source: cli.Source{Env: env}, output: cli.NewOutput(env, cmd)}
	cmd.Flags().BoolVar(&o.all, "all", false, "Unfold large sets of alike objects and causes")
	o.source.AddDumpFlags(cmd)
	o.source.AddConcurrencyFlag(cmd)
	o.failOn.AddFlag(cmd)
	cmd.ValidArgsFunction = env.CompleteObject
	cmd.RunE = o.run
	return cmd
}

func (o *whyOptions) run(cmd *cobra.Command, args []string) error {
	targets, err := oneTarget(cmd, args)
	if err != nil {
		return err
	}
	r, err := readNear(cmd.Context(), &o.source, targets, nil, graph.Needs)
	if err != nil {
		return err
	}
	root, err := readWhatHolds(cmd.Context(), r)
	if err != nil {
		return err
	}
	document := o.explain(r.Inventory, root)
	if o.output.Structured() {
		err = o.output.Print(document)
	} else {
		err = o.print(document, r.Inventory)
	}
	if err != nil {
		return err
	}
	return cli.Exit(o.failOn.Code(document.Report))
}

// readWhatHolds reads all that the target can be waiting for, and returns the target.
func readWhatHolds(ctx context.Context, r *reach) (*inventory.Object, error) {
	roots, err := r.roots()
	if err != nil {
		return nil, err
	}
	if root := roots[0]; !root.Terminating() {
		return root, nil
	} else if root.Namespace == "" && (root.GroupKind() != graph.Namespace || len(root.Finalizers) > 0 || root.Name != r.namespace) {
		if _, err := r.widen(ctx, ""); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(r.collect(ctx, graph.Needs), lookUpServices(ctx, r.Reading)); err != nil {
		return nil, err
	}
	if roots, err = r.roots(); err != nil {
		return nil, err
	}
	return roots[0], nil
}

func (o *whyOptions) explain(inv *inventory.Inventory, root *inventory.Object) whyDocument {
	d := whyDocument{Object: root.Ref(), Terminating: root.Terminating(), Due: root.Deleted, Causes: []report.Cause{}, Webhooks: []string{}}
	if !d.Terminating {
		d.Report = report.New(inv, nil, nil)
		d.Gaps = []inventory.Gap{} // the object alone gives this answer
		return d
	}
	// The same check and the same prediction as an audit's, so that the two cannot differ.
	result := audit.Run(inv, audit.Options{
		Checks:  []string{audit.DeletionBlocked},
		Selects: func(key inventory.Key, _ inventory.Pairs) bool { return key == root.Key() },
	})
	d.Report = report.New(inv, result.Findings, append(result.Gaps, result.Prediction.GapsOf(root)...))
	o.source.Env.AimRemedies(d.Findings)
	blockage := result.Prediction.Blockage(root)
	d.Forever, d.waits = blockage.Forever, tree.Waits(result.Prediction, root)
	for _, cause := range blockage.Causes {
		d.Causes = append(d.Causes, report.NewCause(cause, o.source.Env.Aim))
	}
	held := root
	if len(blockage.Causes) > 0 {
		held = blockage.Causes[0].Object
	}
	if d.Webhooks = append(d.Webhooks, result.Graph.Webhooks(held)...); len(d.Webhooks) > 0 {
		words := append(append([]string{"kubectl", "patch"}, held.Ref().Args()...), "--type=merge", "-p", "{}", "--dry-run=server")
		d.probe = o.source.Env.Aim(text.Command(words...))
	}
	return d
}

func (o *whyOptions) print(d whyDocument, inv *inventory.Inventory) error {
	page, prose := o.output.Page(), o.output.Prose()
	page.Wide = page.Wide || o.all
	page.Say(d.headline(inv))
	if !d.Terminating {
		return page.Err()
	}
	if len(d.waits.Nodes[0].Branches) > 0 {
		page.Blank()
		page.Tree(d.waits)
	}
	page.Blank()
	page.Causes(d.Causes)
	if len(d.Causes) == 0 {
		page.Say("Nothing that was read holds it. If it stays, check that kube-controller-manager is running.")
	}
	if len(d.Webhooks) > 0 {
		page.Blank()
		page.Say("Removing a finalizer also needs an answer from webhook " + text.List(d.Webhooks, 3) + ". This fails if there is none:")
		page.Command(2, d.probe)
	}
	if len(d.Gaps) > 0 {
		prose.Blank()
		prose.Gaps(d.Gaps)
	}
	return errors.Join(page.Err(), prose.Err())
}

func (d whyDocument) headline(inv *inventory.Inventory) string {
	if !d.Terminating {
		return d.Object.String() + " is not terminating."
	}
	// A plain dump does not say when it was taken.
	state := " was due to go at " + d.Due.Format("2006-01-02 15:04 MST")
	if overdue := inv.ReadAt.Sub(*d.Due); inv.Catalog.Discovered && overdue >= 0 {
		state = " has been terminating for " + duration.HumanDuration(overdue)
	} else if inv.Catalog.Discovered {
		state = " is terminating, with " + duration.HumanDuration(-overdue) + " of its grace period left"
	}
	if d.Forever {
		return d.Object.String() + state + ", and will never finish by itself."
	}
	return d.Object.String() + state + "."
}
