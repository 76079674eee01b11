package owner

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// compareWithBackup is --from-backup: the references that live objects have lost, and the plan that puts them back.
func (r *restore) compareWithBackup(ctx context.Context, args []string) (*inspection, *plan.Plan, error) {
	saved, what, err := r.readBackup(ctx)
	if err != nil {
		return nil, nil, err
	}
	reading, err := readAround(ctx, r.source, saved)
	if err != nil {
		return nil, nil, err
	}
	selection, err := r.selectAmong(reading.Inventory, args)
	if err != nil {
		return nil, nil, err
	}
	var unmatched []string
	var gaps []inventory.Gap
	var selected []*inventory.Object
	// The report counts, and has the gaps of, only what the backup is about.
	matched := inventory.New(reading.ReadAt)
	matched.Cluster = reading.Cluster
	for _, was := range saved {
		switch o := reading.Get(was.Key()); {
		case o != nil && selection.Has(o.Key(), o.Labels):
			selected = append(selected, was)
			matched.Add(o)
		case o == nil:
			unmatched = append(unmatched, was.String())
			gaps = append(gaps, gapsOver(reading.Inventory, was.Key())...)
		}
	}
	why := "the cluster has no " + text.List(unmatched, namesInANote)
	if len(gaps) > 0 {
		why = "the cluster lacks, or would not show, " + text.List(unmatched, namesInANote)
	}
	if err := r.sayUnmatched(unmatched, len(saved), what, why); err != nil {
		return nil, nil, err
	}

	g := graph.New(reading.Inventory)
	restoration := repair.FromBackup(g, selected, r.checks)
	remedy := r.command("fix", "--from-backup", r.backup)
	for i := range restoration.Findings {
		restoration.Findings[i].Remedy = remedy
	}
	reading = &cli.Reading{Inventory: matched, Client: reading.Client}
	result := &audit.Result{Findings: finding.Sort(restoration.Findings), Gaps: append(gaps, restoration.Gaps...), Graph: g}
	return &inspection{Reading: reading, result: result, namespace: r.narrowedTo(), selection: selection}, &restoration.Plan, nil
}

// readBackup returns the objects that had owners, or all if none had, and words for them.
func (r *restore) readBackup(ctx context.Context) (saved []*inventory.Object, what string, err error) {
	backup, _, err := dump.Read(r.backup, dump.Options{Stdin: r.source.Env.In})
	if err != nil {
		return nil, "", err
	}
	catalog, err := r.discover(ctx)
	if err != nil {
		return nil, "", err
	}
	saved = slices.Clone(backup.Objects())
	if err := r.place(saved, &catalog); err != nil {
		return nil, "", err
	}
	if namespace := r.narrowedTo(); namespace != "" {
		if saved = slices.DeleteFunc(saved, func(o *inventory.Object) bool { return o.Namespace != namespace }); len(saved) == 0 {
			return nil, "", fmt.Errorf("the backup holds nothing in namespace %q; if it was restored there, pass --namespace-mappings OLD:%s", namespace, namespace)
		}
	}
	if owned := slices.DeleteFunc(slices.Clone(saved), func(o *inventory.Object) bool { return len(o.Owners) == 0 }); len(owned) > 0 {
		return owned, "backup's " + text.Count(len(owned), "owned object"), nil
	}
	return saved, "backup's " + text.Count(len(saved), "object"), nil
}

// gapsOver lists the gaps that may hide the object of that name.
func gapsOver(inv *inventory.Inventory, key inventory.Key) []inventory.Gap {
	if inv.ProvesAbsent(key) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(inv.Gaps), func(gap inventory.Gap) bool {
		return gap.Resource != inv.Catalog.ResourceName(key.GroupKind) && gap.Resource != "*."+key.Group ||
			gap.Namespace != "" && gap.Namespace != key.Namespace
	})
}
