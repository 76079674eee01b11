package peerpodgc

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/engine/teardown"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// document is the report, as it was before any change.
type document struct {
	*report.Report
	// Place is absent if the cloud could not be reached.
	Place     *teardown.Place `json:"place,omitempty"`
	Instances []instance      `json:"instances"`
	Totals    []*total        `json:"totals"`

	inspection *teardown.Inspection
}

type instance struct {
	ID            string            `json:"id"`
	Name          string            `json:"name"`
	Provider      string            `json:"provider"`
	Verdict       peerpod.Verdict   `json:"verdict"`
	Reason        string            `json:"reason"`
	State         vm.State          `json:"state,omitempty"`
	Size          string            `json:"size,omitempty"`
	CreatedAt     time.Time         `json:"createdAt,omitzero"`
	PeerPods      []inventory.Ref   `json:"peerPods"`
	SideResources []vm.Resource     `json:"sideResources"`
	Subnet        string            `json:"subnet,omitempty"`
	Image         string            `json:"image,omitempty"`
	Tags          map[string]string `json:"tags,omitempty"`
	// Evidence is given for an unclaimed VM, and Disks for one that was to be torn down.
	Evidence string    `json:"evidence,omitempty"`
	Disks    []vm.Disk `json:"disks,omitempty"`
}

// total counts the VMs of one verdict and size.
type total struct {
	Verdict  peerpod.Verdict `json:"verdict"`
	Size     string          `json:"size"`
	Count    int             `json:"count"`
	TornDown int             `json:"tornDown"`
}

func newDocument(inspection *teardown.Inspection) *document {
	d := &document{
		Report: report.Narrow(inspection.Survey.Here, slices.Clone(inspection.Findings), slices.Clone(inspection.Gaps)),
		Place:  inspection.Place, Instances: []instance{}, Totals: []*total{}, inspection: inspection,
	}
	for _, j := range inspection.Judgements {
		i := instance{
			ID: j.ID, Name: j.Name, Provider: j.Provider, Verdict: j.Verdict, Reason: j.Reason, State: j.State, Size: j.Size,
			CreatedAt: j.Created.UTC(), PeerPods: []inventory.Ref{}, SideResources: append([]vm.Resource{}, j.Resources...),
			Subnet: j.Subnet, Image: j.Image, Tags: j.Tags,
		}
		if j.Batch != nil {
			i.Evidence = j.Batch.Evidence
		}
		for _, peerPod := range j.PeerPods {
			i.PeerPods = append(i.PeerPods, peerPod.Ref())
		}
		d.Instances = append(d.Instances, i)
		d.totalOf(j).Count++
	}
	slices.SortFunc(d.Totals, func(a, b *total) int {
		return cmp.Or(
			cmp.Compare(slices.Index(peerpod.Verdicts, a.Verdict), slices.Index(peerpod.Verdicts, b.Verdict)), cmp.Compare(a.Size, b.Size))
	})
	return d
}

func (d *document) totalOf(j peerpod.Judgement) *total {
	for _, t := range d.Totals {
		if t.Verdict == j.Verdict && t.Size == j.Size {
			return t
		}
	}
	d.Totals = append(d.Totals, &total{Verdict: j.Verdict, Size: j.Size})
	return d.Totals[len(d.Totals)-1]
}

// addDisks adds those that were read for the plan.
func (d *document) addDisks() {
	for i, j := range d.inspection.Judgements {
		d.Instances[i].Disks = j.Disks
	}
}

// markTornDown counts the VMs that this run removed, and returns them together with the PeerPods.
func (d *document) markTornDown(outcomes []change.Outcome) map[inventory.Ref]bool {
	removed := map[inventory.Ref]bool{}
	for _, outcome := range outcomes {
		removed[outcome.Object] = outcome.Status == plan.Done
	}
	for _, j := range d.inspection.Judgements {
		if removed[j.Ref()] {
			d.totalOf(j).TornDown++
		}
	}
	return removed
}
