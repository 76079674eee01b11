package pivotprepare

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine/move"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// moveReport is the document of --check and of preparing.
type moveReport struct {
	*report.Report
	Namespace string             `json:"namespace"`
	Target    *inventory.Cluster `json:"target,omitempty"`
	Hosts     []pivot.Host       `json:"hosts"`
	Objects   []pivot.Verdict    `json:"objects"`
	// Expected is the file to which preparing saved its list.
	Expected string `json:"expected,omitempty"`
	nextSteps
}

// newReport has only the gaps given: the rest of what could not be read does not bear on a move.
func (o *options) newReport(inv *inventory.Inventory, findings []finding.Finding, gaps []inventory.Gap) *report.Report {
	o.env.AddClusterFlags(findings)
	r := report.New(inv, findings, nil)
	r.Gaps = inventory.SortGaps(gaps)
	return r
}

func (o *options) newMoveReport(assessed move.Assessed) *moveReport {
	namespace := assessed.Request.Namespace
	doc := &moveReport{
		Report: o.newReport(assessed.Source, assessed.Findings, assessed.Gaps), Namespace: namespace,
		Hosts: append([]pivot.Host{}, assessed.Hosts...), Objects: append([]pivot.Verdict{}, assessed.Objects...),
		nextSteps: o.stepsFor(assessed.Next, namespace),
	}
	doc.Summary.Objects = len(doc.Objects)
	if assessed.Target != nil {
		doc.Target = assessed.Target.Cluster
	}
	return doc
}

func (o *options) runCheck(ctx context.Context, q move.Question) error {
	checked, err := move.Check(ctx, q)
	if err != nil {
		return err
	}
	doc := o.newMoveReport(checked)
	if checked.NoMetal3() {
		return o.sayNoMetal3(doc)
	}
	code := o.failOn.Code(doc.Report)
	if code != cli.ExitClean && checked.Next == move.MoveStep {
		doc.nextSteps = steps("") // the user fails on warnings
	}
	if o.out.Structured() {
		return cmp.Or(o.out.Print(doc), cli.Exit(code))
	}
	table, prose := o.out.Page(), o.out.Prose()
	if len(doc.Hosts) > 0 {
		writeHosts(table, doc.Hosts)
		prose.Blank()
	}
	writeProblems(prose, doc.Report)
	prose.Say(doc.sumUp("would take"))
	o.writeSteps(doc.nextSteps)
	return cmp.Or(table.Err(), prose.Err(), cli.Exit(code))
}

func (o *options) sayNoMetal3(doc *moveReport) error {
	page := o.out.Prose()
	if o.source.Live() {
		page.Say("This cluster does not have Metal3 (no baremetalhosts.metal3.io), so there are no hosts to prepare.")
	} else {
		page.Say("This dump holds nothing of Metal3 (no baremetalhosts.metal3.io), so there are no hosts to check.")
	}
	if o.out.Structured() {
		return cmp.Or(o.out.Print(doc), cli.Exit(o.failOn.Code(doc.Report)))
	}
	return cmp.Or(page.Err(), cli.Exit(o.failOn.Code(doc.Report)))
}

func writeHosts(page *report.Page, hosts []pivot.Host) {
	var rows []report.Row
	for _, h := range hosts {
		named := cmp.Or(h.Consumer, &inventory.Ref{})
		consumer, why := named.Name, h.Brief
		if page.Wide {
			consumer, why = path.Join(named.Kind, named.Name), h.Reason
		}
		cells := append(report.Cells(h.Object.Name, h.State, consumer), moveCell(h), statusCell(h), report.Cell{Text: why})
		rows = append(rows, report.Row{Cells: cells})
	}
	page.Table([]string{"HOST", "STATE", "CONSUMER", "MOVE", "STATUS", "WHY"}, rows)
}

func moveCell(h pivot.Host) report.Cell {
	switch {
	case h.Moves:
		return report.Cell{Text: "moves", Tone: report.Good}
	case h.Unknown:
		return report.Cell{Text: "unknown", Tone: report.Caution}
	default:
		return report.Cell{Text: "stays", Tone: report.Bad}
	}
}

// statusCell says what carries the status of a host that may move.
func statusCell(h pivot.Host) report.Cell {
	switch {
	case !h.Moves && !h.Unknown:
		return report.Cell{}
	case h.Carrier == pivot.NoCarrier:
		return report.Cell{Text: "lost", Tone: report.Bad}
	default:
		return report.Cell{Text: string(h.Carrier)}
	}
}

func writeProblems(page *report.Page, r *report.Report) {
	if len(r.Findings) > 0 {
		page.Findings(r.Findings)
		page.Blank()
	}
	if len(r.Gaps) > 0 {
		page.Gaps(r.Gaps)
		page.Blank()
	}
}

func (doc *moveReport) sumUp(verb string) string {
	hosts := slices.DeleteFunc(slices.Clone(doc.Hosts), func(h pivot.Host) bool { return !h.Moves })
	objects := slices.DeleteFunc(slices.Clone(doc.Objects), func(v pivot.Verdict) bool { return !v.Moves })
	if slices.ContainsFunc(doc.Objects, func(v pivot.Verdict) bool { return v.Unknown }) {
		verb += " at least"
	}
	return fmt.Sprintf("A move of %s %s %s of %s, and %s of %s. %s.", doc.Namespace, verb,
		text.Number(len(hosts)), text.Count(len(doc.Hosts), "host"),
		text.Number(len(objects)), text.Count(len(doc.Objects), "object"), doc.Summary.Tally())
}
