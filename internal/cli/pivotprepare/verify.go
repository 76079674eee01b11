package pivotprepare

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine/move"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// verifyReport is the document of --verify.
type verifyReport struct {
	*report.Report
	Namespace string             `json:"namespace"`
	Target    *inventory.Cluster `json:"target"`
	Expected  string             `json:"expected"`
	Hosts     []pivot.Arrival    `json:"hosts"`
	nextSteps
}

func (o *options) runVerify(ctx context.Context, q move.Question) error {
	if q.To == nil {
		return cli.UsageError(o.cmd, "--verify needs the target: give --to-kubeconfig or --to-context")
	}
	verified, err := move.Verify(ctx, q)
	if err != nil {
		return err
	}
	doc := verifyReport{
		Report:    o.newReport(verified.Source, verified.Findings, verified.Gaps),
		Namespace: verified.Namespace, Target: verified.Target.Cluster, Expected: verified.List, Hosts: verified.Hosts, nextSteps: steps(""),
	}
	doc.Summary.Objects = verified.Objects
	if doc.Summary.Errors == 0 && len(doc.Gaps) == 0 {
		doc.nextSteps = o.revertSteps(doc.Namespace)
	}
	if o.out.Structured() {
		return cmp.Or(o.out.Print(doc), cli.Exit(o.failOn.Code(doc.Report)))
	}
	return cmp.Or(o.writeVerification(doc), cli.Exit(o.failOn.Code(doc.Report)))
}

func (o *options) writeVerification(doc verifyReport) error {
	table, prose := o.out.Page(), o.out.Prose()
	var rows []report.Row
	for _, h := range doc.Hosts {
		verdict := report.Cell{Text: "no", Tone: report.Bad}
		if h.Verified {
			verdict = report.Cell{Text: "yes", Tone: report.Good}
		}
		place := map[bool]string{true: "arrived", false: "not found"}[h.OnTarget]
		rows = append(rows, report.Row{Cells: append(
			report.Cells(h.Object.Name, place, h.State, h.Status, fmt.Sprintf("%d/%d", h.NeedsArrived, h.Needs)), verdict)})
	}
	if len(rows) > 0 {
		table.Table([]string{"HOST", "TARGET", "STATE", "STATUS", "NEEDS", "VERIFIED"}, rows)
		prose.Blank()
	}
	writeProblems(prose, doc.Report)
	verified := slices.DeleteFunc(slices.Clone(doc.Hosts), func(h pivot.Arrival) bool { return !h.Verified })
	prose.Say(fmt.Sprintf("Verified %s of %s, against a list of %s. %s.", text.Number(len(verified)),
		text.Count(len(doc.Hosts), "host"), text.Count(doc.Summary.Objects, "object"), doc.Summary.Tally()))
	o.writeSteps(doc.nextSteps)
	return cmp.Or(table.Err(), prose.Err())
}
