package owner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

func (o *transferOptions) toHelmRelease(ctx context.Context, args []string) error {
	to, err := helm.ParseID(o.toRelease)
	switch {
	case err != nil:
		return cli.UsageError(o.cmd, "--to-release: %v", err)
	case o.from != "" || o.to != "" || o.selector != "" || o.source.AllNamespaces:
		return cli.UsageError(o.cmd, "--to-release does not go with --from, --to, -l or -A")
	case (o.rendered == "") == (len(args) == 0):
		return cli.UsageError(o.cmd, "name the objects as TYPE/NAME, or give the output of helm template with -f; not both")
	}
	var (
		stored  records
		objects []*inventory.Object
	)
	if o.rendered != "" {
		stored, objects, err = o.readRendered(ctx, to)
	} else {
		stored, objects, err = o.readNamed(ctx, args)
	}
	if err != nil {
		return err
	}

	// Any release may list the objects. Failing all, read those that the objects and the command name.
	if stored.Gaps = stored.fetchAll(ctx, "").gaps; len(stored.Gaps) > 0 {
		for _, namespace := range helm.Namespaces(objects, to) {
			stored.fetchAll(ctx, namespace)
		}
	}
	p, gaps, err := helm.NewIndex(stored.Inventory).Transfer(objects, to)
	if err != nil {
		return err
	}
	document := report.New(stored.Inventory, nil, gaps)
	document.Summary.Objects = len(objects)
	o.writes.Idle = "Nothing to change: the objects are release " + to.String() + "'s alone already."
	return finishWrites(ctx, o.writes, o.output, p, document, cli.ExitClean)
}

func (o *transferOptions) readNamed(ctx context.Context, args []string) (records, []*inventory.Object, error) {
	targets, err := namedTargets(o.cmd, args)
	if err != nil {
		return records{}, nil, err
	}
	stored, err := connectToRecords(ctx, &o.source)
	if err != nil {
		return records{}, nil, err
	}
	if err := stored.Client.Confirm(ctx, stored.Inventory, unlisted(stored.Inventory, stored.Namespace, targets), nil); err != nil {
		return records{}, nil, err
	}
	selection, err := cli.Select(stored.Inventory, targets, stored.Namespace, nil)
	if err != nil {
		return records{}, nil, err
	}
	return stored, selection.Objects(stored.Inventory), nil
}

// readRendered finds those of a manifest's objects that exist. The release creates the rest.
func (o *transferOptions) readRendered(ctx context.Context, to helm.ID) (records, []*inventory.Object, error) {
	manifest, err := readManifest(o.source.Env, o.rendered)
	if err != nil {
		return records{}, nil, err
	}
	stored, err := connectToRecords(ctx, &o.source)
	if err != nil {
		return records{}, nil, err
	}
	ix := helm.NewIndex(stored.Inventory)
	keys := ix.Keys(manifest, to.Namespace)
	if err := stored.Client.Confirm(ctx, stored.Inventory, keys, nil); err != nil {
		return records{}, nil, err
	}
	if gaps := ix.Unproven(notLookedUp(stored.Reading, keys)); len(gaps) > 0 {
		return records{}, nil, fmt.Errorf("cannot look for the objects: %s could not be read (%s)", gaps[0].Resource, gaps[0].Reason)
	}
	var objects []*inventory.Object
	for _, key := range keys {
		if found := stored.Get(key); found != nil {
			objects = append(objects, found)
		}
	}
	if len(objects) == 0 {
		return records{}, nil, fmt.Errorf("none of the objects in %s exists; those with no namespace were looked for in %s",
			dump.Name(o.rendered), to.Namespace)
	}
	slices.SortFunc(objects, inventory.CompareObjects)
	return stored, slices.Compact(objects), nil
}

// readManifest reads the output of helm template.
func readManifest(env *cli.Env, path string) (helm.Manifest, error) {
	var objects []helm.Rendered
	err := dump.Walk([]string{path}, env.In, func(document dump.Document) error {
		objects = append(objects, helm.Rendered{JSON: document.JSON, List: document.List, Source: document.Source})
		return nil
	})
	if err != nil && !errors.Is(err, dump.ErrNoObjects) {
		return helm.Manifest{}, err
	}
	manifest, err := helm.FromRendered(objects)
	if err != nil {
		return helm.Manifest{}, fmt.Errorf("%s: %w", dump.Name(path), err)
	}
	return manifest, nil
}

// notLookedUp are the names on which a GET has not had the last word.
func notLookedUp(reading *cli.Reading, keys []inventory.Key) []inventory.Key {
	return slices.DeleteFunc(slices.Clone(keys), func(key inventory.Key) bool {
		return reading.Client != nil && reading.Catalog.Resource(key.GroupKind) != nil && !reading.Doubts(key)
	})
}
