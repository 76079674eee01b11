package owner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/baseline"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type auditOptions struct {
	*auditFlags
	env      *cli.Env
	output   *cli.Output
	failOn   cli.FailOn
	exclude  []string
	timeout  time.Duration
	baseline engine.BaselineFiles
	fleet    fleetFlags
}

func newAudit(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [TYPE[,TYPE…] | TYPE/NAME…]",
		Short: "Find broken ownership, and say what will become of each object",
		Long: `Find objects whose ownership is broken, say what the garbage collector or Helm will do to each,
and give the command that mends it. Nothing is changed.`,
		Example: `  # The current namespace, then the whole cluster
  kubectl owner audit
  kubectl owner audit -A

  # Only some objects
  kubectl owner audit deploy,secrets -n shop -l app=web

  # A dump, a Velero backup or a must-gather, with no cluster
  kubectl owner audit -f backup.tar.gz

  # What would become of manifests applied now, and what a restore has stripped
  kubectl owner audit -f backup.yaml --against-cluster
  kubectl owner audit --from-backup backup.yaml

  # For a script: fail on warnings too
  kubectl owner audit -A -o json --fail-on=warning

  # Accept what is there today; then, every night, fail only for something new
  kubectl owner audit -A --contexts 'prod-*' --write-baseline baseline.yaml
  kubectl owner audit -A --contexts 'prod-*' --baseline baseline.yaml --timeout 10m -o junit`,
	}
	o := &auditOptions{auditFlags: newAuditFlags(env, cmd), env: env, output: cli.NewOutput(env, cmd, "name", "junit", "prometheus")}
	o.addChecks()
	o.source.AddDumpFlags(cmd)
	o.source.AddConcurrencyFlag(cmd)
	o.failOn.AddFlag(cmd)
	cmd.Flags().StringVar(&o.baseline.From, "baseline", "", "File of accepted findings and gaps, which do not set the exit code")
	cmd.Flags().StringVar(&o.baseline.To, "write-baseline", "", "Accept this run's findings and gaps, by adding them to this file")
	o.fleet.addTo(cmd, env)
	cmd.Flags().StringSliceVar(&o.exclude, "exclude-resources", nil, "Resources never to request, such as secrets; each is a gap")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "End the run after this long, with what it has; the rest are gaps")
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) }
	return cmd
}

// audited is one cluster's or dump's report.
type audited struct {
	report.Audit
	namespace string // asked about; empty for all
	coverage  string // empty if nothing could be read
	// unmatched are the names of --exclude-resources that no resource here answers to.
	unmatched []string
}

func (o *auditOptions) run(ctx context.Context, args []string) error {
	request, err := o.auditRequest(o.parse(args))
	if err := cmp.Or(o.validateFlags(), err); err != nil {
		return err
	}
	request.Exclude = o.exclude
	if err := o.baseline.Load(o.env.In); err != nil {
		return err
	}
	if o.timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, o.timeout)
		defer stop()
	}
	read := o.auditOne
	if o.fleet.chosen() {
		read = o.auditFleet
	}
	audits, err := read(ctx, request)
	if err != nil {
		return err
	}
	o.warnOfUnmatchedExclusions(audits)
	status, err := o.applyBaseline(audits, len(args) > 0)
	if err != nil {
		return err
	}
	if err := o.print(audits, status); err != nil {
		return err
	}
	var codes []cli.ExitCode
	for _, a := range audits {
		codes = append(codes, o.failOn.Code(a.Report))
	}
	return cli.Exit(codes...)
}

func (o *auditOptions) validateFlags() error {
	switch {
	case o.timeout < 0:
		return cli.UsageError(o.cmd, "--timeout cannot be negative")
	case len(o.exclude) > 0 && (!o.source.Live() || len(o.backup) > 0):
		return cli.UsageError(o.cmd, "--exclude-resources does not go with -f or --from-backup")
	case o.baseline.From == "-" && slices.Contains(slices.Concat(o.source.Files, o.backup), "-"):
		return cli.UsageError(o.cmd, "standard input cannot be both the baseline and the dump")
	case o.fleet.chosen():
		return o.validateFleet()
	}
	return nil
}

func (o *auditOptions) auditOne(ctx context.Context, request engine.AuditRequest) ([]audited, error) {
	began := time.Now()
	var err error
	if request.Namespace, err = o.source.Namespace(); err != nil {
		return nil, err
	}
	restore, err := o.restoreRequest(request.Scope)
	if err != nil && o.restores() {
		return nil, err
	}
	found, err := engine.WithinDeadline(ctx, func() (found *engine.Audited, err error) {
		switch {
		case o.againstCluster:
			return engine.AuditManifests(ctx, o.source.Open(), restore)
		case len(o.backup) > 0:
			found, _, err = engine.CompareWithBackup(ctx, o.source.Open(), restore)
			return found, err
		}
		return engine.Audit(ctx, o.source.Open(), request)
	})
	switch {
	case o.timeout > 0 && errors.Is(err, context.DeadlineExceeded):
		found = engine.Unaudited(o.source.Identify(), request, err)
	case err != nil:
		return nil, err
	}
	sayMatched(o.env, found)
	suggestBackup(o.env, found, restore)
	return []audited{o.conclude(o.env, found, began)}, nil
}

// conclude keeps only the report, so that memory does not grow with a fleet.
func (o *auditOptions) conclude(env *cli.Env, found *engine.Audited, began time.Time) audited {
	cluster := cmp.Or(found.Inventory.Cluster, &inventory.Cluster{})
	a := audited{namespace: found.Namespace, unmatched: found.NotExcluded, Audit: report.Audit{
		Report: newReport(env, found.Answer), Name: cmp.Or(cluster.Context, cluster.Server, "dump"), Took: time.Since(began),
		Checks: slices.DeleteFunc(audit.CheckNames(), func(check string) bool { return !o.checks.Runs(check) }),
	}}
	if !found.Failed {
		a.coverage = coverage(found, a.Took)
	}
	return a
}

// applyBaseline marks what is accepted in the audits' reports, after writing any new entries.
func (o *auditOptions) applyBaseline(audits []audited, targeted bool) (*finding.BaselineStatus, error) {
	seen := make([]baseline.Audit, len(audits))
	for i, a := range audits {
		seen[i] = baseline.Audit{
			Context: cmp.Or(a.Cluster, &inventory.Cluster{}).Context, Findings: a.Findings, Gaps: a.Gaps,
			Skipped: slices.DeleteFunc(audit.CheckNames(), o.checks.Runs), Namespace: a.namespace, Narrowed: targeted || o.selector != "",
		}
	}
	status, added, err := o.baseline.Accept(seen, o.fleet.chosen())
	if status == nil {
		return nil, err
	}
	if o.baseline.To != "" {
		o.env.Stderr().Say("Added " + text.Count(added, "entry") + " to " + o.baseline.Name() + ".")
	}
	for _, a := range audits {
		a.SetFindings(a.Findings)
	}
	return status, nil
}
