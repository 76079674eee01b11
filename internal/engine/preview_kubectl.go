package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/gate"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/kubectl"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/input"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Objects are those that kubectl delete or scale is given: by their manifests or, with none, by type.
type Objects struct {
	input.Arguments
	Manifests []controller.Manifest
	Namespace kubectl.Namespace
	// Config is the cluster's, unless a dump is read.
	Config *rest.Config
}

// PreviewDelete says what kubectl delete would take along.
func PreviewDelete(ctx context.Context, from source.Source, options PreviewOptions, objects Objects, policy metav1.DeletionPropagation) (*Previewed, error) {
	change := gate.Change{Subject: "'kubectl delete'", Namespace: objects.Namespace.Name}
	if objects.Manifests == nil { // whoever names a Namespace or a CRD means all that is in it
		change.Made = func(*inventory.Object) bool { return true }
	}
	return objects.preview(ctx, from, options, change, func(inv *inventory.Inventory, selected kubectl.Selected) (*kubectl.Requests, []inventory.Key, error) {
		requests, missing := kubectl.Delete(inv, selected, policy)
		return requests, missing, nil
	})
}

// PreviewScale says what kubectl scale would delete. Unless it is nil, current is the size that each object must have.
func PreviewScale(ctx context.Context, from source.Source, options PreviewOptions, objects Objects, replicas int32, current *int32) (*Previewed, error) {
	change := gate.Change{Subject: "'kubectl scale'", Namespace: objects.Namespace.Name}
	return objects.preview(ctx, from, options, change, func(inv *inventory.Inventory, selected kubectl.Selected) (*kubectl.Requests, []inventory.Key, error) {
		if len(selected.Keys) == 0 {
			return nil, nil, errors.New("nothing matches, so kubectl would have nothing to scale")
		}
		return kubectl.Scale(inv, selected, replicas, current)
	})
}

// PreviewApply says what kubectl apply would prune, replace or scale down, and what would go with that.
func PreviewApply(ctx context.Context, from source.Source, options PreviewOptions, apply kubectl.Apply) (*Previewed, error) {
	reading, err := readForKubectl(ctx, from, firstNamespace(apply.Namespace, keysOf(apply.Manifests)))
	if err != nil {
		return nil, err
	}
	impacted, err := followKubectl(ctx, reading, func() (*kubectl.Requests, error) { return apply.Requests(reading.Inventory) })
	if err != nil {
		return nil, err
	}
	return options.judge(reading, impacted, gate.Change{Subject: "'kubectl apply'", Namespace: apply.Namespace.Name})
}

func (o Objects) preview(ctx context.Context, from source.Source, options PreviewOptions, change gate.Change,
	command func(*inventory.Inventory, kubectl.Selected) (*kubectl.Requests, []inventory.Key, error),
) (*Previewed, error) {
	reading, selected, err := o.read(ctx, from)
	if err != nil {
		return nil, err
	}
	var missing []inventory.Key
	impacted, err := followKubectl(ctx, reading, func() (requests *kubectl.Requests, err error) {
		requests, missing, err = command(reading.Inventory, selected)
		return requests, err
	})
	if err != nil {
		return nil, err
	}
	previewed, err := options.judge(reading, impacted, change)
	if err != nil || o.IgnoreNotFound || len(missing) == 0 {
		return previewed, err
	}
	names := make([]string, len(missing))
	for i, key := range missing {
		names[i] = inventory.Ref{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}.String()
	}
	if len(impacted.Impact.Objects) == 0 && !slices.ContainsFunc(selected.Keys, func(key inventory.Key) bool { return !slices.Contains(missing, key) }) {
		return nil, fmt.Errorf("%s %w; check the context and -n", text.List(names, 3), inventory.ErrNotFound)
	}
	previewed.Warnings = append(previewed.Warnings, "not found: "+text.List(names, 3)+".")
	return previewed, nil
}

