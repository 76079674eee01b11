package owner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const (
	defaultStuckAfter = 5 * time.Minute
	defaultSettle     = 2 * time.Second
)

// inspector is what audit, fix and snapshot share: it reads, runs the checks,
// and on a live cluster confirms what they found.
type inspector struct {
	source   cli.Source
	selector string
	checks   audit.Options
	settle   time.Duration
	// read holds any further needs or exclusions.
	read live.Options
}

func newInspector(env *cli.Env, cmd *cobra.Command) *inspector {
	in := &inspector{source: cli.Source{Env: env}, checks: audit.Options{StuckAfter: defaultStuckAfter}}
	in.source.AddAllNamespacesFlag(cmd)
	cmd.Flags().DurationVar(&in.settle, "settle", defaultSettle, "How long to wait before reading suspects again, if there are any")
	return in
}

// addScopeFlags adds the flags that narrow what is reported.
func (in *inspector) addScopeFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&in.selector, "selector", "l", "", "Only objects with these labels, such as app=web")
	flags.StringSliceVar(&in.checks.Checks, "checks", nil, "Run only these checks")
	flags.StringSliceVar(&in.checks.Skip, "skip", nil, "Leave these checks out")
	flags.DurationVar(&in.checks.StuckAfter, "stuck-after", defaultStuckAfter, "How long past its grace period a deletion may take")
	for _, flag := range []string{"checks", "skip"} {
		cli.CompleteFlag(cmd, flag, cobra.FixedCompletions(audit.CheckNames(), cobra.ShellCompDirectiveNoFileComp))
	}
}

// inspection is a reading and its confirmed findings.
type inspection struct {
	*cli.Reading
	result    *audit.Result
	namespace string // asked about; empty for all
	selection *cli.Selection
	cutShort  bool // time ran out while listing
	// unsettled are findings that were dropped because their objects were still changing.
	unsettled []finding.Finding
}

// inspect audits the objects that args name, or all in scope.
func (in *inspector) inspect(ctx context.Context, args []string) (*inspection, error) {
	targets, badTargets := cli.ParseTargets(args)
	selector, badSelector := cli.ParseSelector(in.selector)
	namespace, badConfig := in.source.Namespace()
	if err := errors.Join(badTargets, badSelector, badConfig, in.validate()); err != nil {
		return nil, err
	}
	read := in.read
	read.Namespace, read.Needs = namespace, slices.Concat(in.checks.Needs(), read.Needs)
	listing, stop := in.reserveSecondLook(ctx)
	defer stop()
	reading, err := in.source.Read(listing, read)
	if err != nil {
		return nil, err
	}
	if err := reading.CheckNamespace(namespace); err != nil {
		return nil, err
	}
	if namespace == "" && !in.source.AllNamespaces {
		namespace = reading.SnapshotNamespace()
	}
	if reading.Namespace != "" && reading.Namespace != namespace {
		reading.Gaps = append(reading.Gaps, inventory.Gap{
			Resource: "*", Reason: inventory.NotCollected, Message: "the snapshot is of namespace " + reading.Namespace + " alone",
		})
	}
	found := &inspection{Reading: reading, namespace: namespace, cutShort: listing.Err() != nil}
	if found.selection, err = cli.Select(reading.Inventory, targets, namespace, selector); err != nil {
		return nil, err
	}
	checks := in.checks
	checks.Selects = found.selection.Has
	if reading.Client != nil && checks.RunsHelm() {
		found.followReleases(listing, targets, read.Needs)
	}
	found.result = audit.Run(reading.Inventory, checks)
	if reading.Client != nil {
		err = in.confirm(ctx, found, checks, read.Needs)
	}
	return found, err
}

// reserveSecondLook ends the lists before ctx's deadline, since no finding stands without a second look.
func (in *inspector) reserveSecondLook(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, limited := ctx.Deadline()
	if !limited {
		return context.WithCancel(ctx)
	}
	left := time.Until(deadline)
	return context.WithTimeout(ctx, left-min(in.settle+left/4, left/2))
}

