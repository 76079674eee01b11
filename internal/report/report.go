// Package report turns results into tables, trees and documents. It decides
// nothing, reads nothing, and escapes all that came from a cluster or a file.
package report

import (
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// APIVersion is that of every document that the plugins print.
const APIVersion = "kubectl-owner/v1"

// Report is the document of every command that inspects or plans. A command
// embeds it to add fields of its own. Fields are only ever added.
type Report struct {
	APIVersion  string             `json:"apiVersion"`
	Kind        string             `json:"kind"`
	Cluster     *inventory.Cluster `json:"cluster,omitempty"`
	GeneratedAt time.Time          `json:"generatedAt"`
	Summary     Summary            `json:"summary"`
	Findings    []finding.Finding  `json:"findings"`
	Gaps        []inventory.Gap    `json:"gaps"`
	// Baseline is set by an audit that was given one.
	Baseline *finding.BaselineStatus `json:"baseline,omitempty"`
	// Planned is nil from a command that plans nothing.
	*Planned
}

// Summary counts what was covered and found.
type Summary struct {
	Objects  int `json:"objects"`
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	Infos    int `json:"infos"`
	// Accepted counts the findings that a baseline accepts, which the other counts leave out.
	Accepted int `json:"accepted,omitempty"`
}

// New reports on an inventory. The gaps are added to the inventory's own.
func New(inv *inventory.Inventory, findings []finding.Finding, gaps []inventory.Gap) *Report {
	return Narrow(inv, findings, slices.Concat(inv.Gaps(), gaps))
}

// Narrow is New for an answer on which only some of the inventory's gaps bear. The gaps given are all that do.
func Narrow(inv *inventory.Inventory, findings []finding.Finding, gaps []inventory.Gap) *Report {
	r := &Report{
		APIVersion:  APIVersion,
		Kind:        "Report",
		Cluster:     inv.Cluster,
		GeneratedAt: time.Now().UTC().Truncate(time.Second),
		Summary:     Summary{Objects: len(inv.Objects())},
		Gaps:        inventory.SortGaps(gaps),
	}
	r.SetFindings(findings)
	return r
}

// SetFindings replaces the findings, sorts them and counts them.
func (r *Report) SetFindings(findings []finding.Finding) {
	r.Findings = finding.Sort(findings)
	r.Summary = Summary{Objects: r.Summary.Objects}
	for _, f := range r.Findings {
		switch shownSeverity(f) {
		case accepted:
			r.Summary.Accepted++
		case finding.Error:
			r.Summary.Errors++
		case finding.Warning:
			r.Summary.Warnings++
		case finding.Info:
			r.Summary.Infos++
		}
	}
}
