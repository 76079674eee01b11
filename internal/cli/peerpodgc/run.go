package peerpodgc

import (
	"cmp"
	"context"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine/teardown"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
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
	session, err := teardown.Open(ctx, o.env.Cluster(), o.request())
	if err != nil {
		return err
	}
	defer session.Close()
	inspection, err := session.Inspect(ctx)
	if err != nil {
		return err
	}
	if selection.IDs, err = inspection.ResolveIDs(named); err != nil {
		return err
	}

	for _, warning := range inspection.Warnings {
		o.env.Warn(warning)
	}
	doc := newDocument(inspection)
	if err := o.show(doc); err != nil {
		return err
	}
	if o.reportsOnly() {
		return o.finish(doc, o.failOn.Code(doc.Report))
	}
	return o.tearDown(ctx, session, doc, selection)
}

func (o *options) request() teardown.Request {
	request := teardown.Request{
		Namespace: *o.env.Config.Namespace, Provider: o.provider, Region: o.region, Endpoint: o.endpoint,
		Secret:    teardown.SecretName{Name: o.secret, Chosen: o.cmd.Flags().Changed("adaptor-secret")},
		SSHSecret: teardown.SecretName{Name: o.sshSecret, Chosen: o.cmd.Flags().Changed("adaptor-ssh-secret")},
		Pod:       o.pod, MinAge: o.minAge, Timeout: o.timeout,
		Command: o.command, WithClusterFlags: o.env.WithClusterFlags,
	}
	for _, name := range o.alsoContexts {
		request.Others = append(request.Others, teardown.OtherCluster{Context: name, Source: o.env.Other("", name).Cluster()})
	}
	return request
}

// tearDown shows the plan, and applies it if the user agrees.
func (o *options) tearDown(ctx context.Context, session *teardown.Session, doc *document, selection peerpod.Selection) error {
	p, err := session.Plan(ctx, doc.inspection, selection, o.maxDeletions)
	if err != nil {
		return cmp.Or(o.finish(doc), err)
	}
	doc.addDisks()
	if !doc.inspection.Survey.Listed {
		o.writes.Idle = "Nothing can be changed until the VMs can be listed."
	}
	applied, err := o.writes.Apply(ctx, p, doc.Report)
	if err != nil {
		return err
	}
	findings, gaps := doc.inspection.Remaining(doc.markTornDown(applied.Outcomes))
	codes := []cli.ExitCode{applied.Code, o.failOn.Code(report.Narrow(doc.inspection.Survey.Here, findings, gaps))}
	if teardown.Refuses(p, selection) {
		codes = append(codes, cli.ExitFindings)
	}
	return o.finish(doc, codes...)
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
