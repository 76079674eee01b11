package report

import (
	"cmp"
	"slices"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// alikeShown is how many objects of one kind and outcome are listed before the rest are counted.
const alikeShown = 10

// Impact writes what a deletion comes to: the objects, worst first, their counts, and the data at stake.
func (p *Page) Impact(r *predict.Impact) {
	p.reached(r.Objects)
	if p.NoHeaders {
		return
	}
	if len(r.Objects) > 1 {
		p.Blank()
		p.counts(r.Counts)
	}
	p.dataAtStake(r.Data)
	if len(r.LeftBehind) > 0 {
		p.Blank()
		p.Indent(0, Cell{"Left behind, with their data:", Strong})
		shown, more := p.first(len(r.LeftBehind))
		for _, left := range r.LeftBehind[:shown] {
			p.Indent(2, Cell{Text: left.Object.String() + ", of " + left.StatefulSet.String()})
		}
		if more > 0 {
			p.Indent(2, Cell{moreOf(more, "claim"), Strong})
		}
	}
}

// first divides a number of alike lines into those to show and those to count.
func (p *Page) first(lines int) (shown, more int) {
	if p.Wide || p.NoHeaders || lines <= alikeShown {
		return lines, 0
	}
	return alikeShown, lines - alikeShown
}

func moreOf(n int, kind string) string {
	return "… " + text.Count(n, "more "+kind) + " (-o wide shows them)"
}

// runs sorts items and splits them where compare tells them apart.
func runs[T any](items []T, compare func(a, b T) int) [][]T {
	var split [][]T
	for _, item := range slices.SortedStableFunc(slices.Values(items), compare) {
		if last := len(split) - 1; last >= 0 && compare(split[last][0], item) == 0 {
			split[last] = append(split[last], item)
		} else {
			split = append(split, []T{item})
		}
	}
	return split
}

func (p *Page) reached(objects []predict.Reached) {
	var rows []Row
	for _, alike := range runs(objects, func(a, b predict.Reached) int {
		return cmp.Or(
			cmp.Compare(b.Worst().Harm(), a.Worst().Harm()), cmp.Compare(a.Object.Kind, b.Object.Kind),
			cmp.Compare(a.String(), b.String()),
		)
	}) {
		shown, more := p.first(len(alike))
		for _, o := range alike[:shown] {
			rows = append(rows, Row{Cells: []Cell{{o.String(), FateTone(o.Worst())}, {Text: o.Object.String()}, {Text: o.Reason}}})
		}
		if more > 0 {
			rows[len(rows)-1].After = moreOf(more, alike[0].Object.Kind)
		}
	}
	headers := []string{"FATE", "OBJECT", "REASON"}
	// A reason that was cut could lose the very owner or finalizer that it names.
	if !p.fits(rows, len(headers)) {
		headers = headers[:2]
		for i := range rows {
			rows[i].Cells, rows[i].Notes = rows[i].Cells[:2], []Cell{{rows[i].Cells[2].Text, Quiet}}
		}
	}
	p.Table(headers, rows)
}

func (p *Page) fits(rows []Row, columns int) bool {
	widths := p.columnWidths(columns, rows)
	return !slices.ContainsFunc(rows, func(row Row) bool {
		return twwidth.Width(text.Printable(row.Cells[columns-1].Text)) > widths[columns-1] ||
			twwidth.Width(text.Printable(row.Cells[columns-2].Text)) > widths[columns-2]
	})
}

func (p *Page) counts(counts []predict.Count) {
	rows := make([]Row, len(counts))
	for i, c := range counts {
		rows[i].Cells = Cells(c.Kind, text.Number(c.Deleted)+stuckForNow(c), text.Number(c.Stuck), text.Number(c.Kept), text.Number(c.Unknown))
	}
	p.Table([]string{"KIND", "DELETED", "STUCK", "KEPT", "UNKNOWN"}, rows)
}

func (p *Page) dataAtStake(data []predict.AtStake) {
	if len(data) == 0 {
		return
	}
	p.Blank()
	p.Indent(0, Cell{"Data at stake:", Bad})
	for _, alike := range runs(data, func(a, b predict.AtStake) int {
		return cmp.Or(cmp.Compare(a.Object.Kind, b.Object.Kind), cmp.Compare(a.ReclaimPolicy, b.ReclaimPolicy))
	}) {
		shown, more := p.first(len(alike))
		for _, stake := range alike[:shown] {
			proviso := ""
			if stake.Eventually != finding.Deleted {
				proviso = ", if it goes"
			}
			p.Indent(2, Cell{Text: stake.Object.String() + proviso + ": " + stake.Message})
		}
		if more > 0 {
			p.Indent(2, Cell{moreOf(more, alike[0].Object.Kind), Strong})
		}
	}
}

// ImpactTally reads "5 objects: 4 deleted and 1 kept".
func ImpactTally(r *predict.Impact) string {
	total := r.Total()
	var parts []string
	add := func(n int, fate string) {
		if n > 0 {
			parts = append(parts, text.Number(n)+" "+fate)
		}
	}
	add(total.Deleted, "deleted"+stuckForNow(total))
	add(total.Stuck, "stuck")
	add(total.Kept, "kept")
	add(total.Unknown, "unknown")
	return text.Count(len(r.Objects), "object") + ": " + text.List(parts, len(parts))
}

func stuckForNow(c predict.Count) string {
	if c.StuckForNow == 0 {
		return ""
	}
	return " (" + text.Number(c.StuckForNow) + " stuck for now)"
}
