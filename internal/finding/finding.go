// Package finding holds the values in which every check reports. It decides
// nothing, and imports only inventory and text.
package finding

import (
	"cmp"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	Info    Severity = "info"
	Warning Severity = "warning"
	Error   Severity = "error"
)

// Rank orders severities, from Info to Error.
func (s Severity) Rank() int { return slices.Index([]Severity{Info, Warning, Error}, s) }

// Check describes one check. A package's list of them yields its flags, help and reference page.
type Check struct {
	Name     string // stable: scripts and baselines match on it
	Severity string // as the reference page words it: "error; warning if the object is kept"
	Doc      string // what it finds
	Repair   string // what mends it
}

// Finding is one thing that is wrong with one object.
type Finding struct {
	Check    string         `json:"check"`
	Severity Severity       `json:"severity"`
	Object   inventory.Ref  `json:"object"`
	Owner    *inventory.Ref `json:"owner,omitempty"`
	// Outcome is the object's, if nobody acts.
	Outcome `json:",inline"`
	// Affects are other objects that go, or stick, because of this one.
	Affects []Affected `json:"affects"`
	// Message is a whole sentence: what is wrong, and what will happen.
	Message string `json:"message"`
	// Remedy is a command to paste, where one exists. Build it with text.Command.
	Remedy string `json:"remedy,omitempty"`
	// Accepted is the reason for which a baseline accepts the finding.
	Accepted string `json:"accepted,omitempty"`
}

// Affected is an object that a finding takes along.
type Affected struct {
	Object  inventory.Ref `json:"object"`
	Outcome `json:",inline"`
}

// Sort returns the findings worst first and the accepted last, with no list nil and no fate empty.
func Sort(findings []Finding) []Finding {
	sorted := append([]Finding{}, findings...)
	for i := range sorted {
		f := &sorted[i]
		f.Fate = cmp.Or(f.Fate, Kept)
		f.Eventually = cmp.Or(f.Eventually, f.Fate)
		f.Affects = append([]Affected{}, f.Affects...)
		slices.SortFunc(f.Affects, func(a, b Affected) int { return inventory.CompareRefs(a.Object, b.Object) })
	}
	slices.SortStableFunc(sorted, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(min(len(a.Accepted), 1), min(len(b.Accepted), 1)),
			cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), cmp.Compare(b.Worst().Harm(), a.Worst().Harm()),
			cmp.Compare(a.Check, b.Check), inventory.CompareRefs(a.Object, b.Object), cmp.Compare(a.Message, b.Message),
		)
	})
	return sorted
}
