package peerpodgc

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// examplesOfFolded is how many rows stand for many that are alike.
const examplesOfFolded = 2

var tones = map[peerpod.Verdict]report.Tone{
	peerpod.Dangling: report.Bad, peerpod.Gone: report.Bad, peerpod.Unclaimed: report.Caution,
	peerpod.Unknown: report.Caution, peerpod.InUse: report.Good,
}

// show writes the verdicts, the findings that the verdicts do not already give, and the gaps.
func (o *options) show(doc *document) error {
	if o.out.Structured() {
		return nil
	}
	page, prose := o.out.Page(), o.out.Prose()
	if o.out.String() == "name" {
		for _, j := range doc.inspection.Judgements {
			if j.Verdict == peerpod.Dangling || j.Verdict == peerpod.Unclaimed {
				page.Line(report.Cell{Text: j.ID})
			}
		}
		for _, batch := range peerpod.Batches(doc.inspection.Judgements) {
			prose.Say("Unclaimed: " + batch.String())
		}
		prose.Gaps(doc.Gaps)
		return page.Err()
	}
	if doc.Place != nil {
		prose.Say("Pod VMs in " + doc.Place.String() + ":")
		prose.Blank()
	}
	if len(doc.inspection.Judgements) > 0 {
		showVerdicts(page, doc)
		prose.Blank()
	}
	for _, f := range doc.Findings {
		if f.Check == peerpod.CheckPileUp || peerpod.IsAboutSetup(f) && (o.check || f.Severity != finding.Info) {
			showFinding(prose, f)
		}
	}
	if len(doc.Gaps) > 0 {
		prose.Gaps(doc.Gaps)
		prose.Blank()
	}
	return page.Err()
}

func showFinding(page *report.Page, f finding.Finding) {
	page.Line(report.Cell{Text: string(f.Severity), Tone: report.SeverityTone(f.Severity)}, report.Cell{Text: ": " + f.Check})
	page.Indent(4, report.Cell{Text: f.Message})
	page.Command(6, f.Remedy)
	page.Blank()
}

func showVerdicts(page *report.Page, doc *document) {
	headers := []string{"VERDICT", "ID", "NAME", "AGE", "SIZE"}
	if page.Wide {
		headers = append(headers, "STATE", "EVIDENCE")
	}
	var rows []report.Row
	piles := peerpod.Piles(doc.inspection.Judgements)
	for rest := doc.inspection.Judgements; len(rest) > 0; {
		alike, what := countAlike(rest, piles)
		shown := alike
		if !page.Wide && !page.NoHeaders && alike > 2*examplesOfFolded {
			shown = examplesOfFolded
		}
		for _, j := range rest[:shown] {
			rows = append(rows, verdictRow(j, doc, page.Wide))
		}
		if shown < alike {
			rows[len(rows)-1].After = "… and " + text.Number(alike-shown) + " more " + what + "; -o wide lists them all."
		}
		rest = rest[alike:]
	}
	if !page.Wide && idsAreNames(doc) {
		const id, name = 1, 2
		headers = slices.Delete(headers, name, name+1)
		for i, row := range rows {
			row.Cells[id].Text = strings.TrimPrefix(row.Cells[id].Text, doc.inspection.Survey.IDPrefix)
			rows[i].Cells = slices.Delete(row.Cells, name, name+1)
		}
	}
	page.Table(headers, rows)
}

// countAlike counts the leading rows that a few can stand for, and says what they are. Unclaimed
// VMs fold only within a batch, so that one which stands apart from a pile is seen.
func countAlike(rows []peerpod.Judgement, piles map[string][]peerpod.Judgement) (count int, what string) {
	first := rows[0]
	alike := func(j peerpod.Judgement) bool { return j.Verdict == first.Verdict }
	switch {
	case first.Verdict == peerpod.InUse || first.Verdict == peerpod.Foreign:
		what = string(first.Verdict)
	case piles[first.Pile()] != nil:
		what = "like these, named after " + first.Pile()
		alike = func(j peerpod.Judgement) bool {
			return j.Verdict == first.Verdict && j.Pile() == first.Pile() && j.Batch == first.Batch
		}
	default:
		return 1, ""
	}
	for count < len(rows) && alike(rows[count]) {
		count++
	}
	return count, what
}

