package pivotprepare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const namesShown = 5

// readNamespace reads the namespace in question, with cluster scope.
func (o *options) readNamespace(ctx context.Context, needs []inventory.Need) (*source.Reading, string, error) {
	namespace, err := o.source.Namespace()
	if err != nil {
		return nil, "", err
	}
	reading, err := o.source.Open().Read(ctx, live.Options{Namespace: namespace, Kinds: pivot.Reads, Needs: needs})
	if err != nil {
		return nil, "", err
	}
	if namespace != "" {
		return reading, namespace, nil
	}
	// A move takes one namespace, and a dump has no current one.
	switch namespaces := pivot.HostNamespaces(reading.Inventory); {
	case len(namespaces) == 1:
		return reading, namespaces[0], nil
	case len(namespaces) > 1:
		return nil, "", fmt.Errorf("the dump has hosts in %s: choose one with -n", text.List(namespaces, namesShown))
	case reading.Namespace == "" && (pivot.HasMetal3(reading.Inventory) || len(o.crds) > 0):
		return nil, "", errors.New("the dump has no hosts: give the namespace to check with -n")
	default:
		return reading, reading.Namespace, nil
	}
}

// pivotInput is all that the rules take.
type pivotInput struct {
	source, target *inventory.Inventory
	request        pivot.Request
}

// concernsNothing reports whether the cluster lacks Metal3, and no other provider was named.
func (in pivotInput) concernsNothing() bool {
	return !pivot.HasMetal3(in.source) && len(in.request.Kinds) == 0
}

// read reads all that bears on a move: its namespace, a little beyond, and the target if one is given.
func (o *options) read(ctx context.Context, needs []inventory.Need) (pivotInput, error) {
	reading, namespace, err := o.readNamespace(ctx, needs)
	if err != nil {
		return pivotInput{}, err
	}
	in := pivotInput{source: reading.Inventory, request: pivot.Request{Namespace: namespace, Scope: o.scope}}
	for _, name := range o.crds {
		kind, err := pivot.KindOfCRD(in.source, name)
		if err != nil {
			return in, err
		}
		if !slices.Contains(in.request.Kinds, kind) {
			in.request.Kinds = append(in.request.Kinds, kind)
		}
	}
	if in.concernsNothing() {
		return in, nil
	}
	if err := reading.CheckNamespace(namespace); err != nil {
		return in, err
	}
	if reading.Client != nil {
		if err := o.readElsewhere(ctx, reading, in.request); err != nil {
			return in, err
		}
	}
	if o.hasTarget() {
		in.target, err = o.readTarget(ctx, in.source, pivot.TargetScopes(in.source, in.request))
	}
	return in, err
}

func (o *options) readElsewhere(ctx context.Context, reading *source.Reading, request pivot.Request) error {
	// Of other namespaces' hosts, it is enough to know that they exist.
	needs := slices.DeleteFunc(pivot.Needs(), func(n inventory.Need) bool { return slices.Contains(n.Kinds, pivot.HostKind) })
	var tried []inventory.Scope
	for {
		scopes := slices.DeleteFunc(request.Elsewhere(reading.Inventory), func(s inventory.Scope) bool { return slices.Contains(tried, s) })
		if len(scopes) == 0 {
			return nil
		}
		tried = append(tried, scopes...)
		if err := o.list(ctx, reading.Client, reading.Inventory, scopes, needs); err != nil {
			return err
		}
	}
}

func (o *options) readTarget(ctx context.Context, source *inventory.Inventory, scopes []inventory.Scope) (*inventory.Inventory, error) {
	target, err := o.readScopes(ctx, o.env.Other(o.toKubeconfig, o.toContext), scopes)
	if err != nil {
		return nil, fmt.Errorf("reading the target: %w", err)
	}
	if from, to := source.Cluster, target.Cluster; from != nil && (from.Server == to.Server || from.UID != "" && from.UID == to.UID) {
		return nil, errors.New("the target is the same cluster as the source: --kubeconfig and --context name the source, --to-kubeconfig and --to-context the target")
	}
	return target, nil
}

// readScopes makes an inventory of those scopes alone.
func (o *options) readScopes(ctx context.Context, env *cli.Env, scopes []inventory.Scope) (*inventory.Inventory, error) {
	client, err := env.Connect()
	if err != nil {
		return nil, err
	}
	inv := inventory.New(time.Now().UTC())
	var gaps []inventory.Gap
	if inv.Catalog, gaps, err = client.Discover(ctx); err != nil {
		return nil, err
	}
	inv.AddGaps(gaps...)
	inv.Cluster = new(client.Identity(ctx))
	return inv, o.list(ctx, client, inv, scopes, pivot.Needs())
}

// list adds the scopes that are served to an inventory. One that cannot be listed is a gap.
func (o *options) list(ctx context.Context, client *live.Client, inv *inventory.Inventory, scopes []inventory.Scope, needs []inventory.Need) error {
	scopes = slices.DeleteFunc(slices.Clone(scopes), func(s inventory.Scope) bool { return inv.Catalog.Resource(s.GroupKind) == nil })
	objects, failures := make([][]*inventory.Object, len(scopes)), make([]error, len(scopes))
	var group errgroup.Group
	group.SetLimit(max(o.source.Concurrency, 1))
	for i, scope := range scopes {
		own := slices.DeleteFunc(slices.Clone(needs), func(n inventory.Need) bool { return !slices.Contains(n.Kinds, scope.GroupKind) })
		group.Go(func() error {
			objects[i], failures[i] = client.Objects(ctx, scope.GroupKind, scope.Namespace, nil, own...)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, scope := range scopes {
		for _, object := range objects[i] {
			inv.Add(object)
		}
		if failures[i] == nil {
			inv.Cover(scope)
		} else {
			inv.AddGaps(live.GapOf(inv.Catalog.ResourceName(scope.GroupKind), scope.Namespace, failures[i]))
		}
	}
	return nil
}