func (o Objects) read(ctx context.Context, from source.Source) (reading *source.Reading, selected kubectl.Selected, err error) {
	if selected.Keys = keysOf(o.Manifests); o.Manifests == nil && from.Live() {
		if selected.Keys, err = o.Select(ctx, o.Config, o.Namespace.Name); err != nil {
			return nil, selected, cmp.Or(source.Interruption(ctx), err)
		}
	}
	if reading, err = readForKubectl(ctx, from, firstNamespace(o.Namespace, selected.Keys)); err != nil {
		return nil, selected, err
	}
	switch {
	case o.Manifests != nil:
		placed, err := o.Namespace.Place(reading.Inventory, o.Manifests)
		return reading, kubectl.Selected{Keys: keysOf(placed)}, err
	case !from.Live():
		if selected, err = o.selectInDump(reading.Inventory); err != nil {
			return nil, selected, err
		}
	}
	if len(selected.Keys) == 0 && !o.AllNamespaces {
		err = reading.CheckNamespace(o.Namespace.Name)
	}
	return reading, selected, err
}

// selectInDump stands in for kubectl's library, which needs a server.
func (o Objects) selectInDump(inv *inventory.Inventory) (selected kubectl.Selected, err error) {
	scope := Scope{Namespace: o.Namespace.Name}
	if o.AllNamespaces {
		scope.Namespace = ""
	}
	if scope.Targets, err = selection.ParseTargets(o.Args); err != nil {
		return selected, err
	}
	if scope.Labels, err = selection.ParseSelector(o.Selector); err != nil {
		return selected, err
	}
	selected, err = scope.selectInOrder(inv, o.IgnoreNotFound)
	if scope.Namespace == "" && !o.AllNamespaces && slices.ContainsFunc(selected.Among, func(among inventory.Scope) bool {
		return slices.ContainsFunc(inv.OfKind(among.GroupKind), func(o *inventory.Object) bool { return o.Namespace != "" })
	}) {
		return selected, errors.New("a dump has no current namespace; give -n or -A")
	}
	return selected, err
}

func keysOf(manifests []controller.Manifest) (keys []inventory.Key) {
	for _, manifest := range manifests {
		keys = append(keys, manifest.Object.Key())
	}
	return keys
}

// firstNamespace is where to start reading. The current namespace may have nothing to do with the objects.
func firstNamespace(current kubectl.Namespace, keys []inventory.Key) string {
	for _, key := range keys {
		if key.Namespace != "" {
			return key.Namespace
		}
	}
	return current.Name
}

func readForKubectl(ctx context.Context, from source.Source, namespace string) (*source.Reading, error) {
	return from.Read(ctx, source.Options{Namespace: namespace, Needs: slices.Concat(predict.Needs, inventory.OnDemand(kubectl.Needs))})
}

// followKubectl reads until the command's requests are known, and follows them. If they delete nothing, no other gap bears on that.
func followKubectl(ctx context.Context, reading *source.Reading, command func() (*kubectl.Requests, error)) (*Impacted, error) {
	var requests *kubectl.Requests
	for more := true; more; {
		var err error
		if requests, err = command(); err != nil {
			return nil, err
		}
		if more, err = reading.More(ctx, requests.Wants); err != nil {
			return nil, err
		}
	}
	if requests.None() && !requests.MayStartDeletes() {
		nothing := predict.New(reading.Inventory).Impact(predict.Scenario{})
		return &Impacted{Answer{Inventory: reading.Inventory, Covered: len(reading.Objects()), Gaps: inventory.SortGaps(requests.Gaps)}, nothing}, nil
	}
	impacted, err := impactOf(ctx, reading, func() (_ predict.Scenario, err error) {
		if requests, err = command(); err != nil {
			return predict.Scenario{}, err
		}
		return requests.Scenario, nil
	})
	if err != nil {
		return nil, err
	}
	if requests.None() {
		impacted.Gaps = impacted.Impact.Gaps
	}
	impacted.Gaps = inventory.SortGaps(slices.Concat(impacted.Gaps, requests.Gaps))
	return impacted, nil
}
