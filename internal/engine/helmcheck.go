package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// HelmCheckRequest is a helm command to judge.
type HelmCheckRequest struct {
	Release helm.ID
	// Verb is Upgrade, Rollback or Uninstall.
	Verb helm.Verb
	// Next is what an upgrade applies. With Install, the release need not exist yet.
	Next    helm.Manifest
	Install bool
	// Revision is a rollback's target, or 0 for the previous one.
	Revision int
	// Protect are types, as kubectl names them, of which no object may go.
	Protect []string
}

// HelmChecked is what a helm command would delete. Its findings are the reasons not to run it.
type HelmChecked struct {
	*Impacted
	Operation helm.Operation
	// Warning, if any, depends on flags that are not known here, such as whether a failure is rolled back.
	Warning string
}

// HelmCheck says what a helm command would delete, and what would go with that.
func HelmCheck(ctx context.Context, from source.Source, request HelmCheckRequest) (*HelmChecked, error) {
	reading, err := readRelease(ctx, from, request.Release)
	if err != nil {
		return nil, err
	}
	protected, err := request.protectedKinds(reading.Inventory)
	if err != nil {
		return nil, err
	}
	op, err := request.operation(reading)
	if err != nil {
		return nil, err
	}
	ix := helm.NewIndex(reading.Inventory)
	if err := reading.Confirm(ctx, ix.Added(op), nil); err != nil {
		return nil, err
	}
	checked := &HelmChecked{Operation: op, Warning: ix.AdoptionWarning(op)}

	// It reads on only if something would be deleted, which for most upgrades is not so.
	requests, unproven, err := lookUpRequests(ctx, reading, op)
	switch {
	case err != nil:
		return nil, err
	case len(requests.Deletes)+len(requests.Updates) == 0:
		unproven = inventory.SortGaps(append(unproven, unreadRecords(reading, op.Release.Namespace)...))
		nothing := predict.New(reading.Inventory).Impact(predict.Scenario{})
		checked.Impacted = &Impacted{Answer{Inventory: reading.Inventory, Covered: len(reading.Objects()), Gaps: unproven}, nothing}
		return checked, nil
	case reading.Live():
		if reading, err = from.Read(ctx, source.Options{Namespace: request.Release.Namespace, Needs: predict.Needs}); err != nil {
			return nil, err
		}
	}
	checked.Impacted, err = gate(ctx, reading, op, protected)
	return checked, err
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
	if len(helm.NewIndex(stored.Inventory).StoredIn([]string{id.Name})) > 0 {
		return stored.Reading, nil
	}
	if len(gaps) > 0 {
		return nil, fmt.Errorf("cannot look for release %s: %s in namespace %s could not be read (%s)",
			id.Name, gaps[0].Resource, id.Namespace, gaps[0].Reason)
	}
	stored.fetchWith(ctx, needs, "", id.Name) // helm itself looks no further, so neither is a failure here a gap
	return stored.Reading, nil
}

func (r HelmCheckRequest) protectedKinds(inv *inventory.Inventory) (protected []schema.GroupKind, err error) {
	for _, word := range r.Protect {
		kinds, err := selection.ResolveKinds(inv, word)
		if err != nil {
			return nil, fmt.Errorf("--protect: %w", err)
		}
		protected = append(protected, kinds...)
	}
	return protected, nil
}

func (r HelmCheckRequest) operation(reading *source.Reading) (helm.Operation, error) {
	release, err := helm.NewIndex(reading.Inventory).Find(r.Release)
	installs := r.Install && r.Release.Namespace != ""
	switch absent := errors.Is(err, helm.ErrNoRelease); {
	case absent && installs && !reading.Live() && !helm.ListedRecords(reading.Inventory, r.Release.Namespace):
		return helm.Operation{}, fmt.Errorf("%w, but the dump does not prove that there is none; give a snapshot, "+
			"or every Secret and ConfigMap of the namespace with --complete", err)
	case absent && installs:
		return helm.FirstInstall(r.Release, r.Next), nil
	case absent && r.Verb == helm.Upgrade:
		return helm.Operation{}, fmt.Errorf("%w; check the name and -n or, before a first install, give -n and --install", err)
	case absent:
		return helm.Operation{}, fmt.Errorf("%w; check the name and -n", err)
	case err != nil:
		return helm.Operation{}, err
	case r.Verb == helm.Upgrade:
		return release.Upgrade(r.Next)
	case r.Verb == helm.Uninstall:
		return release.Uninstall()
	default:
		return release.Rollback(r.Revision)
	}
}

// lookUpRequests returns Helm's deletes, those of its updates that can lead to one, and the gaps where either is not known.
func lookUpRequests(ctx context.Context, reading *source.Reading, op helm.Operation) (predict.Scenario, []inventory.Gap, error) {
	ix := helm.NewIndex(reading.Inventory)
	_, unseen := ix.Deletes(op)
	if err := cmp.Or(reading.Confirm(ctx, unseen, nil), reading.Confirm(ctx, ix.Updatable(op), []inventory.Need{controller.SpecDetail.Need})); err != nil {
		return predict.Scenario{}, nil, err
	}
	requests, gaps := requestsOf(reading, ix, op)
	return requests, gaps, nil
}

func requestsOf(reading *source.Reading, ix *helm.Index, op helm.Operation) (predict.Scenario, []inventory.Gap) {
	deletes, unseen := ix.Deletes(op)
	updates, gaps := ix.Updates(op, reading.Unconfirmed(ix.Updatable(op)))
	return predict.Scenario{Deletes: deletes, Updates: updates}, append(gaps, ix.Unproven(reading.Unconfirmed(unseen))...)
}

// gate follows Helm's requests, and judges all that goes.
func gate(ctx context.Context, reading *source.Reading, op helm.Operation, protected []schema.GroupKind) (*Impacted, error) {
	_, unproven, err := lookUpRequests(ctx, reading, op)
	if err != nil {
		return nil, err
	}
	ix := helm.NewIndex(reading.Inventory)
	impacted, err := impactOf(ctx, reading, func() (requests predict.Scenario, _ error) {
		requests, unproven = requestsOf(reading, ix, op)
		return requests, nil
	})
	if err != nil {
		return nil, err
	}
	if reading.Live() {
		stored := records{reading, helm.Drivers}
		if gaps := stored.fetchCurrent(ctx, ""); len(gaps) > 0 {
			reading.AddGaps(append(gaps, stored.fetchCurrent(ctx, reading.Namespace)...)...)
		}
		ix = helm.NewIndex(reading.Inventory)
	}
	impact := impacted.Impact
	doomed := make([]finding.Affected, len(impact.Objects))
	for i, reached := range impact.Objects {
		doomed[i] = finding.Affected{Object: reached.Object, Outcome: reached.Outcome}
	}
	findings, gaps := ix.Gate(op, doomed, protected)
	impacted.Answer = answerOn(reading.Inventory, findings, slices.Concat(impact.Gaps, unproven, gaps)...)
	return impacted, source.Interruption(ctx)
}