func (in *inspector) validate() error {
	if in.settle < 0 || in.checks.StuckAfter < 0 {
		return errors.New("--settle and --stuck-after cannot be negative")
	}
	return in.checks.Validate()
}

// confirm keeps the findings that still hold after one wait. Lists are taken at
// different moments, and after any delete the owner is gone before its dependents.
func (in *inspector) confirm(ctx context.Context, found *inspection, checks audit.Options, needs []inventory.Need) error {
	suspects, missing, suspected := found.suspects()
	if len(suspected) == 0 {
		return nil
	}
	progress := in.source.Env.Progress()
	defer progress.Clear()
	progress.Show("Reading " + text.Count(len(suspected), "suspect") + " again…")
	settle := in.settle
	if deadline, limited := ctx.Deadline(); limited {
		settle = min(settle, time.Until(deadline)/2)
	}
	select {
	case <-time.After(settle):
	case <-ctx.Done():
	}
	if err := lookUpServices(ctx, found.Reading); err != nil {
		return err
	}
	changed, interrupted := found.Client.Recheck(ctx, found.Inventory, suspects, needs)
	interrupted = errors.Join(interrupted, found.Client.Confirm(ctx, found.Inventory, missing, needs))
	if checks.RunsHelm() {
		found.confirmReleases(ctx, needs)
	}
	// A deadline leaves gaps, and the rest of the answer stands.
	if err := errors.Join(interrupted, ctx.Err()); errors.Is(err, context.Canceled) {
		return err
	}
	found.result = audit.Run(found.Inventory, checks)
	unsettled := func(f finding.Finding) bool {
		key := f.Object.Key()
		parent, inferred := inferredOwner(f)
		return !suspected[key] || changed[key] || inferred && changed[parent]
	}
	found.unsettled = slices.DeleteFunc(slices.Clone(found.result.Findings), func(f finding.Finding) bool { return !unsettled(f) })
	found.result.Findings = slices.DeleteFunc(found.result.Findings, unsettled)
	found.result.Outside = slices.DeleteFunc(found.result.Outside, unsettled)
	return nil
}

// warnOfOutside names the selected objects that a finding on another object condemns.
func warnOfOutside(env *cli.Env, lead string, outside []finding.Finding) {
	for _, f := range outside[:min(len(outside), namesInANote)] {
		names := make([]string, len(f.Affects))
		for i, affected := range f.Affects {
			names[i] = affected.Object.String()
		}
		env.Warn(lead + text.List(names, namesInANote) + " will go with an object that was not asked about. " + f.Message)
		if f.Remedy != "" {
			env.Stderr().Command(2, f.Remedy)
		}
	}
	if more := len(outside) - namesInANote; more > 0 {
		env.Warn(lead + "So will others, with " + text.Count(more, "more object") + "; 'kubectl owner audit -A' lists them all.")
	}
}

// inferredOwner is a finding's owner that no reference names, so that Recheck would not
// read it. It may have been listed just before it orphaned its dependents.
func inferredOwner(f finding.Finding) (inventory.Key, bool) {
	if f.Check != audit.OwnerStripped {
		return inventory.Key{}, false
	}
	return f.Owner.Key(), true
}

// suspects are the objects to read again, and the names of those found missing.
func (found *inspection) suspects() (present []*inventory.Object, missing []inventory.Key, all map[inventory.Key]bool) {
	all = map[inventory.Key]bool{}
	add := func(key inventory.Key) {
		if all[key] {
			return
		}
		all[key] = true
		if o := found.Get(key); o != nil {
			present = append(present, o)
		} else {
			missing = append(missing, key)
		}
	}
	for _, f := range slices.Concat(found.result.Findings, found.result.Outside) {
		add(f.Object.Key())
		if parent, inferred := inferredOwner(f); inferred {
			add(parent)
		}
	}
	if found.cutShort {
		return present, missing, all // asking a resource that hangs for more owners would use up the time
	}
	for _, o := range found.result.Undecided {
		add(o.Key())
	}
	return present, missing, all
}
