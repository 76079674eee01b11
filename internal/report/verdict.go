package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Cascade is the whole answer of impact, preview and helm-check.
type Cascade struct {
	// Subject is the change, as a phrase: "the delete", or "'helm upgrade web'".
	Subject string
	// NoGate says that nothing judged it, as with impact. Closing then ends the tally.
	NoGate  bool
	Closing string
	Impact  *predict.Impact
	// Elsewhere is what follows in other clusters.
	Elsewhere []predict.Elsewhere
	// Report has the gate's findings, and the gaps.
	Report *Report
	// Notes are sentences that follow the findings.
	Notes []string
	// Age is a sentence on the snapshot that was read, or "".
	Age string
	// AllMeant says that the gate did not ask whose the objects are.
	AllMeant bool
}

// Cascade draws the tree, and follows it on prose with the findings, the gaps, the tally and, last, the verdict.
func (p *Page) Cascade(prose *Page, c Cascade) {
	drawn := *c.Impact
	if !c.NoGate {
		drawn.Stranded = nil // the gate has a finding for each
	}
	if p.Impact(&drawn); len(c.Impact.Objects)+len(c.Impact.Outside) > 0 && prose.Out == p.Out {
		prose.Blank()
	}
	all := *c.Impact.With(c.Elsewhere)
	for _, other := range c.Elsewhere {
		if len(other.Objects)+len(other.Outside) == 0 {
			continue
		}
		prose.Indent(0, Cell{"In the cluster of context " + other.Cluster.Context + ":", Strong})
		if p.Impact(other.Impact); prose.Out == p.Out {
			prose.Blank()
		}
		all.InUse, all.Refusals = slices.Concat(all.InUse, other.InUse), slices.Concat(all.Refusals, other.Refusals)
		all.UsersNotRead = slices.Concat(all.UsersNotRead, other.UsersNotRead)
	}
	c.Impact = &all
	if len(c.Report.Findings) > 0 {
		prose.untimed = true
		prose.Findings(c.Report.Findings)
		prose.Blank()
	}
	for _, sentence := range c.Notes {
		prose.Say(sentence)
	}
	if unread := c.Impact.UsersNotRead; len(unread) > 0 {
		prose.Indent(0, Cell{"Not checked for whether they use what goes: " + text.List(unread, gapsNamed) + ".", Quiet})
	}
	if c.Age != "" {
		prose.Say(c.Age)
	}
	prose.Gaps(c.Report.Gaps)
	prose.Say(c.Tally())
	prose.Indent(0, c.Verdict())
}

// Tally reads "The delete reaches 5 objects: 4 deleted and 1 kept. Nothing was changed."
func (c Cascade) Tally() string {
	total := c.Impact.Total()
	var parts []string
	for _, column := range countColumns {
		if n := column.count(total); n > 0 {
			parts = append(parts, text.Number(n)+" "+column.word)
		}
	}
	reached := text.Count(len(c.Impact.Objects), "object") + ": " + text.List(parts, len(parts))
	if len(c.Impact.Objects) == 0 {
		reached = "nothing"
	}
	switch {
	case c.NoGate && len(c.Report.Gaps) > 0:
		return strings.TrimSpace(text.Capital(c.Subject) + " reaches " + reached + ". That is a lower bound. " + c.Closing)
	case c.NoGate:
		return strings.TrimSpace(text.Capital(c.Subject) + " reaches " + reached + ". " + c.Closing)
	case len(c.Impact.Objects) > 0:
		reached = "would reach " + reached
	case len(c.Impact.Outside) > 0:
		reached = "would delete no object"
	default:
		reached = "would delete nothing"
	}
	if c.openGaps() {
		reached += ", of what could be read and foreseen"
	}
	return text.Capital(c.Subject) + " " + reached + "."
}

func (c Cascade) openGaps() bool {
	return slices.ContainsFunc(c.Report.Gaps, func(gap inventory.Gap) bool { return gap.Accepted == "" })
}

// Verdict is the last line: what a gate decides, whether data is destroyed, and who still uses what goes.
func (c Cascade) Verdict() Cell {
	verdict := dataVerdict(c.Impact, len(c.Report.Gaps) > 0)
	if users := usersVerdict(c.Impact.InUse); users != "" {
		verdict.Text += " " + users
		if verdict.Tone != Bad {
			verdict.Tone = Caution
		}
	}
	if slices.ContainsFunc(c.Impact.Stranded, func(s predict.Stranding) bool { return s.Kind == predict.DeletedTogether }) {
		if verdict.Text += " An operator goes before its objects, so the deletion may never finish."; verdict.Tone != Bad {
			verdict.Tone = Caution
		}
	}
	if refused := len(c.Impact.Refusals); refused > 0 {
		verdict.Text = "Refused by protection: " + text.Count(refused, "request") + ". " + verdict.Text
	}
	if c.NoGate {
		return verdict
	}
	var failures, accepted int
	for _, f := range c.Report.Findings {
		if f.Accepted != "" {
			accepted++
		} else if f.Severity == finding.Error {
			failures++
		}
	}
	switch {
	case failures > 0:
		return Cell{"Do not run it: " + text.Count(failures, "error") + ". " + verdict.Text, Bad}
	case c.openGaps():
		verdict.Text = "Not shown to be safe. " + verdict.Text
	case accepted+len(c.Report.Gaps) > 0:
		verdict.Text = "You have allowed every loss. " + verdict.Text
	case len(c.Impact.Objects) > 0 && !c.AllMeant:
		verdict.Text = "Nothing that goes is someone else's, or protected. " + verdict.Text
	}
	return verdict
}

func usersVerdict(inUse []predict.InUse) string {
	users := map[inventory.Ref]bool{}
	for _, use := range inUse {
		users[use.User] = true
	}
	switch len(users) {
	case 0:
		return ""
	case 1:
		return inUse[0].User.String() + " still uses what goes."
	default:
		return text.Count(len(users), "object") + " that stay still use what goes."
	}
}

// dataVerdict says whether data is destroyed. With gaps, the answer covers only what was read.
func dataVerdict(r *predict.Impact, gaps bool) Cell {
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
		verdict = Cell{"No loss of data was found, but the gaps above may hide one", Caution}
	case secrets > 0:
		verdict = Cell{"No data on a volume is destroyed, but the values of " + text.Count(secrets, "Secret") + " are at stake", Caution}
	}
	return Cell{verdict.Text + ".", verdict.Tone}
}
