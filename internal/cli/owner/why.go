package owner

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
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
	// Refusals are the requests for it that a protection refuses.
	Refusals []predict.Refusal `json:"refusals"`
}

func newWhy(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why TYPE/NAME",
		Short: "Explain why an object or a namespace is still terminating",
		Long: `Follow a deletion that does not finish down to what holds it: a finalizer, a blocking dependent, a
cycle, a dead APIService, a webhook or a policy. The remedies come in order, the safest first.
Nothing is changed: at most it sends a server-side dry run.`,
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
	scope, err := oneNamed(cmd, &o.source, args)
	if err != nil {
		return err
	}
	explained, err := engine.Why(cmd.Context(), o.source.Open(), scope, o.source.Env.DryRun)
	if err != nil {
		return err
	}
	root := explained.Object
	document := whyDocument{
		Report: newReport(o.source.Env, explained.Answer), Object: root.Ref(), Terminating: root.Terminating(), Due: root.Deleted,
		Forever: explained.Forever, Causes: []report.Cause{}, Webhooks: append([]string{}, explained.Webhooks...),
		Refusals: append([]predict.Refusal{}, explained.Refusals...),
	}
	addClusterFlags(o.source.Env, document.Refusals)
	for _, cause := range explained.Causes {
		document.Causes = append(document.Causes, report.NewCause(cause.Cause, cause.Remedies, o.source.Env.WithClusterFlags))
	}
	if o.output.Structured() {
		err = o.output.Print(document)
	} else {
		err = o.print(document, explained)
	}
	if err != nil {
		return err
	}
	return cli.Exit(o.failOn.Code(document.Report))
}

func (o *whyOptions) print(d whyDocument, explained *engine.Explained) error {
	page, prose := o.output.Page(), o.output.Prose()
	page.Wide = page.Wide || o.all
	page.Say(d.headline(explained.Inventory))
	if !d.Terminating {
		page.Refusals(d.Refusals)
		prose.Gaps(d.Gaps)
		return page.Err()
	}
	if len(explained.Waits.Nodes[0].Branches) > 0 {
		page.Blank()
		page.Tree(explained.Waits)
	}
	page.Blank()
	page.Causes(d.Causes)
	if len(d.Causes) == 0 {
		page.Say("Nothing that was read holds it. If it stays, check that kube-controller-manager is running.")
	}
	if len(d.Webhooks) > 0 {
		page.Blank()
		page.Say("Removing a finalizer also needs an answer from webhook " + text.List(d.Webhooks, 3) + ". This fails if there is none:")
		page.Command(2, o.source.Env.WithClusterFlags(explained.Probe))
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
