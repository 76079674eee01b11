package peerpodgc

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

func (o *options) run(ctx context.Context) error {
	selection := peerpod.Selection{AllowUnclaimed: o.allowUnclaimed}
	var err error
	if selection.Tags, err = o.parseTags(); err != nil {
		return err
	}
	named, err := o.readIDs()
	if err != nil {
		return err
	}

	progress := o.env.Progress()
	defer progress.Clear()
	s, err := o.connect(ctx, progress)
	if err != nil {
		return err
	}
	defer s.close()
	progress.Show("Listing VMs, Pods and PeerPods…")
	doc, err := s.inspect(ctx)
	if err != nil {
		return err
	}
	progress.Clear()
	if doc.survey.Listed {
		if selection.IDs, err = resolveIDs(named, doc.survey); err != nil {
			return err
		}
	}

	for _, warning := range s.adaptor.unread {
		o.env.Warn(warning)
	}
	if doc.Place != nil && doc.Place.Warning != "" {
		o.env.Warn(doc.Place.Warning)
	}
	if err := o.show(doc); err != nil {
		return err
	}
	if o.reportsOnly() {
		return o.finish(doc, o.failOn.Code(doc.Report))
	}
	return s.collect(ctx, doc, selection)
}

// inspect surveys and judges.
func (s *surveyor) inspect(ctx context.Context) (*document, error) {
	survey, gaps, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	judgements := peerpod.Judge(survey)
	if s.pod != "" {
		judgements = slices.DeleteFunc(judgements, func(j peerpod.Judgement) bool { return !j.NamedAfter(s.pod, survey.Naming) })
	}
	tagged := func(j peerpod.Judgement) bool { return j.Tags[vm.ClusterTag] != "" }
	if survey.Here.Cluster.UID == "" && slices.ContainsFunc(judgements, tagged) {
		gaps = append(gaps, inventory.Gap{
			Resource: "namespaces", Reason: inventory.Forbidden, Message: "the UID of kube-system, which VMs are tagged with, could not be read",
		})
	}
	findings := peerpod.Findings(survey, judgements, s.command)
	if s.adaptor.found || survey.Here.Catalog.Resource(peerpod.PeerPodKind) != nil {
		onController, controllerGaps := s.checkController(ctx)
		findings, gaps = append(findings, onController...), append(gaps, controllerGaps...)
	}
	doc := newDocument(report.Narrow(survey.Here, findings, append(podGaps(survey.Here), gaps...)), survey, judgements)
	if s.closed == nil {
		doc.Place = &place{survey.Provider, s.cloud.Place()}
		doc.Place.Endpoint = withoutPassword(doc.Place.Endpoint)
	}
	return doc, ctx.Err()
}

func (s *surveyor) checkController(ctx context.Context) ([]finding.Finding, []inventory.Gap) {
	need := peerpod.Controller.Need
	deployments, err := s.here.Objects(ctx, need.Kinds[0], "", need.Selector, need)
	if err != nil {
		return nil, []inventory.Gap{live.GapOf("deployments.apps", "", err)}
	}
	findings := peerpod.ControllerFindings(deployments, s.adaptor.namespace, s.adaptor.release)
	s.env.AddClusterFlags(findings)
	return findings, nil
}

// collect plans the teardown, and applies it if the user agrees.
func (s *surveyor) collect(ctx context.Context, doc *document, selection peerpod.Selection) error {
	p := peerpod.Plan(doc.judgements, selection, &actor{surveyor: s, selection: selection})
	explainUnjudged(p, selection.IDs, doc.survey, doc.judgements)
	if len(p.Changes()) > 0 {
		p.Warn("This acts on " + doc.Place.String() + ".")
	}
	if teardowns := countTeardowns(p); teardowns > s.maxDeletions {
		if err := s.finish(doc); err != nil {
			return err
		}
		return fmt.Errorf("nothing was changed: the plan would tear down %s, and --max-deletions is %d; "+
			"check the verdicts, and then pass --max-deletions %d", text.Count(teardowns, "VM"), s.maxDeletions, teardowns)
	}
	if !doc.survey.Listed {
		s.writes.Idle = "Nothing can be changed until the VMs can be listed."
	}
	applied, err := s.writes.Apply(ctx, p, doc.Report)
	if err != nil {
		return err
	}
	doc.markTornDown(applied.Outcomes)

	left := *doc.Report
	left.Findings = slices.DeleteFunc(slices.Clone(left.Findings), doc.mended)
	codes := []cli.ExitCode{applied.Code, s.failOn.Code(&left)}
	if slices.ContainsFunc(p.LeftAlone, func(l plan.LeftAlone) bool { return selection.IDs[l.Object.Name] }) {
		codes = append(codes, cli.ExitFindings)
	}
	return s.finish(doc, codes...)
}

func countTeardowns(p *plan.Plan) int {
	return len(slices.DeleteFunc(p.Changes(), func(c *plan.Change) bool { return c.Action != plan.Teardown }))
}

// finish ends the output with the totals, or prints the document.
func (o *options) finish(doc *document, codes ...cli.ExitCode) error {
	if o.out.Structured() {
		if err := o.out.Print(doc); err != nil {
			return err
		}
	} else if err := o.showTotals(doc); err != nil {
		return err
	}
	return cli.Exit(codes...)
}
