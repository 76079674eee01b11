package dmmigrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/datamover"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// migrate works against the cluster. A nil config is fetched from it.
func (o *options) migrate(ctx context.Context, config *datamover.Config) error {
	reading, err := o.read(ctx)
	if err != nil {
		return err
	}
	var source *inventory.Object
	var sourceGone error
	if config == nil {
		config, source, err = o.fetch(ctx, reading.Client)
		if errors.Is(err, errNoSource) && (o.check || o.deleteSource) {
			sourceGone = err
		} else if err != nil {
			return err
		}
	}
	migration, err := datamover.Convert(config, o.decisions)
	if err != nil {
		return err
	}
	switch {
	case o.check:
		return o.verify(reading, migration, sourceGone)
	case sourceGone != nil && (o.configMap != "" || migration.ReadsBack(reading.Inventory) != nil):
		return sourceGone // a name that the user typed may be a mistake
	case sourceGone != nil:
		o.writes.Idle = "Nothing to change: the ConfigMap is gone already, and one profile is the default. " +
			"To compare the profiles with a saved copy, give it with -f and --check."
		document := o.document(reading.Inventory, migration)
		return o.writes.Finish(ctx, &plan.Plan{}, document.Report, document)
	default:
		return o.apply(ctx, reading, migration, source)
	}
}

// read lists the profiles and their users, and settles the version to write.
func (o *options) read(ctx context.Context) (*source.Reading, error) {
	reading, err := o.env.Cluster().Read(ctx, source.Options{
		Kinds: func(r *inventory.Resource) bool { return slices.Contains(datamover.Kinds, r.GroupKind()) },
		Needs: datamover.Needs,
	})
	if err != nil {
		return nil, err
	}
	served := reading.Catalog.Resource(datamover.ProfileKind)
	switch {
	case served == nil && reading.Catalog.GroupFailed(datamover.ProfileKind.Group):
		return nil, fmt.Errorf("the cluster did not say what %s serves; try again", datamover.ProfileKind.Group)
	case served == nil:
		return nil, fmt.Errorf("the cluster lacks the CRD %s; install it from nnf-sos v0.1.11 or later first", datamover.ProfileCRD.Name)
	case o.decisions.Version != "" && !slices.Contains(served.Versions, o.decisions.Version):
		return nil, fmt.Errorf("--api-version: the cluster serves profiles at %s, and not at %s", strings.Join(served.Versions, ", "), o.decisions.Version)
	}
	o.decisions.Version = cmp.Or(o.decisions.Version, served.Versions[0])

	err = cmp.Or(
		reading.Confirm(ctx, []inventory.Key{datamover.ProfileCRD}, datamover.Needs),
		reading.Confirm(ctx, datamover.Suspected(reading.Inventory, o.decisions), datamover.Needs),
	)
	return reading, err
}

func (o *options) verify(reading *source.Reading, migration *datamover.Migration, sourceGone error) error {
	if err := migration.Verify(reading.Inventory); err != nil {
		return err
	}
	if sourceGone != nil {
		migration.Gaps = append(migration.Gaps, inventory.Gap{
			Resource: "configmaps", Reason: inventory.NotCollected, Message: "the profiles were compared with nothing. " + sourceGone.Error(),
		})
	}
	document := o.document(reading.Inventory, migration)
	summary := fmt.Sprintf("%s in %s of the source and %s in the cluster.", document.Summary.Tally(),
		text.Count(len(migration.Profiles), "profile"), text.Count(document.Summary.Objects, "object"))
	if err := o.show(document, summary); err != nil {
		return err
	}
	return cli.Exit(o.failOn.Code(document.Report))
}

func (o *options) apply(ctx context.Context, reading *source.Reading, migration *datamover.Migration, source *inventory.Object) error {
	changes, err := migration.Plan(reading.Inventory)
	if err != nil {
		return err
	}
	document := o.document(reading.Inventory, migration)
	if migration.Findings.Blocking() {
		document.Planned = report.NewPlanned(changes, []report.Change{}, "")
		return cmp.Or(o.show(document, document.Summary.Tally()+", so nothing was written."), error(cli.ExitFindings))
	}
	if o.deleteSource {
		profiles := changes.Changes()
		changes.Delete(source, "its profiles have taken over").After(profiles...).Precondition = func(ctx context.Context) error {
			return readBack(ctx, reading.Client, migration)
		}
	}
	// Whoever is about to be asked must see the findings first, whatever the format.
	if !o.output.Structured() || o.env.Interactive() && !o.writes.Yes {
		page := o.output.Prose()
		describe(page, page, document)
	}
	o.writes.Idle = "Nothing to change: " + text.Count(len(migration.Profiles), "profile") + " in " + o.decisions.Namespace + " already match the source."
	return o.writes.Finish(ctx, changes, document.Report, document, o.failOn.Code(document.Report))
}

func readBack(ctx context.Context, client *live.Client, migration *datamover.Migration) error {
	inv, err := client.Read(ctx, live.Options{
		Kinds: func(r *inventory.Resource) bool { return r.GroupKind() == datamover.ProfileKind },
		Needs: datamover.Needs,
	})
	if err != nil {
		return err
	}
	return migration.ReadsBack(inv)
}
