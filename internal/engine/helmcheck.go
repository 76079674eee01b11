package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/gate"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/rbac"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// HelmCheckRequest is a helm command to judge.
type HelmCheckRequest struct {
	Release helm.ID
	// Verb is Upgrade, Rollback or Uninstall.
	Verb helm.Verb
	// Next gives what an upgrade applies, and is told the namespace of the records. With Install, the release need not exist yet.
	Next    func(namespace string) (helm.Manifest, error)
	Install bool
	// Revision is a rollback's target, or 0 for the previous one.
	Revision int
	Client   helm.Client
	Gate     gate.Options
}

// HelmChecked is what a helm command would delete. Its findings are the reasons not to run it.
type HelmChecked struct {
	*Impacted
	Operation helm.Operation
	Hooks     []helm.RunningHook
	Warnings  []string
}

// HelmCheck says what a helm command would delete, what would go with that, and whether it may go ahead.
func HelmCheck(ctx context.Context, from source.Source, request HelmCheckRequest) (*HelmChecked, error) {
	reading, err := readRelease(ctx, from, request.Release)
	if err != nil {
		return nil, err
	}
	policy, err := request.Gate.Resolve(reading.Inventory)
	if err != nil {
		return nil, err
	}
	ix := helm.NewIndex(reading.Inventory)
	release, err := request.find(reading, ix)
	if err != nil {
		return nil, err
	}
	if request.Verb == helm.Upgrade && release != nil && release.Busy() {
		return nil, refuseBusy(ctx, from, reading, release)
	}
	op, obstacles, err := request.operation(ix, release)
	if err != nil {
		return nil, err
	}
	if err := reading.Confirm(ctx, ix.Added(op), nil); err != nil {
		return nil, err
	}
	checked := &HelmChecked{Operation: op, Hooks: runningHooks(ctx, reading, op)}
	objections, warning := ix.LostOnFailure(op)
	if warning != "" {
		checked.Warnings = append(checked.Warnings, warning)
	}
	if adopted := ix.Adopted(op); len(adopted) > 0 && op.MayConflict() {
		for o, body := range bodiesOf(ctx, reading, adopted) {
			obstacles = append(obstacles, ix.AdoptionConflict(op, o, body)...)
		}
	}
	if checked.Impacted, err = followHelm(ctx, from, reading, op); err != nil {
		return nil, err
	}
	if err := checked.judge(policy, objections); err != nil {
		return nil, err
	}
	checked.Findings = append(checked.Findings, obstacles...)
	return checked, nil
}

// judge adds the gate's verdict to the answer.
func (c *HelmChecked) judge(policy *gate.Policy, objections []finding.Finding) error {
	ix, op := helm.NewIndex(c.Inventory), c.Operation
	doomed := make([]finding.Affected, len(c.Impact.Objects))
	for i, reached := range c.Impact.Objects {
		doomed[i] = finding.Affected{Object: reached.Object, Outcome: reached.Outcome}
	}
	foreign, gaps := ix.Objections(op, doomed)
	change := gate.Change{
		Subject: "'" + op.Command + "'", CheckPrefix: helm.CheckPrefix, Owner: new(op.Release.Ref()), Namespace: op.Release.Namespace,
		Inventory: c.Inventory, Impact: c.Impact, Made: ix.Made(op), NotMade: "was made by someone else",
		Spare: ix.Spare(op), Objections: append(objections, foreign...),
	}
	for _, hook := range c.Hooks {
		if !hook.Harmless() {
			change.Risks = append(change.Risks, gate.Risk{Object: hook.Object, Gap: ix.HookGap(hook)})
		}
	}
	for object, gap := range ix.Untrusted(op) {
		change.Risks = append(change.Risks, gate.Risk{Object: object, Gap: gap})
	}
	verdict, err := policy.Judge(change)
	c.Findings, c.Gaps = verdict.Findings, inventory.SortGaps(slices.Concat(c.Gaps, gaps, verdict.Gaps))
	c.Warnings = append(c.Warnings, verdict.Warnings()...)
	return err
}

// refuseBusy is the error for an upgrade of a release that has an operation pending. It has the model's word on the way out.
func refuseBusy(ctx context.Context, from source.Source, reading *source.Reading, release *helm.Release) error {
	op, err := release.WayOut()
	if err != nil {
		return helm.NewIndex(reading.Inventory).PendingError(release, nil, false)
	}
	impacted, err := followHelm(ctx, from, reading, op)
	if err != nil {
		return err
	}
	// What holds data is named first.
	var losses []*inventory.Object
	add := func(ref inventory.Ref) {
		if o := impacted.Inventory.Get(ref.Key()); o != nil && !slices.Contains(losses, o) {
			losses = append(losses, o)
		}
	}
	for _, stake := range impacted.Impact.Data {
		add(stake.Object)
	}
	for _, reached := range impacted.Impact.Objects {
		if reached.Worst() != finding.Kept {
			add(reached.Object)
		}
	}
	return helm.NewIndex(impacted.Inventory).PendingError(release, losses, len(impacted.Gaps) == 0 && !op.RunsPods())
}

