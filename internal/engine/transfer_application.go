package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/gitops"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// TransferToApplication works out what is left of moving the objects in scope to a GitOps application.
func TransferToApplication(ctx context.Context, from source.Source, scope Scope, to gitops.Destination) (Answer, *gitops.Transfer, error) {
	reading, err := from.Read(ctx, source.Options{Namespace: scope.Namespace, Needs: predict.Needs})
	if err != nil {
		return Answer{}, nil, err
	}
	if err := cmp.Or(reading.CheckNamespace(scope.Namespace), reading.Confirm(ctx, unlisted(reading.Inventory, scope.Namespace, scope.Targets), nil)); err != nil {
		return Answer{}, nil, err
	}
	selected, err := scope.selectIn(reading.Inventory)
	if err != nil {
		return Answer{}, nil, err
	}
	gaps, err := readManagers(ctx, reading, selected.Objects(reading.Inventory), to)
	if err != nil {
		return Answer{}, nil, err
	}
	answer := Answer{Inventory: reading.Inventory}
	ask := func(model *predict.Model) (*gitops.Transfer, error) {
		objects := selected.Objects(reading.Inventory)
		if scope.Labels != nil && !scope.Labels.Empty() { // a workload's labels also select its Pods, which go with it
			objects = slices.DeleteFunc(objects, func(o *inventory.Object) bool { return len(o.Owners) > 0 })
		}
		answer.Covered = len(objects)
		return gitops.NewIndex(model).Transfer(objects, to)
	}
	transfer, err := Predict(ctx, reading, ask)
	if err == nil && readRepositories(ctx, reading, transfer.Places) {
		transfer, err = Predict(ctx, reading, ask)
	}
	if err != nil {
		return Answer{}, nil, err
	}
	answer.Gaps = slices.Concat(gaps, transfer.Gaps, gapsHiding(reading.Inventory, scope))
	return answer, transfer, nil
}

// readRepositories reads the objects that hold the places' addresses, and reports whether there were any.
func readRepositories(ctx context.Context, reading *source.Reading, places []gitops.Place) bool {
	var keys []inventory.Key
	for _, place := range places {
		if place.Unread != nil {
			keys = append(keys, *place.Unread)
		}
	}
	return len(keys) > 0 && reading.Confirm(ctx, keys, nil) == nil // without one, its name stands in for the address
}

// readManagers lists all that may have the objects in its manifests. Where the cluster's list is refused, it lists the namespaces that are named.
func readManagers(ctx context.Context, reading *source.Reading, objects []*inventory.Object, to gitops.Destination) (gaps []inventory.Gap, err error) {
	var everywhere inventory.Wants
	for _, tool := range gitops.Tools {
		everywhere.Scopes = append(everywhere.Scopes, inventory.Scope{GroupKind: tool.Kind})
	}
	named := inventory.Wants{Scopes: []inventory.Scope{{GroupKind: to.Tool.Kind, Namespace: to.Namespace}}}
	for _, o := range objects {
		for _, mark := range controllers.ManagersOf(o) {
			if kind, known := controllers.KindOf(mark); known && mark.Namespace != "" {
				named.Scopes = append(named.Scopes, inventory.Scope{GroupKind: kind, Namespace: mark.Namespace})
			}
		}
	}
	for _, wants := range []inventory.Wants{everywhere, named} {
		if _, err := reading.More(ctx, wants); err != nil {
			return nil, err
		}
	}
	for _, tool := range gitops.Tools {
		gaps = append(gaps, reading.GapsOver(inventory.Key{GroupKind: tool.Kind})...)
	}
	if slices.ContainsFunc(objects, helm.NamesRelease) {
		gaps = append(gaps, recordsOf(reading).fetchAll(ctx, "").gaps...)
	}
	return gaps, nil
}
