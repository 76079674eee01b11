package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const (
	gutter       = "  "
	noteIndent   = 4
	narrowestCut = 16
)

// Row is one line of a table, and what is said beneath it.
type Row struct {
	Cells []Cell
	// Notes are wrapped beneath the row: the place for sentences, which a cell would cut.
	Notes []Cell
	// Command is offered beneath the notes.
	Command string
	// After closes the row, for example by counting the alike rows that were left out.
	After string
}

// Cells makes plain cells.
func Cells(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, t := range texts {
		cells[i].Text = t
	}
	return cells
}

// Table writes rows as kubectl does. On a terminal the widest columns are cut to fit, unless Wide.
func (p *Page) Table(headers []string, rows []Row) {
	if !p.NoHeaders {
		heading := Row{Cells: Cells(headers...)}
		for i := range heading.Cells {
			heading.Cells[i].Tone = Strong
		}
		rows = append([]Row{heading}, rows...)
	}
	for i, line := range p.align(rows, p.columnWidths(len(headers), rows)) {
		// The library pads the last column too, and follows a coloured one with a reset of its own.
		p.write(strings.TrimRight(strings.TrimSuffix(line, reset), " ") + "\n")
		if !p.NoHeaders {
			p.beneath(rows[i])
		}
	}
}

func (p *Page) beneath(row Row) {
	for _, note := range row.Notes {
		p.Indent(noteIndent, note)
	}
	if row.Command != "" {
		p.Command(noteIndent+2, row.Command)
	}
	if row.After != "" {
		p.Indent(noteIndent, Cell{row.After, Strong})
	}
}

// columnWidths takes from the widest columns alone. tablewriter's own limits narrow the short ones
// too, which cuts a check's name or a fate: see BenchmarkTable.
func (p *Page) columnWidths(columns int, rows []Row) []int {
	widths := make([]int, columns)
	for _, row := range rows {
		for i, cell := range row.Cells {
			widths[i] = max(widths[i], twwidth.Width(text.Printable(cell.Text)))
		}
	}
	if p.Width == 0 || p.Wide || p.NoHeaders {
		return widths
	}
	excess := len(gutter)*(columns-1) - p.Width
	for _, width := range widths {
		excess += width
	}
	for ; excess > 0 && slices.Max(widths) > narrowestCut; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

// align returns one line for each row.
func (p *Page) align(rows []Row, widths []int) []string {
	if len(rows) == 0 {
		return nil
	}
	var out strings.Builder
	table := tablewriter.NewTable(&out,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: gutter, Overwrite: true}),
		tablewriter.WithRowAlignment(tw.AlignLeft),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithTrimSpace(tw.Off),
	)
	for _, row := range rows {
		cells := make([]string, len(row.Cells))
		for i, cell := range row.Cells {
			shown := cmp.Or(text.Printable(cell.Text), "-")
			if twwidth.Width(shown) > widths[i] && widths[i] > 0 {
				shown = twwidth.Truncate(shown, widths[i], "…")
			}
			cells[i] = p.paint(cell.Tone, shown)
		}
		p.err = cmp.Or(p.err, table.Append(cells))
	}
	p.err = cmp.Or(p.err, table.Render())
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}
