package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// ReleaseTransfer says which objects to give to a Helm release: those that the scope names, or those of a manifest.
type ReleaseTransfer struct {
	Scope
	To helm.ID
	// Rendered is the output of helm template, from the file that RenderedName names.
	Rendered     *helm.Manifest
	RenderedName string
}

// TransferToRelease plans to give objects to a release, and to take them out of every other's records.
func TransferToRelease(ctx context.Context, from source.Source, request ReleaseTransfer) (Answer, *plan.Plan, error) {
	stored, err := discoverRecords(ctx, from, request.Namespace)
	if err != nil {
		return Answer{}, nil, err
	}
	find := request.findNamed
	if request.Rendered != nil {
		find = request.findRendered
	}
	objects, err := find(ctx, stored.Reading)
	if err != nil {
		return Answer{}, nil, err
	}

	// Any release may list the objects. Failing all, read those that the objects and the command name.
	unlisted := stored.fetchAll(ctx, "").gaps
	if stored.AddGaps(unlisted...); len(unlisted) > 0 {
		for _, namespace := range helm.Namespaces(objects, request.To) {
			stored.fetchAll(ctx, namespace)
		}
	}
	ix := releasesToEdit(ctx, stored.Reading, objects)
	p, gaps, err := ix.Transfer(objects, request.To)
	if err == nil && request.Rendered != nil {
		for o, body := range bodiesOf(ctx, stored.Reading, objects) {
			if conflict := ix.TransferConflict(*request.Rendered, request.To, o, body); conflict != "" {
				p.Warn(conflict)
			}
		}
	}
	return Answer{Inventory: stored.Inventory, Covered: len(objects), Gaps: append(unlisted, gaps...)}, p, err
}

func (t ReleaseTransfer) findNamed(ctx context.Context, reading *source.Reading) ([]*inventory.Object, error) {
	if err := reading.Confirm(ctx, unlisted(reading.Inventory, t.Namespace, t.Targets), nil); err != nil {
		return nil, err
	}
	selected, err := t.selectIn(reading.Inventory)
	if err != nil {
		return nil, err
	}
	return selected.Objects(reading.Inventory), nil
}

// findRendered finds those of a manifest's objects that exist. The release creates the rest.
func (t ReleaseTransfer) findRendered(ctx context.Context, reading *source.Reading) ([]*inventory.Object, error) {
	ix := helm.NewIndex(reading.Inventory)
	keys := ix.Keys(*t.Rendered, t.To.Namespace)
	if err := reading.Confirm(ctx, keys, nil); err != nil {
		return nil, err
	}
	if gaps := ix.Unproven(reading.Unconfirmed(keys)); len(gaps) > 0 {
		return nil, fmt.Errorf("cannot look for the objects: %s could not be read (%s)", gaps[0].Resource, gaps[0].Reason)
	}
	var objects []*inventory.Object
	for _, key := range keys {
		if found := reading.Get(key); found != nil {
			objects = append(objects, found)
		}
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("none of the objects in %s exists; those with no namespace were looked for in %s", t.RenderedName, t.To.Namespace)
	}
	slices.SortFunc(objects, inventory.CompareObjects)
	return slices.Compact(objects), nil
}