// runningHooks reads the cluster's roles and bindings only if a hook runs a Pod.
func runningHooks(ctx context.Context, reading *source.Reading, op helm.Operation) []helm.RunningHook {
	var unlisted []string
	var listings []source.Listing
	for _, kind := range rbac.Kinds {
		everywhere := inventory.Scope{GroupKind: kind}
		if !reading.Live() && !reading.Covers(everywhere) {
			unlisted = append(unlisted, reading.Catalog.ResourceName(kind))
		} else if op.RunsPods() {
			listings = append(listings, source.Listing{Scope: everywhere, Needs: []inventory.Need{rbac.Detail.Need}})
		}
	}
	_, gaps := reading.Relist(ctx, listings...)
	for _, gap := range gaps {
		unlisted = append(unlisted, gap.Resource)
	}
	return helm.NewIndex(reading.Inventory).RunningHooks(op, unlisted)
}

// bodiesOf yields those of a cluster's objects that can be read whole. They serve only to foresee a failure, which loses nothing.
func bodiesOf(ctx context.Context, reading *source.Reading, objects []*inventory.Object) iter.Seq2[*inventory.Object, []byte] {
	return func(yield func(*inventory.Object, []byte) bool) {
		if !reading.Live() {
			return
		}
		for _, o := range objects {
			if body, err := reading.Body(ctx, o.Ref()); err == nil && !yield(o, body) {
				return
			}
		}
	}
}

// unreadRecords are the gaps of a dump that may hide a later revision than the one that was judged.
func unreadRecords(reading *source.Reading, namespace string) []inventory.Gap {
	if reading.Live() || helm.ListedRecords(reading.Inventory, namespace) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(reading.Gaps()), func(gap inventory.Gap) bool {
		return !slices.Contains([]string{"*", "secrets", "configmaps"}, gap.Resource) || gap.Namespace != "" && gap.Namespace != namespace
	})
}

// readRelease reads a dump whole, but of a cluster only the release's records.
func readRelease(ctx context.Context, from source.Source, id helm.ID) (*source.Reading, error) {
	needs := slices.Concat(helm.Needs(), helm.SpecNeeds())
	if !from.Live() {
		return from.Read(ctx, source.Options{Needs: slices.Concat(needs, predict.Needs)})
	}
	if from.Complete {
		return nil, source.ErrCompleteCluster
	}
	stored, err := discoverRecords(ctx, from, id.Namespace)
	if err != nil {
		return nil, err
	}
	gaps := stored.fetchWith(ctx, needs, id.Namespace, id.Name)
	if ix := helm.NewIndex(stored.Inventory); len(ix.StoredIn([]string{id.Name})) > 0 {
		// Records that are of another namespace's release may be copies. If the originals cannot be read, that is a gap later.
		if release, err := ix.Find(id); err == nil && release.Namespace != id.Namespace {
			stored.fetch(ctx, release.Namespace, id.Name)
		}
		return stored.Reading, nil
	}
	if len(gaps) > 0 {
		return nil, fmt.Errorf("cannot look for release %s: %s in namespace %s could not be read (%s)",
			id.Name, gaps[0].Resource, id.Namespace, gaps[0].Reason)
	}
	stored.fetchWith(ctx, needs, "", id.Name) // helm itself looks no further, so neither is a failure here a gap
	return stored.Reading, nil
}

// find returns nil for a release that is yet to be installed.
func (r HelmCheckRequest) find(reading *source.Reading, ix *helm.Index) (*helm.Release, error) {
	release, err := ix.Find(r.Release)
	installs := r.Install && r.Release.Namespace != ""
	switch absent := errors.Is(err, helm.ErrNoRelease); {
	case absent && installs && !reading.Live() && !helm.ListedRecords(reading.Inventory, r.Release.Namespace):
		return nil, fmt.Errorf("%w, but the dump does not prove that there is none; give a snapshot, "+
			"or every Secret and ConfigMap of the namespace with --complete", err)
	case absent && installs:
		return nil, nil
	case absent && r.Verb == helm.Upgrade:
		return nil, fmt.Errorf("%w; check the name and -n or, before a first install, give -n and --install", err)
	case absent:
		return nil, fmt.Errorf("%w; check the name and -n", err)
	default:
		return release, err
	}
}

