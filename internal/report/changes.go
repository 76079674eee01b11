package report

import (
	"encoding/json"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// Planned is what a command that plans adds to its report.
type Planned struct {
	// Run is the ID that undo takes; absent if nothing was written.
	Run       string           `json:"run,omitempty"`
	Changes   []Change         `json:"changes"`
	LeftAlone []plan.LeftAlone `json:"leftAlone"`
	Warnings  []string         `json:"warnings"`
}

// Change is one change, and how far it got. It holds no sensitive value.
type Change struct {
	Action plan.Action   `json:"action"`
	Object inventory.Ref `json:"object"`
	Reason string        `json:"reason"`
	Status plan.Status   `json:"status"`
	// Message says why it was skipped or failed.
	Message      string          `json:"message,omitempty"`
	Edits        []plan.Edit     `json:"edits"`
	Manifest     json.RawMessage `json:"manifest,omitempty"`
	Fate         *plan.Fates     `json:"fate,omitempty"`
	Irreversible string          `json:"irreversible,omitempty"`
	Warnings     []string        `json:"warnings"`
	Remedy       string          `json:"remedy,omitempty"`
}

// NewChange reports on a change.
func NewChange(c *plan.Change, status plan.Status, message string) Change {
	edits := append([]plan.Edit{}, c.Edits...)
	for i := range edits {
		if edits[i].Sensitive {
			edits[i].Old, edits[i].New = nil, nil
		}
	}
	if c.Rewrite != nil {
		edits = append(edits, plan.Edit{Path: []string{"data", c.Rewrite.Key}, Sensitive: true})
	}
	return Change{
		Action: c.Action, Object: c.Object, Reason: c.Reason(), Status: status, Message: message, Edits: edits,
		Manifest: c.Manifest, Fate: c.Fate, Irreversible: c.Irreversible, Warnings: append([]string{}, c.Warnings...), Remedy: c.Remedy,
	}
}

// NewPlanned reports on a plan, with its lists sorted.
func NewPlanned(p *plan.Plan, changes []Change, run string) *Planned {
	planned := &Planned{
		Run: run, Changes: append([]Change{}, changes...),
		LeftAlone: append([]plan.LeftAlone{}, p.LeftAlone...), Warnings: append([]string{}, p.Warnings...),
	}
	slices.SortStableFunc(planned.Changes, func(a, b Change) int { return inventory.CompareRefs(a.Object, b.Object) })
	slices.SortStableFunc(planned.LeftAlone, func(a, b plan.LeftAlone) int { return inventory.CompareRefs(a.Object, b.Object) })
	return planned
}
