package docs

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode/utf8"
)

// inks are the attributes of each ANSI code that package report writes.
var inks = map[string]string{
	"0": `fill="#d5dbe3"`, "1": `fill="#ffffff" font-weight="bold"`, "2": `fill="#8f9aa8"`,
	"31": `fill="#ff7b72"`, "32": `fill="#56d364"`, "33": `fill="#e3b341"`, "36": `fill="#56d4dd"`,
}

// A run is words with single spaces between them. Each is placed by its column, since viewers fold other spaces.
var run = regexp.MustCompile(`\S+( \S+)*`)

// drawTerminal draws a screen of coloured text as an SVG.
func drawTerminal(screen string) string {
	const cell, row, margin, titleBar = 8.4, 19, 16, 30
	lines := strings.Split(strings.TrimSuffix(screen, "\n"), "\n")
	width, height := terminalColumns*cell+2*margin, titleBar+len(lines)*row+margin
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" viewBox="0 0 %.0[1]f %[2]d" font-size="14" `+
		`font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">`+"\n"+`<rect width="%.0[1]f" height="%[2]d" rx="8" fill="#161b22"/>`+"\n", width, height)
	for i, button := range []string{"#ff5f57", "#febc2e", "#28c840"} {
		fmt.Fprintf(&svg, `<circle cx="%d" cy="16" r="6" fill="%s"/>`+"\n", margin+6+20*i, button)
	}
	for i, line := range lines {
		column, codes := 0, append([][]string{{"", "0"}}, colour.FindAllStringSubmatch(line, -1)...)
		for j, piece := range colour.Split(line, -1) {
			for _, at := range run.FindAllStringIndex(piece, -1) {
				start, words := column+utf8.RuneCountInString(piece[:at[0]]), piece[at[0]:at[1]]
				fmt.Fprintf(&svg, `<text x="%.1f" y="%d" textLength="%.1f" %s>%s</text>`+"\n",
					margin+cell*float64(start), titleBar+(i+1)*row, cell*float64(utf8.RuneCountInString(words)), inks[codes[j][1]], html.EscapeString(words))
			}
			column += utf8.RuneCountInString(piece)
		}
	}
	return svg.String() + "</svg>\n"
}