// operation also returns the reasons why Helm would fail at once, in which case no chart is rendered.
func (r HelmCheckRequest) operation(ix *helm.Index, release *helm.Release) (op helm.Operation, obstacles []finding.Finding, err error) {
	switch {
	case release == nil:
		next, err := r.Next(r.Release.Namespace)
		return helm.FirstInstall(r.Release, next).By(r.Client), nil, err
	case r.Verb == helm.Upgrade:
		op, err = release.Upgrade(helm.Manifest{})
	case r.Verb == helm.Uninstall:
		op, err = release.Uninstall()
	default:
		op, err = release.Rollback(r.Revision)
	}
	if err != nil {
		return op, nil, err
	}
	if obstacles = ix.Obstacles(op); len(obstacles) > 0 {
		return op.Failing(), obstacles, nil
	}
	if r.Verb == helm.Upgrade {
		next, err := r.Next(release.Store.Namespace)
		if err != nil {
			return op, nil, err
		}
		op, err = release.Upgrade(next)
		return op.By(r.Client), nil, err
	}
	return op.By(r.Client), nil, nil
}

// lookUpRequests returns Helm's deletes, those of its updates that can lead to one, and the gaps where either is not known.
func lookUpRequests(ctx context.Context, reading *source.Reading, op helm.Operation) (predict.Scenario, []inventory.Gap, error) {
	ix := helm.NewIndex(reading.Inventory)
	_, unseen := ix.Deletes(op)
	if err := cmp.Or(reading.Confirm(ctx, unseen, nil), reading.Confirm(ctx, ix.Updatable(op), []inventory.Need{controller.SpecDetail.Need})); err != nil {
		return predict.Scenario{}, nil, err
	}
	if _, err := reading.More(ctx, inventory.Wants{Scopes: ix.ClaimScopes(op)}); err != nil {
		return predict.Scenario{}, nil, err
	}
	requests, gaps := requestsOf(reading, ix, op)
	return requests, gaps, nil
}

func requestsOf(reading *source.Reading, ix *helm.Index, op helm.Operation) (predict.Scenario, []inventory.Gap) {
	deletes, unseen := ix.Deletes(op)
	updates, gaps := ix.Updates(op, reading.Unconfirmed(ix.Updatable(op)))
	return predict.Scenario{Deletes: deletes, Updates: updates, Applied: ix.Applied(op)}, append(gaps, ix.Unproven(reading.Unconfirmed(unseen))...)
}

// followHelm follows Helm's requests. It reads on only if something would be deleted, which for most upgrades is not so.
func followHelm(ctx context.Context, from source.Source, reading *source.Reading, op helm.Operation) (*Impacted, error) {
	requests, unproven, err := lookUpRequests(ctx, reading, op)
	deletesNothing := len(requests.Deletes)+len(requests.Updates) == 0
	switch {
	case err != nil:
		return nil, err
	case deletesNothing && !requests.MayStartDeletes():
		unproven = inventory.SortGaps(append(unproven, unreadRecords(reading, op.Release.Namespace)...))
		nothing := predict.New(reading.Inventory).Impact(predict.Scenario{})
		return &Impacted{Answer{Inventory: reading.Inventory, Covered: len(reading.Objects()), Gaps: unproven}, nothing}, nil
	case reading.Live():
		if reading, err = from.Read(ctx, source.Options{Namespace: reading.Namespace, Needs: predict.Needs}); err != nil {
			return nil, err
		}
		if _, _, err = lookUpRequests(ctx, reading, op); err != nil {
			return nil, err
		}
	}
	ix := helm.NewIndex(reading.Inventory)
	impacted, err := impactOf(ctx, reading, func() (requests predict.Scenario, _ error) {
		requests, unproven = requestsOf(reading, ix, op)
		return requests, nil
	})
	if err != nil {
		return nil, err
	}
	if deletesNothing {
		impacted.Gaps = inventory.SortGaps(slices.Concat(impacted.Impact.Gaps, unproven, unreadRecords(reading, op.Release.Namespace)))
		return impacted, nil
	}
	if reading.Live() {
		stored := records{reading, helm.Drivers}
		if gaps := stored.fetchCurrent(ctx, ""); len(gaps) > 0 {
			reading.AddGaps(append(gaps, stored.fetchCurrent(ctx, reading.Namespace)...)...)
		}
	}
	impacted.Answer = answerOn(reading.Inventory, nil, slices.Concat(impacted.Impact.Gaps, unproven)...)
	return impacted, source.Interruption(ctx)
}
