package dmmigrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/datamover"
	"github.com/kubectl-owner/kubectl-owner/internal/engine/migrate"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

func (o *options) run(ctx context.Context) error {
	request := migrate.Request{ConfigMap: o.configMap, Options: o.decisions, DeleteSource: o.deleteSource}
	var err error
	if o.file != "" {
		if request.Config, err = migrate.ReadFile(o.file, o.env.In, o.configMap); err != nil {
			return err
		}
		if o.writes.DryRun == cli.DryRunClient && !o.check {
			if _, err := o.env.RESTConfig(); o.printsManifests() || errors.Is(err, cli.ErrNoCluster) {
				return o.convertOnly(request.Config)
			}
		}
	}
	if o.check {
		err = o.verify(ctx, request)
	} else {
		err = o.apply(ctx, request)
	}
	if o.file != "" && errors.Is(err, cli.ErrNoCluster) {
		return fmt.Errorf("%w; to print the profiles without one, add --dry-run=client -o yaml", err)
	}
	return err
}

func (o *options) convertOnly(config *datamover.Config) error {
	result, err := migrate.Convert(config, o.decisions)
	if err != nil {
		return err
	}
	d := o.document(result)
	if !o.printsManifests() {
		summary := fmt.Sprintf("%s in %s. No cluster was read; -o yaml prints the profiles.", d.Summary.Tally(), text.Count(len(d.Profiles), "profile"))
		return cmp.Or(o.show(d, summary), error(cli.ExitFindings))
	}
	stderr := o.env.Stderr()
	stderr.NoFates = true
	stderr.Findings(d.Findings)
	if result.Findings.Blocking() {
		stderr.Say(d.Summary.Tally() + ", so no profile was printed.")
		return cli.ExitFindings
	}
	return o.printManifests(result.Profiles)
}

func (o *options) verify(ctx context.Context, request migrate.Request) error {
	result, err := migrate.Verify(ctx, o.env.Cluster(), request)
	if err != nil {
		return err
	}
	d := o.document(result)
	summary := fmt.Sprintf("%s in %s of the source and %s in the cluster.", d.Summary.Tally(),
		text.Count(len(d.Profiles), "profile"), text.Count(d.Summary.Objects, "object"))
	if err := o.show(d, summary); err != nil {
		return err
	}
	return cli.Exit(o.failOn.Code(d.Report))
}

func (o *options) apply(ctx context.Context, request migrate.Request) error {
	result, err := migrate.Plan(ctx, o.env.Cluster(), request)
	if err != nil {
		return err
	}
	d := o.document(result)
	switch {
	case result.SourceDeleted:
		o.writes.Idle = "Nothing to change: the ConfigMap is gone already, and one profile is the default. " +
			"To compare the profiles with a saved copy, give it with -f and --check."
		return o.writes.Finish(ctx, result.Plan, d.Report, d)
	case result.Findings.Blocking():
		d.Planned = report.NewPlanned(result.Plan, []report.Change{}, "")
		return cmp.Or(o.show(d, d.Summary.Tally()+", so nothing was written."), error(cli.ExitFindings))
	}
	// Whoever is about to be asked must see the findings first, whatever the format.
	if !o.output.Structured() || o.env.Interactive() && !o.writes.Yes {
		page := o.output.Prose()
		describe(page, page, d)
	}
	o.writes.Idle = "Nothing to change: " + text.Count(len(d.Profiles), "profile") + " in " + o.decisions.Namespace + " already match the source."
	return o.writes.Finish(ctx, result.Plan, d.Report, d, o.failOn.Code(d.Report))
}
