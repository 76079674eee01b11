package owner

import (
	"context"
	"errors"

	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/protect"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type protectionsDocument struct {
	*report.Report
	Protections []listedProtection `json:"protections"`
}

type listedProtection struct {
	guard.Protection `json:",inline"`
	Mode             guard.Mode       `json:"mode"`
	Policy           string           `json:"policy"`
	State            protect.Standing `json:"state"`
}

func (o *protectOptions) runList(ctx context.Context) error {
	namespace, err := o.source.Namespace()
	if err != nil {
		return err
	}
	answer, statuses, err := engine.Protections(ctx, o.source.Open(), namespace)
	if err != nil {
		return err
	}
	document := protectionsDocument{newReport(o.env, answer), []listedProtection{}}
	for _, s := range statuses {
		document.Protections = append(document.Protections, listedProtection{s.Protection, s.Policy.Mode, s.Policy.Name, s.Standing()})
	}
	if o.output.Structured() {
		err = o.output.Print(document)
	} else {
		err = o.printList(document, namespace)
	}
	if err != nil {
		return err
	}
	return exitOnGaps(answer)
}

func (o *protectOptions) printList(d protectionsDocument, namespace string) error {
	page, prose := o.output.Page(), o.output.Prose()
	headers, drifted := []string{"OBJECT", "STATE", "MODE", "GUARDS", "BY", "REASON"}, false
	if page.Wide {
		headers = append(headers, "POLICY")
	}
	var rows []report.Row
	for _, p := range d.Protections {
		cells := report.Cells(p.Object.String(), string(p.State), string(p.Mode), text.Number(len(p.Guards)), p.By, p.Reason, p.Policy)
		if p.State != protect.UpToDate {
			cells[1].Tone, drifted = report.Caution, true
		}
		rows = append(rows, report.Row{Cells: cells[:len(headers)]})
	}
	switch {
	case len(rows) > 0:
		page.Table(headers, rows)
	case namespace == "":
		prose.Say("No protection was found.")
	default:
		prose.Say("No protection was found in namespace " + namespace + "; -A lists all, and those of cluster-scoped objects.")
	}
	if drifted {
		prose.Blank()
		prose.Say("'kubectl owner audit' says what has changed, and 'kubectl owner fix' brings the guards up to date.")
	}
	prose.Gaps(d.Gaps)
	return errors.Join(page.Err(), prose.Err())
}
