package report

import (
	"cmp"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const (
	mostAlikeUnfolded = 5
	examplesOfFolded  = 2
	affectedNamed     = 3
)

// Findings writes sorted findings as a table, with each one's message and remedy
// beneath it. Alike findings fold, so that thousands cannot bury a few.
func (p *Page) Findings(findings []finding.Finding) {
	if len(findings) == 0 {
		return
	}
	headers, rows := p.FindingRows(findings)
	if fate := slices.Index(headers, "FATE"); p.NoFates {
		headers = slices.Delete(headers, fate, fate+1)
		for i := range rows {
			rows[i].Cells = slices.Delete(rows[i].Cells, fate, fate+1)
		}
	}
	p.Table(headers, rows)
}

// FindingRows returns the table that Findings writes, for a caller that adds a column.
func (p *Page) FindingRows(findings []finding.Finding) (headers []string, rows []Row) {
	headers = []string{"SEVERITY", "CHECK", "FATE", "NAMESPACE", "OBJECT"}
	if p.Wide {
		headers = append(headers, "OWNER", "AFFECTS", "MESSAGE", "REMEDY")
	}
	if p.Wide || p.NoHeaders {
		for _, f := range findings {
			rows = append(rows, p.findingRow(f))
		}
		return headers, rows
	}
	for _, alike := range groupAlike(findings) {
		shown := alike
		if len(alike) > mostAlikeUnfolded {
			shown = alike[:examplesOfFolded]
		}
		for _, f := range shown {
			rows = append(rows, p.findingRow(f))
		}
		rows[len(rows)-1].After = describeFolded(alike[len(shown):])
	}
	return headers, rows
}

func (p *Page) findingRow(f finding.Finding) Row {
	cells := []Cell{
		{string(shownSeverity(f)), SeverityTone(shownSeverity(f))},
		{Text: f.Check},
		{string(f.Worst()), FateTone(f.Worst())},
		{Text: f.Object.Namespace},
		{Text: f.Object.Kind + "/" + f.Object.Name},
	}
	if p.Wide {
		owner := ""
		if f.Owner != nil {
			owner = f.Owner.Kind + "/" + f.Owner.Name
		}
		return Row{Cells: append(cells, Cells(owner, text.Number(len(f.Affects)), f.Message, f.Remedy)...)}
	}
	if f.Accepted != "" {
		return Row{Cells: cells, Notes: []Cell{{f.Accepted, Quiet}}}
	}
	notes := Cells(f.Message)
	if timing := f.Timing(); timing != "" && !p.NoFates && !p.untimed {
		notes = append(notes, Cell{timing, Quiet})
	}
	return Row{Cells: cells, Notes: append(notes, describeAffected(f.Affects)...), Command: f.Remedy}
}

func describeAffected(affects []finding.Affected) []Cell {
	var notes []Cell
	for _, group := range []struct {
		fate finding.Fate
		lead string
	}{
		{finding.Deleted, "Deleted with it: "}, {finding.Stuck, "Stuck because of it: "}, {finding.Unknown, "May go with it: "},
	} {
		var names []string
		for _, a := range affects {
			if a.Worst() == group.fate {
				names = append(names, a.Object.String())
			}
		}
		if len(names) > 0 {
			notes = append(notes, Cell{group.lead + text.List(names, affectedNamed) + ".", FateTone(group.fate)})
		}
	}
	return notes
}

// groupAlike keeps the order of each group's first finding.
func groupAlike(findings []finding.Finding) [][]finding.Finding {
	type likeness struct {
		check, kind, ownerKind string
		severity               finding.Severity
		outcome                finding.Outcome
	}
	return groupBy(findings, func(f finding.Finding) likeness {
		return likeness{f.Check, f.Object.Kind, cmp.Or(f.Owner, &inventory.Ref{}).Kind, shownSeverity(f), f.Outcome}
	})
}

func describeFolded(folded []finding.Finding) string {
	if len(folded) == 0 {
		return ""
	}
	var namespaces []string
	for _, f := range folded {
		namespaces = append(namespaces, f.Object.Namespace)
	}
	where := ""
	if namespaces = slices.Compact(namespaces); namespaces[0] != "" {
		where = " in " + text.List(namespaces, affectedNamed)
	}
	return "… and " + text.Number(len(folded)) + " more alike" + where + "; -o wide lists them all."
}

// Tally reads "No findings", or "2 errors and 1 warning".
func (s Summary) Tally() string {
	var counts []string
	for _, count := range []struct {
		n    int
		noun string
	}{{s.Errors, "error"}, {s.Warnings, "warning"}, {s.Infos, "note"}} {
		if count.n > 0 {
			counts = append(counts, text.Count(count.n, count.noun))
		}
	}
	switch {
	case s.Accepted > 0 && len(counts) > 0:
		return text.List(counts, len(counts)) + " (and " + text.Number(s.Accepted) + " accepted)"
	case s.Accepted > 0:
		return "No new findings (" + text.Number(s.Accepted) + " accepted)"
	}
	return cmp.Or(text.List(counts, len(counts)), "No findings")
}

// Names writes the object of each finding that is not accepted, once, as kubectl's -o name does.
func (p *Page) Names(findings []finding.Finding) {
	seen := map[inventory.Ref]bool{}
	for _, f := range findings {
		if !seen[f.Object] && f.Accepted == "" {
			seen[f.Object] = true
			p.Line(Cell{Text: f.Object.TypeName()})
		}
	}
}
