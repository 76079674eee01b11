package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/gate"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

// PreviewCheckPrefix goes before the names of the gate's checks in a preview.
const PreviewCheckPrefix = "change-"

// PreviewOptions are what every preview is held to.
type PreviewOptions struct {
	Gate gate.Options
	// MaxAge is the age past which a snapshot is a gap.
	MaxAge time.Duration
}

// Previewed is what a change would delete. Its findings are the reasons not to make it.
type Previewed struct {
	*Impacted
	// Subject names the change within a sentence.
	Subject string
	// AllMeant says that nothing was taken to be someone else's.
	AllMeant bool
	// Applications are those that are synced.
	Applications []inventory.Ref
	// Snapshot is set if one was read.
	Snapshot *SnapshotAge
	Warnings []string
}

// SnapshotAge is how far behind the cluster an answer may be.
type SnapshotAge struct {
	TakenAt    time.Time `json:"takenAt"`
	AgeSeconds int64     `json:"ageSeconds"`
}

// String reads "3 hours old".
func (a SnapshotAge) String() string {
	if a.AgeSeconds < 60 {
		return "less than a minute old"
	}
	return humanize.RelTime(a.TakenAt, a.TakenAt.Add(time.Duration(a.AgeSeconds)*time.Second), "old", "")
}

// judge holds a change to the gate. Unless the change says otherwise, its own objects are those that it asks for itself.
func (o PreviewOptions) judge(reading *source.Reading, impacted *Impacted, change gate.Change) (*Previewed, error) {
	policy, err := o.Gate.Resolve(reading.Inventory)
	if err != nil {
		return nil, err
	}
	change.CheckPrefix, change.Inventory, change.Impact = PreviewCheckPrefix, reading.Inventory, impacted.Impact
	allMeant := change.Made != nil
	if !allMeant {
		requested := impacted.Impact.Requested()
		change.Made, change.NotMade = func(o *inventory.Object) bool { return requested[o] }, "is not among what the change removes"
	}
	verdict, err := policy.Judge(change)
	if err != nil {
		return nil, err
	}
	previewed := &Previewed{Impacted: impacted, Subject: change.Subject, AllMeant: allMeant, Warnings: verdict.Warnings()}
	previewed.Findings = verdict.Findings
	if !reading.Live() && reading.Catalog.Discovered {
		age := max(0, time.Since(reading.ReadAt))
		previewed.Snapshot = &SnapshotAge{reading.ReadAt, int64(age.Seconds())}
		if age > o.MaxAge {
			verdict.Gaps = append(verdict.Gaps, inventory.Gap{
				Resource: "*", Reason: inventory.NotInDump, Message: fmt.Sprintf("the snapshot is %s, which is past --max-age; take a new one", previewed.Snapshot),
			})
		}
	}
	previewed.Gaps = inventory.SortGaps(slices.Concat(previewed.Gaps, verdict.Gaps))
	return previewed, nil
}

// ManifestsOf are the objects of some files, as the rules take them.
func ManifestsOf(documents []dump.Document) []controller.Manifest {
	all := make([]controller.Manifest, len(documents))
	for i, document := range documents {
		all[i] = controller.Manifest{Object: document.Object, Body: document.JSON}
	}
	return all
}
