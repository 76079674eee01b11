// Package migrate answers what the NNF data mover's ConfigMap becomes, and whether a cluster's
// profiles agree with it. It reads the file or the cluster, and has package datamover decide.
package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/datamover"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// Request says what to convert, and how.
type Request struct {
	// Config is from a file. If it is nil, the cluster's ConfigMap is read.
	Config *datamover.Config
	// ConfigMap is NS/NAME, or empty for the places where the data mover looked.
	ConfigMap    string
	Options      datamover.Options
	DeleteSource bool
}

// Result is a migration, and what it was held against.
type Result struct {
	*datamover.Migration
	Inventory *inventory.Inventory
	// Plan is set by the function of that name. Nothing of it may be applied if a finding is blocking.
	Plan *plan.Plan
	// SourceDeleted says that an earlier run has deleted the ConfigMap, and that its profiles are in place.
	SourceDeleted bool
}

// AllGaps are those that bear on the answer. Other groups that fail say nothing about
// the data mover, and the server's dry run stands in for an unread CRD.
func (r *Result) AllGaps() []inventory.Gap {
	read := slices.DeleteFunc(slices.Clone(r.Inventory.Gaps()), func(gap inventory.Gap) bool { return !datamover.Concerns(gap) })
	return append(read, r.Gaps...)
}

// Convert needs no cluster.
func Convert(config *datamover.Config, options datamover.Options) (*Result, error) {
	options.Version = cmp.Or(options.Version, datamover.NewestVersion)
	migration, err := datamover.Convert(config, options)
	if err != nil {
		return nil, err
	}
	return &Result{Migration: migration, Inventory: inventory.New(time.Now())}, migration.WithoutCluster()
}

// Verify compares the cluster's profiles with the source, and checks their users.
func Verify(ctx context.Context, cluster source.Source, request Request) (*Result, error) {
	c, err := compare(ctx, cluster, request)
	if err != nil {
		return nil, err
	}
	if err := c.Verify(c.Inventory); err != nil {
		return nil, err
	}
	if c.missing != nil {
		c.Gaps = append(c.Gaps, inventory.Gap{
			Resource: "configmaps", Reason: inventory.NotCollected, Message: "the profiles were compared with nothing. " + c.missing.Error(),
		})
	}
	return c.Result, nil
}

// Plan plans the profiles and, if asked, the deletion of the ConfigMap once they read back equal.
func Plan(ctx context.Context, cluster source.Source, request Request) (*Result, error) {
	c, err := compare(ctx, cluster, request)
	if err != nil {
		return nil, err
	}
	if c.missing != nil {
		// A name that the user typed may be a mistake.
		if !request.DeleteSource || request.ConfigMap != "" || c.ReadsBack(c.Inventory) != nil {
			return nil, c.missing
		}
		c.Plan, c.SourceDeleted = &plan.Plan{}, true
		return c.Result, nil
	}
	if c.Plan, err = c.Migration.Plan(c.Inventory); err != nil {
		return nil, err
	}
	if request.DeleteSource && !c.Findings.Blocking() {
		profiles := c.Plan.Changes()
		c.Plan.Delete(c.configMap, "its profiles have taken over").After(profiles...).Precondition = func(ctx context.Context) error {
			cluster.Progress = nil // the changes are showing theirs
			now, err := readKinds(ctx, cluster, datamover.ProfileKind)
			if err != nil {
				return err
			}
			return c.ReadsBack(now.Inventory)
		}
	}
	return c.Result, nil
}

// comparison is a converted source beside the cluster.
type comparison struct {
	*Result
	// configMap is nil if the source is a file, or is missing.
	configMap *inventory.Object
	missing   error
}

func compare(ctx context.Context, cluster source.Source, request Request) (comparison, error) {
	var c comparison
	reading, err := read(ctx, cluster, &request.Options)
	if err != nil {
		return c, err
	}
	if request.Config == nil {
		request.Config, c.configMap, err = fetch(ctx, reading, request.ConfigMap)
		if errors.Is(err, errNoSource) {
			c.missing = err
		} else if err != nil {
			return c, err
		}
	}
	migration, err := datamover.Convert(request.Config, request.Options)
	if err != nil {
		return c, cmp.Or(c.missing, err)
	}
	c.Result = &Result{Migration: migration, Inventory: reading.Inventory}
	return c, nil
}

func readKinds(ctx context.Context, cluster source.Source, kinds ...schema.GroupKind) (*source.Reading, error) {
	return cluster.Read(ctx, source.Options{
		Kinds: func(r *inventory.Resource) bool { return slices.Contains(kinds, r.GroupKind()) },
		Needs: datamover.Needs,
	})
}

// read lists the profiles and their users, and settles the version to write.
func read(ctx context.Context, cluster source.Source, options *datamover.Options) (*source.Reading, error) {
	reading, err := readKinds(ctx, cluster, datamover.Kinds...)
	if err != nil {
		return nil, err
	}
	served := reading.Catalog.Resource(datamover.ProfileKind)
	switch {
	case served == nil && reading.Catalog.GroupFailed(datamover.ProfileKind.Group):
		return nil, fmt.Errorf("the cluster did not say what %s serves; try again", datamover.ProfileKind.Group)
	case served == nil:
		return nil, fmt.Errorf("the cluster lacks the CRD %s; install it from nnf-sos v0.1.11 or later first", datamover.ProfileCRD.Name)
	case options.Version != "" && !slices.Contains(served.Versions, options.Version):
		return nil, fmt.Errorf("--api-version: the cluster serves profiles at %s, and not at %s", strings.Join(served.Versions, ", "), options.Version)
	}
	options.Version = cmp.Or(options.Version, served.Versions[0])
	return reading, cmp.Or(
		reading.Confirm(ctx, []inventory.Key{datamover.ProfileCRD}, datamover.Needs),
		reading.Confirm(ctx, datamover.Suspected(reading.Inventory, *options), datamover.Needs),
	)
}
