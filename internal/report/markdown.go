package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/gate"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const (
	// commentLimit leaves room for a pipeline's own heading under GitHub's 65,536 characters.
	commentLimit = 60_000
	rowsShown    = 10
	kindsShown   = 8
	// longestName is more than any that Kubernetes takes.
	longestName = 400
)

// Markdown writes a gate's answer as a comment on a pull request: the verdict, what to look at, and the whole text folded away.
// All that came from a cluster or a file is in code, since no escape stops a mention, a link or an emoji.
func Markdown(w io.Writer, c Cascade) error {
	var out strings.Builder
	fmt.Fprintf(&out, "### %s\n\n", c.headline())
	quoted := c
	quoted.Subject = code(strings.Trim(c.Subject, "'"))
	if phrase, isSync := strings.CutPrefix(c.Subject, "the sync of "); isSync {
		quoted.Subject = "the sync of " + code(phrase)
	}
	out.WriteString(quoted.Tally() + kindsThatGo(c.Impact) + "\n")
	if c.Age != "" {
		out.WriteString(c.Age + "\n")
	}
	if rows := c.rows(); len(rows) > 0 {
		out.WriteString("\n| What | Object |\n|---|---|\n")
		for _, row := range rows[:min(len(rows), rowsShown)] {
			fmt.Fprintf(&out, "| %s | %s |\n", row[0], strings.ReplaceAll(row[1], "|", "¦")) // no way to write a pipe holds in every table
		}
		if more := len(rows) - rowsShown; more > 0 {
			fmt.Fprintf(&out, "| … | and %s more |\n", text.Number(more))
		}
	}
	if len(c.Impact.Objects)+len(c.Impact.Outside)+len(c.Report.Findings)+len(c.Report.Gaps)+len(c.Notes) > 0 {
		var whole strings.Builder
		page := &Page{Out: &whole}
		page.Cascade(page, c)
		fmt.Fprintf(&out, "\n<details><summary>Details</summary>\n\n%s\n\n</details>\n", codeBlock(whole.String(), commentLimit-out.Len()))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// headline is the verdict with no name in it.
func (c Cascade) headline() string {
	unused := *c.Impact
	unused.InUse, c.Impact = nil, &unused
	if len(c.Impact.Objects)+len(c.Impact.Outside)+len(c.Report.Findings)+len(c.Report.Gaps) == 0 {
		return "Nothing is deleted."
	}
	if total := c.Impact.Total(); len(c.Report.Findings)+len(c.Report.Gaps) == 0 {
		c.AllMeant = true // a count tells a reviewer more
		bound := ""
		if total.SomeDeleted+total.Unknown > 0 {
			bound = "up to "
		}
		return "Passed: " + bound + text.Count(going(total), "object") + " would go. " + c.Verdict().Text
	}
	return c.Verdict().Text
}

func going(c predict.Count) int { return c.Deleted + c.SomeDeleted + c.Unknown + c.Stuck }

func kindsThatGo(r *predict.Impact) string {
	var parts []string
	for _, count := range slices.SortedStableFunc(slices.Values(r.Counts), func(a, b predict.Count) int { return going(b) - going(a) }) {
		if going(count) > 0 {
			parts = append(parts, text.Number(going(count))+" "+code(count.Kind))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " By kind: " + text.List(parts, kindsShown) + "."
}

var hazardWords = map[controller.Hazard]string{
	controller.Renamed:  "Renamed: the new one starts empty",
	controller.Moved:    "Moves between applications",
	controller.Replaced: "Deleted and made again",
}

var checkWords = [][2]string{
	{gate.DestroysData, "Data loss"}, {gate.DeletesUnowned, "Taken along"}, {gate.DeletesProtected, "Of a protected type"},
}

// rows are what a reviewer should look at, worst first: data, the gate's other objections, what is still used, hazards, and gaps.
func (c Cascade) rows() (rows [][2]string) {
	var others, allowed [][2]string
	for _, f := range c.Report.Findings {
		what, object, isData := code(f.Check), code(f.Object.String()), strings.HasSuffix(f.Check, gate.DestroysData)
		for _, known := range checkWords {
			if strings.HasSuffix(f.Check, known[0]) {
				what = known[1]
			}
		}
		if strings.HasSuffix(f.Check, gate.DeletesTooMany) {
			what, object = "Too many deletions", code(f.Message)
		}
		switch {
		case f.Accepted != "":
			allowed = append(allowed, [2]string{what + ", which is allowed", object})
		case isData:
			rows = append(rows, [2]string{"**" + what + "**", object})
		default:
			others = append(others, [2]string{"**" + what + "**", object})
		}
	}
	rows = append(rows, others...)
	for _, use := range c.Impact.InUse {
		rows = append(rows, [2]string{"Still in use", code(use.Object.String()) + " by " + code(use.User.String())})
	}
	for _, callout := range c.Impact.Callouts {
		rows = append(rows, [2]string{hazardWords[callout.Hazard], code(callout.Object.String())})
	}
	for _, gap := range c.Report.Gaps {
		if gap.Accepted == "" {
			rows = append(rows, [2]string{"Not known", code(gapPlace(gap) + ": " + cmp.Or(gap.Message, string(gap.Reason)))})
		}
	}
	return slices.Compact(append(rows, allowed...))
}

// code is a span that nothing in the text can end.
func code(s string) string {
	s = strings.ReplaceAll(text.Printable(s), "`", "'")
	if len(s) > longestName {
		s = strings.ToValidUTF8(s[:longestName], "") + "…"
	}
	return "`" + s + "`"
}

// codeBlock fits the lines into that many bytes, in a fence that none of them can close.
func codeBlock(lines string, room int) string {
	const cut, frame = "… the rest is too long for a comment: run the command for all of it\n", 200
	lines = strings.ReplaceAll(lines, "```", "'''")
	if room -= frame; len(lines) > room {
		lines = lines[:strings.LastIndexByte(lines[:room], '\n')+1] + cut
	}
	return "```text\n" + lines + "```"
}
