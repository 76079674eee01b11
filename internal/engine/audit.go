package engine

import (
	"context"
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

// The defaults of an audit.
const (
	DefaultStuckAfter = 5 * time.Minute
	DefaultSettle     = 2 * time.Second
)

// namesInANote is how many objects a sentence names before it counts the rest.
const namesInANote = 3

// AuditRequest says what to audit.
type AuditRequest struct {
	Scope
	// AllNamespaces says that all were asked for, and not just whatever a dump holds.
	AllNamespaces bool
	Checks        audit.Options
	// Settle is how long a controller is given to act, from when a suspect was read.
	Settle time.Duration
	// Exclude names resources that are never requested.
	Exclude []string
}

// Audited is an audit's answer.
type Audited struct {
	Answer
	// Failed says that nothing could be read.
	Failed bool
	// Namespace is the one that was audited; empty for all.
	Namespace string
	// Resources counts the kinds of the objects covered.
	Resources int
	// Files says what a dump was made of, and is nil for a cluster.
	Files *dump.Stats
	// NotExcluded are the names in Exclude that no resource answers to.
	NotExcluded []string
	// Matched is a sentence that says how many of a restore's objects have a place in the cluster.
	Matched string
	// Ownerless counts the objects that Velero restored with no owner, from Backups. No check can see what those lost.
	Ownerless int
	Backups   []string
}

// Audit reads, runs the checks, and on a live cluster confirms what they found.
func Audit(ctx context.Context, from source.Source, request AuditRequest) (*Audited, error) {
	found, err := inspect(ctx, from, request, nil)
	if err != nil {
		return nil, err
	}
	audited := found.answer(found.result.DoomedByOutside())
	if found.Live() {
		audited.Backups, audited.Ownerless = repair.VeleroBackups(found.Objects(), found.checks.Selects)
	}
	for _, name := range request.Exclude {
		kinds, err := selection.ResolveKinds(found.Inventory, name)
		if err != nil || !slices.ContainsFunc(found.Gaps(), func(gap inventory.Gap) bool {
			return gap.Reason == inventory.Excluded && gap.Resource == found.Catalog.ResourceName(kinds[0])
		}) {
			audited.NotExcluded = append(audited.NotExcluded, name)
		}
	}
	return audited, nil
}

// inspection is a reading and its findings.
type inspection struct {
	*source.Reading
	from      source.Source
	namespace string // asked about; empty for all
	selection *selection.Selection
	checks    audit.Options
	needs     []inventory.Need
	settle    time.Duration
	cutShort  bool // time ran out while listing

	result *audit.Result
	// unsettled are findings that were dropped because their objects were still changing.
	unsettled []finding.Finding
}

func inspect(ctx context.Context, from source.Source, request AuditRequest, moreNeeds []inventory.Need) (*inspection, error) {
	found := &inspection{
		from: from, namespace: request.Namespace, checks: request.Checks, settle: request.Settle,
		needs: slices.Concat(request.Checks.Needs(), moreNeeds),
	}
	options := source.Options{Namespace: request.Namespace, Needs: found.needs, Exclude: request.Exclude}
	if request.Checks.Runs(audit.CollectedRepeatedly) {
		// Of Events, which can outnumber all else, only the collector's are listed.
		options.Besides = []source.Listing{{
			Scope:  inventory.Scope{GroupKind: audit.EventKind, Namespace: request.Namespace},
			Fields: "reason=" + audit.EventReason, Needs: []inventory.Need{audit.EventDetail.Need},
		}}
	}
	listing, stop := reserveSecondLook(ctx, request.Settle)
	defer stop()
	var err error
	if found.Reading, err = from.Read(listing, options); err != nil {
		return nil, err
	}
	if err := found.CheckNamespace(request.Namespace); err != nil {
		return nil, err
	}
	if request.Namespace == "" && !request.AllNamespaces {
		found.namespace = found.SnapshotNamespace()
	}
	if own := found.Namespace; own != "" && own != found.namespace {
		found.AddGaps(inventory.Gap{Resource: "*", Reason: inventory.NotCollected, Message: "the snapshot is of namespace " + own + " alone"})
	}
	found.cutShort = listing.Err() != nil
	if found.selection, err = selection.Select(found.Inventory, request.Targets, found.namespace, request.Labels); err != nil {
		return nil, err
	}
	found.checks.Selects = found.selection.Has
	if found.Live() && found.checks.RunsHelm() {
		found.followReleases(listing, request.Targets)
	}
	if found.namespace != "" {
		if err := found.followManagers(listing); err != nil {
			return nil, err
		}
	}
	if err := found.check(listing); err != nil {
		return nil, err
	}
	return found, found.confirm(ctx)
}

// reserveSecondLook ends the lists before ctx's deadline, since no finding stands without a second look.
func reserveSecondLook(ctx context.Context, settle time.Duration) (context.Context, context.CancelFunc) {
	deadline, limited := ctx.Deadline()
	if !limited {
		return context.WithCancel(ctx)
	}
	left := time.Until(deadline)
	return context.WithTimeout(ctx, left-min(settle+left/4, left/2))
}

// check runs the checks, and reads as far as their findings reach.
func (found *inspection) check(ctx context.Context) (err error) {
	found.result, err = Predict(ctx, found.Reading, func(model *predict.Model) (*audit.Result, error) {
		return audit.Run(model, found.checks), nil
	})
	return err
}

// answer has the findings, and those given too.
func (found *inspection) answer(more []finding.Finding) *Audited {
	a := &Audited{Answer: answerOn(found.Inventory, slices.Concat(found.result.Findings, more), found.result.Gaps...), Namespace: found.namespace}
	a.Covered, a.Resources = found.selection.Count(found.Inventory)
	if !found.Live() {
		a.Files = &found.Files
	}
	return a
}
