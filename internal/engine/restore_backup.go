package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// CompareWithBackup finds the references that live objects have lost, and plans to put them back.
func CompareWithBackup(ctx context.Context, from source.Source, r RestoreRequest) (*Audited, *plan.Plan, error) {
	backup, err := source.Source{Files: r.Files, Stdin: from.Stdin}.Read(ctx, source.Options{})
	if err != nil {
		return nil, nil, err
	}
	saved, what, err := r.ownedIn(ctx, from, backup.Inventory)
	if err != nil {
		return nil, nil, err
	}
	reading, err := readAround(ctx, from, saved)
	if err != nil {
		return nil, nil, err
	}
	chosen, err := r.selectIn(reading.Inventory)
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
		case o != nil && chosen.Has(o.Key(), o.Labels):
			selected = append(selected, was)
			matched.Add(o)
		case o == nil:
			unmatched = append(unmatched, was.String())
			gaps = append(gaps, reading.GapsOver(was.Key())...)
		}
	}
	why := "the cluster has no " + text.List(unmatched, namesInANote)
	if len(gaps) > 0 {
		why = "the cluster lacks, or would not show, " + text.List(unmatched, namesInANote)
	}
	note, err := describeMatches(len(unmatched), len(saved), what, why)
	if err != nil {
		return nil, nil, err
	}

	restoration, err := Predict(ctx, reading, func(model *predict.Model) (*repair.Restoration, error) {
		return repair.FromBackup(model, selected, r.Checks), nil
	})
	if err != nil {
		return nil, nil, err
	}
	for i := range restoration.Findings {
		if check := restoration.Findings[i].Check; check != audit.ClaimLost && check != audit.VolumeReleased {
			restoration.Findings[i].Remedy = r.Command("fix", "--from-backup")
		}
	}
	return &Audited{
		Answer:    answerOn(matched, restoration.Findings, slices.Concat(backup.Gaps(), gaps, restoration.Gaps)...),
		Namespace: r.Namespace, Resources: len(matched.Kinds()), Matched: note,
	}, &restoration.Plan, nil
}

// ownedIn returns the backup's claims and its objects that had owners, or all if none had, and words for them.
func (r RestoreRequest) ownedIn(ctx context.Context, from source.Source, backup *inventory.Inventory) (saved []*inventory.Object, what string, err error) {
	cluster, err := from.Discover(ctx, "")
	if err != nil {
		return nil, "", err
	}
	saved = slices.Clone(backup.Objects())
	if err := r.place(saved, &cluster.Catalog); err != nil {
		return nil, "", err
	}
	if namespace := r.Namespace; namespace != "" {
		if saved = slices.DeleteFunc(saved, func(o *inventory.Object) bool { return o.Namespace != namespace }); len(saved) == 0 {
			return nil, "", fmt.Errorf("the backup holds nothing in namespace %q; if it was restored there, pass --namespace-mappings OLD:%s", namespace, namespace)
		}
	}
	if owned := slices.DeleteFunc(slices.Clone(saved), func(o *inventory.Object) bool { return len(o.Owners) == 0 && o.GroupKind() != graph.Claim }); len(owned) > 0 {
		what = "backup's " + text.Count(len(owned), "owned object")
		if slices.ContainsFunc(owned, func(o *inventory.Object) bool { return len(o.Owners) == 0 }) {
			what += " and claims"
		}
		return owned, what, nil
	}
	return saved, "backup's " + text.Count(len(saved), "object"), nil
}
