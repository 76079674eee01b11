package owner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type auditOptions struct {
	*inspector
	env      *cli.Env
	output   *cli.Output
	failOn   cli.FailOn
	restore  *restore
	cmd      *cobra.Command
	timeout  time.Duration
	baseline baselineFlags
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
	o := &auditOptions{inspector: newInspector(env, cmd), env: env, cmd: cmd, output: cli.NewOutput(env, cmd, "name", "junit", "prometheus")}
	o.addScopeFlags(cmd)
	o.source.AddDumpFlags(cmd)
	o.source.AddConcurrencyFlag(cmd)
	o.failOn.AddFlag(cmd)
	o.baseline.addTo(cmd)
	o.fleet.addTo(cmd, env)
	cmd.Flags().StringSliceVar(&o.read.Exclude, "exclude-resources", nil, "Resources never to request, such as secrets; each is a gap")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "End the run after this long, with what it has; the rest are gaps")
	o.restore = newRestore(cmd, o.inspector)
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
	outside   []finding.Finding
}

func (o *auditOptions) run(ctx context.Context, args []string) error {
	if err := o.validateFlags(); err != nil {
		return err
	}
	if err := o.baseline.load(o.env.In); err != nil {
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
	audits, err := read(ctx, args)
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
		lead := ""
		if o.fleet.chosen() {
			lead = a.Name + ": "
		}
		warnOfOutside(o.env, lead, a.outside)
		codes = append(codes, o.failOn.Code(a.Report))
	}
	return cli.Exit(codes...)
}

func (o *auditOptions) validateFlags() error {
	switch {
	case o.timeout < 0:
		return cli.UsageError(o.cmd, "--timeout cannot be negative")
	case len(o.read.Exclude) > 0 && (!o.source.Live() || len(o.restore.backup) > 0):
		return cli.UsageError(o.cmd, "--exclude-resources does not go with -f or --from-backup")
	case o.baseline.from == "-" && slices.Contains(slices.Concat(o.source.Files, o.restore.backup), "-"):
		return cli.UsageError(o.cmd, "standard input cannot be both the baseline and the dump")
	}
	return nil
}

func (o *auditOptions) auditOne(ctx context.Context, args []string) ([]audited, error) {
	began := time.Now()
	found, err := withinDeadline(ctx, func() (*inspection, error) { return o.restore.audit(ctx, args) })
	switch {
	case o.timeout > 0 && errors.Is(err, context.DeadlineExceeded):
		return []audited{o.unread(&o.source, err, began)}, nil
	case err != nil:
		return nil, err
	}
	return []audited{o.conclude(o.env, found, began)}, nil
}

// overtime is how long past --timeout an audit may take to work out its answer.
const overtime = 10 * time.Second

// withinDeadline abandons what does not heed ctx: a credential plugin, or a pipe that stays open.
func withinDeadline(ctx context.Context, inspect func() (*inspection, error)) (*inspection, error) {
	var found *inspection
	done := make(chan error, 1)
	go func() {
		var err error
		found, err = inspect()
		done <- err
	}()
	interrupted := ctx.Done()
	var late <-chan time.Time
	for {
		select {
		case err := <-done:
			return found, err
		case <-late:
			return nil, ctx.Err()
		case <-interrupted:
			if errors.Is(ctx.Err(), context.Canceled) {
				return nil, ctx.Err()
			}
			interrupted, late = nil, time.After(overtime)
		}
	}
}

func (o *auditOptions) conclude(env *cli.Env, found *inspection, began time.Time) audited {
	document := report.New(found.Inventory, found.result.Findings, found.result.Gaps)
	objects, kinds := found.selection.Count(found.Inventory)
	document.Summary.Objects = objects
	env.AimRemedies(document.Findings)
	env.AimRemedies(found.result.Outside)
	a := audited{Audit: o.describe(document, began), namespace: found.namespace, outside: found.result.Outside}
	a.coverage = found.coverage(objects, kinds, a.Took)
	for _, name := range o.read.Exclude {
		kinds, err := cli.ResolveKinds(found.Inventory, name)
		if err != nil || !slices.ContainsFunc(found.Gaps, func(gap inventory.Gap) bool {
			return gap.Reason == inventory.Excluded && gap.Resource == found.Catalog.ResourceName(kinds[0])
		}) {
			a.unmatched = append(a.unmatched, name)
		}
	}
	return a
}

// unread is the audit of a source that gave nothing: one gap.
func (o *auditOptions) unread(source *cli.Source, cause error, began time.Time) audited {
	inv := inventory.New(began)
	gap := live.GapOf("*", "", cause)
	if errors.Is(cause, cli.ErrNotFound) {
		gap.Reason = inventory.NotCollected
	}
	if source.Live() {
		inv.Cluster = &inventory.Cluster{Context: source.Env.ContextName()}
		if client, err := source.Env.Connect(); err == nil {
			inv.Cluster.Server = client.Server()
		}
	}
	return audited{Audit: o.describe(report.New(inv, nil, []inventory.Gap{gap}), began), unmatched: o.read.Exclude}
}

func (o *auditOptions) describe(document *report.Report, began time.Time) report.Audit {
	cluster := cmp.Or(document.Cluster, &inventory.Cluster{})
	return report.Audit{
		Report: document, Name: cmp.Or(cluster.Context, cluster.Server, "dump"), Took: time.Since(began),
		Checks: slices.DeleteFunc(audit.CheckNames(), func(check string) bool { return !o.checks.Runs(check) }),
	}
}

// warnOfUnmatchedExclusions catches a typing mistake, after which the resource was requested after all.
func (o *auditOptions) warnOfUnmatchedExclusions(audits []audited) {
	for _, name := range o.read.Exclude {
		if slices.ContainsFunc(audits, audited.Answered) &&
			!slices.ContainsFunc(audits, func(a audited) bool { return !slices.Contains(a.unmatched, name) }) {
			o.env.Warn(fmt.Sprintf("--exclude-resources: %q names no resource; 'kubectl api-resources' lists them.", name))
		}
	}
}

// coverage says what was looked at, since "no findings" in an empty view is worthless.
func (found *inspection) coverage(objects, kinds int, took time.Duration) string {
	covered := text.Count(objects, "object") + " of " + text.Count(kinds, "resource")
	if found.namespace != "" {
		covered += " in namespace " + found.namespace
	}
	if found.Client == nil {
		covered += ", from " + text.Count(found.Files.Files, "file")
	}
	if found.Files.Skipped > 0 {
		covered += "; skipped " + text.Count(found.Files.Skipped, "other file")
	}
	return fmt.Sprintf("%s (%.1fs)", covered, took.Seconds())
}
