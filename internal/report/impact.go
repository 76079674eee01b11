package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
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
	p.outside(r.Outside)
	if len(r.Admission) > 0 {
		p.Blank()
		p.Indent(0, Cell{"Admission:", Caution})
		for _, a := range r.Admission {
			p.Indent(2, Cell{Text: a.Message})
		}
	}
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

// outcomeWord is what becomes of the object in the end. What it waits for is in its reason.
func outcomeWord(o predict.Reached) string {
	switch {
	case o.Recreated:
		return "recreated"
	case o.Choice != nil:
		return text.Number(o.Choice.Deleted) + " of these " + text.Number(o.Choice.Among) + " deleted"
	case o.Worst() == finding.SomeDeleted:
		return "deleted if picked"
	case o.Worst() == finding.Unknown:
		return "may be deleted"
	default:
		return string(o.Worst())
	}
}

func outcomeTone(o predict.Reached) Tone {
	if o.Recreated || o.Worst() == finding.SomeDeleted {
		return Caution
	}
	return FateTone(o.Worst())
}

func (p *Page) reached(objects []predict.Reached) {
	var rows []Row
	for _, alike := range runs(objects, func(a, b predict.Reached) int {
		return cmp.Or(
			cmp.Compare(b.Worst().Harm(), a.Worst().Harm()), cmp.Compare(a.Object.Kind, b.Object.Kind),
			cmp.Compare(outcomeWord(a), outcomeWord(b)),
		)
	}) {
		shown, more := p.first(len(alike))
		for _, o := range alike[:shown] {
			rows = append(rows, Row{Cells: []Cell{{outcomeWord(o), outcomeTone(o)}, {Text: o.Object.String()}, {Text: o.Reason}}})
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

// countColumns are the outcomes that objects are counted by.
var countColumns = []struct {
	word  string
	count func(predict.Count) int
}{
	{"deleted", func(c predict.Count) int { return c.Deleted - c.Recreated }},
	{"recreated", func(c predict.Count) int { return c.Recreated }},
	{"deleted if picked", func(c predict.Count) int { return c.SomeDeleted }},
	{"may be deleted", func(c predict.Count) int { return c.Unknown }},
	{"stuck", func(c predict.Count) int { return c.Stuck }},
	{"kept", func(c predict.Count) int { return c.Kept }},
}

// counts has a column for each outcome that some object has.
func (p *Page) counts(counts []predict.Count) {
	headers, rows := []string{"KIND"}, make([]Row, len(counts))
	for i, c := range counts {
		rows[i].Cells = Cells(c.Kind)
	}
	for _, column := range countColumns {
		if slices.ContainsFunc(counts, func(c predict.Count) bool { return column.count(c) > 0 }) {
			headers = append(headers, strings.ToUpper(column.word))
			for i, c := range counts {
				rows[i].Cells = append(rows[i].Cells, Cell{Text: text.Number(column.count(c))})
			}
		}
	}
	p.Table(headers, rows)
}

func (p *Page) outside(losses []controller.Outside) {
	if len(losses) == 0 {
		return
	}
	p.Blank()
	p.Indent(0, Cell{"Outside the cluster:", Bad})
	for _, alike := range runs(losses, func(a, b controller.Outside) int { return cmp.Compare(a.What, b.What) }) {
		shown, more := p.first(len(alike))
		for _, loss := range alike[:shown] {
			proviso := ""
			if loss.Uncertain {
				proviso = ", if it goes"
			}
			p.Indent(2, Cell{Text: loss.Object.String() + proviso + ": " + loss.Message})
		}
		if more > 0 {
			p.Indent(2, Cell{moreOf(more, string(alike[0].What)), Strong})
		}
	}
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
	for _, column := range countColumns {
		if n := column.count(total); n > 0 {
			parts = append(parts, text.Number(n)+" "+column.word)
		}
	}
	return text.Count(len(r.Objects), "object") + ": " + text.List(parts, len(parts))
}

// DataVerdict writes the one line on whether data is destroyed. With gaps, the answer covers only what was read.
func (p *Page) DataVerdict(r *predict.Impact, gaps bool) {
	certain, possible := map[string]int{}, map[string]int{}
	for _, loss := range r.DataLosses() {
		if loss.Uncertain {
			possible[string(loss.What)]++
		} else {
			certain[string(loss.What)]++
		}
	}
	secrets := 0
	for _, stake := range r.Data {
		if stake.Object.Kind == "Secret" {
			secrets++
		}
	}
	tally := func(counts map[string]int) string {
		var parts []string
		for _, what := range slices.Sorted(maps.Keys(counts)) {
			parts = append(parts, text.Count(counts[what], what))
		}
		return text.List(parts, len(parts))
	}
	verdict := Cell{"No data is destroyed", Strong}
	switch {
	case len(certain) > 0 && len(possible) > 0:
		verdict = Cell{"Data is destroyed: " + tally(certain) + ", and perhaps " + tally(possible) + " more", Bad}
	case len(certain) > 0:
		verdict = Cell{"Data is destroyed: " + tally(certain), Bad}
	case len(possible) > 0:
		verdict = Cell{"Data may be destroyed: " + tally(possible), Bad}
	case gaps:
		verdict = Cell{"Whether data is destroyed is not known. Nothing that could be read and followed destroys any", Caution}
	case secrets > 0:
		verdict = Cell{"No data on a volume is destroyed, but the values of " + text.Count(secrets, "Secret") + " are at stake", Caution}
	}
	p.Indent(0, Cell{verdict.Text + ".", verdict.Tone})
}
