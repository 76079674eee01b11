package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const (
	// widestAligned is the longest name after which the reasons still line up.
	widestAligned = 56
	// narrowestNote is the least room that a note is wrapped to, however deep its object.
	narrowestNote = 30
)

// Impact draws what a deletion comes to as a tree, from the requests down and worst first. A large one folds, unless Wide.
func (p *Page) Impact(r *predict.Impact) {
	if p.NoHeaders {
		p.rows(r.Objects)
		return
	}
	notes := notesOf(r)
	lines, folded := layOut(forestOf(r, notes), p.Wide)
	p.drawCascade(lines)
	if len(notes.apart) > 0 && len(lines) > 0 {
		p.Blank()
	}
	for _, n := range firstNotes(notes.apart, p.Wide) {
		p.drawNote("", n)
	}
	if p.Wide && len(r.Objects) > 1 {
		p.Blank()
		p.counts(r.Counts)
	} else if folded {
		p.Blank()
		p.Indent(0, Cell{"By kind: " + commonestKinds(r.Counts) + ". -o wide shows every object.", Quiet})
	}
}

// rows is the form for scripts: a line for each object, whole, and no tree.
func (p *Page) rows(objects []predict.Reached) {
	rows := make([]Row, len(objects))
	for i, o := range slices.SortedStableFunc(slices.Values(objects), func(a, b predict.Reached) int {
		return cmp.Or(cmp.Compare(b.Worst().Harm(), a.Worst().Harm()), cmp.Compare(a.Object.Kind, b.Object.Kind))
	}) {
		rows[i].Cells = []Cell{{outcomeWord(o), outcomeTone(o)}, {Text: o.Object.String()}, {Text: o.Reason}}
	}
	p.Table([]string{"FATE", "OBJECT", "REASON"}, rows)
}

func widthOf(s string) int { return twwidth.Width(text.Printable(s)) }

func (p *Page) drawCascade(lines []cascadeLine) {
	var outcomes, names int
	for _, line := range lines {
		outcomes = max(outcomes, widthOf(line.outcome.Text)+len(gutter))
		if width := widthOf(line.lead + line.name.Text); width <= widestAligned && line.reason != "" {
			names = max(names, width)
		}
	}
	for _, line := range lines {
		pieces := []Cell{line.outcome, {Text: strings.Repeat(" ", outcomes-widthOf(line.outcome.Text))}, {line.lead, Quiet}, line.name}
		margin := strings.Repeat(" ", outcomes) + line.stem
		name := widthOf(line.lead + line.name.Text)
		room := p.Width - outcomes - name - len(gutter) - widthOf(line.reason)
		switch padding := max(0, names-name); {
		case line.reason == "":
			p.Line(pieces...)
		case p.Width == 0 || room >= padding:
			p.Line(append(pieces, Cell{Text: strings.Repeat(" ", padding) + gutter}, Cell{line.reason, Quiet})...)
		case room >= 0:
			p.Line(append(pieces, Cell{Text: gutter}, Cell{line.reason, Quiet})...)
		default: // a reason that was cut could lose the very owner or finalizer that it names
			p.Line(pieces...)
			p.hang(margin, "", Cell{line.reason, Quiet})
		}
		for _, n := range firstNotes(line.notes, p.Wide) {
			p.drawNote(margin, n)
		}
	}
}

func (p *Page) drawNote(margin string, n note) {
	p.hang(margin, "! ", Cell{n.text, n.weight.tone()})
	if n.remedy != "" {
		p.Line(Cell{margin, Quiet}, Cell{Text: "    "}, Cell{n.remedy, Runnable})
	}
}

// hang wraps a paragraph behind a margin, which carries the tree's lines on, with a mark on its first line.
func (p *Page) hang(margin, mark string, paragraph Cell) {
	room := 0
	if p.Width > 0 {
		room = max(narrowestNote, p.Width-widthOf(margin+mark))
	}
	for line := range wrapped(paragraph.Text, room) {
		p.write(p.paint(Quiet, margin) + p.paint(paragraph.Tone, mark+line) + "\n")
		mark = strings.Repeat(" ", len(mark))
	}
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

// commonestKinds reads "5,000 Pods, 200 Secrets and 3 more kinds".
func commonestKinds(counts []predict.Count) string {
	const named = 8
	size := func(c predict.Count) int { return c.Deleted + c.SomeDeleted + c.Unknown + c.Stuck + c.Kept }
	counts = slices.SortedStableFunc(slices.Values(counts), func(a, b predict.Count) int { return cmp.Compare(size(b), size(a)) })
	var kinds []string
	for _, c := range counts[:min(named, len(counts))] {
		kinds = append(kinds, countOfKind(size(c), "", c.Kind))
	}
	if more := len(counts) - named; more > 0 {
		kinds = append(kinds, text.Count(more, "more kind"))
	}
	return text.List(kinds, len(kinds))
}

// countOfKind leaves alone a kind whose name is a plural already.
func countOfKind(n int, adjective, kind string) string {
	if kind == "Endpoints" {
		return text.Number(n) + " " + adjective + kind
	}
	return text.Count(n, adjective+kind)
}
