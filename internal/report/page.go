package report

import (
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Tone is a colour by its meaning, the same in every plugin.
type Tone int

// The tones, by their ANSI codes.
const (
	Plain    Tone = 0
	Bad      Tone = 31
	Caution  Tone = 33
	Good     Tone = 32
	Runnable Tone = 36
	Quiet    Tone = 2
	Strong   Tone = 1
)

const reset = "\x1b[0m"

// SeverityTone is the colour of a severity.
func SeverityTone(s finding.Severity) Tone {
	return map[finding.Severity]Tone{finding.Error: Bad, finding.Warning: Caution}[s]
}

// FateTone is the colour of a fate.
func FateTone(f finding.Fate) Tone {
	return map[finding.Fate]Tone{finding.Deleted: Bad, finding.Stuck: Caution, finding.Unknown: Caution}[f]
}

// Cell is a piece of text, not yet escaped, and its colour.
type Cell struct {
	Text string
	Tone Tone
}

// Page writes for people. It escapes all the text that it is given, and keeps
// the first write error for Err.
type Page struct {
	Out    io.Writer
	Width  int // of the terminal; 0 when there is none, and nothing is wrapped or cut
	Colour bool
	// Wide asks for every row and column, uncut.
	Wide bool
	// NoHeaders asks for a table's rows alone, for a script.
	NoHeaders bool
	// NoFates leaves the FATE column out of findings, for checks that predict no deletion.
	NoFates bool

	// untimed leaves the timing out of findings about a change that has not been made, for which there is no "now".
	untimed bool
	err     error
}

// Err is the first error in writing.
func (p *Page) Err() error { return p.err }

// Line writes the pieces as one line, unwrapped.
func (p *Page) Line(pieces ...Cell) {
	var line strings.Builder
	for _, piece := range pieces {
		line.WriteString(p.paint(piece.Tone, text.Printable(piece.Text)))
	}
	p.write(line.String() + "\n")
}

// Blank writes an empty line.
func (p *Page) Blank() { p.write("\n") }

// Say writes a paragraph.
func (p *Page) Say(paragraph string) { p.Indent(0, Cell{Text: paragraph}) }

// Indent writes an indented paragraph, wrapped to the terminal.
func (p *Page) Indent(columns int, paragraph Cell) { p.Hang(strings.Repeat(" ", columns), paragraph) }

// Hang is Indent for a paragraph whose first line starts with the lead, such as "1. ".
func (p *Page) Hang(lead string, paragraph Cell) {
	for line := range wrapped(paragraph.Text, p.Width-len(lead)) {
		p.write(lead + p.paint(paragraph.Tone, line) + "\n")
		lead = strings.Repeat(" ", len(lead))
	}
}

// wrapped escapes a paragraph, and breaks it into lines if there is room for any.
func wrapped(paragraph string, room int) iter.Seq[string] {
	body := text.Printable(paragraph)
	if room > 0 {
		body = wordwrap.WrapString(body, uint(room))
	}
	return strings.SplitSeq(body, "\n")
}

// Command writes an indented command, never wrapped, so that it can be pasted.
func (p *Page) Command(columns int, command string) {
	p.Line(Cell{Text: strings.Repeat(" ", columns)}, Cell{command, Runnable})
}

func (p *Page) paint(tone Tone, s string) string {
	if !p.Colour || tone == Plain {
		return s
	}
	return fmt.Sprintf("\x1b[%dm%s%s", tone, s, reset)
}

func (p *Page) write(s string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.Out, s)
	}
}