// idsAreNames reports whether one column can stand for both, so that neither need be cut to fit.
func idsAreNames(doc *document) bool {
	named := func(j peerpod.Judgement) bool { return j.Name != "" }
	differs := func(j peerpod.Judgement) bool {
		return named(j) && !strings.EqualFold(j.ID, doc.inspection.Survey.IDPrefix+j.Name)
	}
	return (doc.inspection.Survey.IDPrefix != "" || slices.ContainsFunc(doc.inspection.Judgements, named)) && !slices.ContainsFunc(doc.inspection.Judgements, differs)
}

func verdictRow(j peerpod.Judgement, doc *document, wide bool) report.Row {
	age := ""
	if !j.Created.IsZero() {
		age = duration.HumanDuration(max(doc.inspection.Survey.Now.Sub(j.Created), 0))
	}
	row := report.Row{Cells: report.Cells(string(j.Verdict), orDash(j.ID), orDash(j.Name), orDash(age), orDash(j.Size))}
	row.Cells[0].Tone = tones[j.Verdict]
	if wide {
		row.Cells = append(row.Cells, report.Cells(orDash(string(j.State)), evidence(j))...)
	} else {
		row.Notes = report.Cells(evidence(j))
	}
	return row
}

func orDash(cell string) string { return cmp.Or(cell, "-") }

func evidence(j peerpod.Judgement) string {
	said := strings.ToUpper(j.Reason[:1]) + j.Reason[1:] + "."
	if !j.Listed() && !strings.Contains(said, j.PeerPods[0].String()) {
		said = j.PeerPods[0].String() + ": " + j.Reason + "."
	}
	if j.Batch != nil {
		said += " Evidence: " + j.Batch.Evidence + "."
	}
	if j.State == vm.Gone && len(j.Resources) > 0 {
		var left []string
		for _, r := range j.Resources {
			left = append(left, r.Kind+" "+r.ID)
		}
		said += " Left: " + text.List(left, len(left)) + "."
	}
	return said
}

func (o *options) showTotals(doc *document) error {
	if o.out.String() == "name" {
		return nil
	}
	page := o.out.Prose()
	counts, sizes, tornDown := map[peerpod.Verdict]int{}, map[peerpod.Verdict][]string{}, map[peerpod.Verdict]int{}
	for _, t := range doc.Totals {
		counts[t.Verdict] += t.Count
		tornDown[t.Verdict] += t.TornDown
		if t.Size != "" {
			sizes[t.Verdict] = append(sizes[t.Verdict], text.Number(t.Count)+" × "+t.Size)
		}
	}
	if doc.Planned != nil {
		page.Blank()
	}
	page.Say(coverage(doc))
	for _, verdict := range peerpod.Verdicts {
		if counts[verdict] == 0 {
			continue
		}
		line := text.Number(counts[verdict]) + " " + string(verdict)
		if len(sizes[verdict]) > 0 {
			line += " (" + strings.Join(sizes[verdict], ", ") + ")"
		}
		if tornDown[verdict] > 0 {
			line += ": " + text.Number(tornDown[verdict]) + " torn down"
		}
		page.Indent(2, report.Cell{Text: line, Tone: tones[verdict]})
	}
	if o.check && counts[peerpod.Dangling]+counts[peerpod.Gone] > 0 {
		page.Say("To clear up what is dangling or gone:")
		if o.pod != "" {
			page.Command(2, o.command("--pod", o.pod))
		} else {
			page.Command(2, o.command())
		}
	}
	if counts[peerpod.Unclaimed] > tornDown[peerpod.Unclaimed] {
		page.Say("An unclaimed VM goes only if you pick it with --instance, --instances-from or --tag, and accept that it may be another cluster's.")
	}
	return page.Err()
}

// coverage says what the verdicts rest on.
func coverage(doc *document) string {
	here := doc.inspection.Survey.Here
	seen := []string{text.Count(len(here.OfKind(peerpod.PodKind)), "Pod"), text.Count(len(here.OfKind(peerpod.PeerPodKind)), "PeerPod")}
	if doc.inspection.Survey.Listed {
		seen = slices.Insert(seen, 0, text.Count(len(doc.inspection.Survey.VMs), "listed VM"))
	}
	if others := len(doc.inspection.Survey.Others); others > 0 {
		seen = append(seen, text.Count(others, "other cluster"))
	}
	if len(doc.inspection.Judgements) == 0 {
		return "No pod VMs were seen, from " + text.List(seen, len(seen)) + "."
	}
	return "Totals, from " + text.List(seen, len(seen)) + ":"
}
