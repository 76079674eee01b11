package dmmigrate

import (
	"errors"
	"fmt"
	"io"

	"github.com/kubectl-owner/kubectl-owner/internal/datamover"
	"github.com/kubectl-owner/kubectl-owner/internal/engine/migrate"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

type document struct {
	*report.Report
	Profiles []*datamover.Profile `json:"profiles"`
}

type manifestList struct {
	APIVersion string               `json:"apiVersion"`
	Kind       string               `json:"kind"`
	Items      []datamover.Manifest `json:"items"`
}

func (o *options) document(result *migrate.Result) document {
	d := document{report.Narrow(result.Inventory, result.Findings, result.AllGaps()), result.Profiles}
	o.env.AddClusterFlags(d.Findings)
	return d
}

func (o *options) printsManifests() bool {
	return o.output.String() == "yaml" || o.output.String() == "json"
}

// printManifests writes no v1 List. kubectl checks the items of one itself, without the CRD's defaults, and
// refuses them for lacking required fields. It leaves those of a List in the profiles' own group to the server.
func (o *options) printManifests(profiles []*datamover.Profile) error {
	list := manifestList{Kind: "List"}
	for _, profile := range profiles {
		list.APIVersion, list.Items = profile.Object.APIVersion, append(list.Items, profile.Manifest())
	}
	if o.output.String() == "json" {
		return o.output.Print(list)
	}
	for _, manifest := range list.Items {
		if _, err := io.WriteString(o.env.Out, "---\n"); err != nil {
			return err
		}
		if err := o.output.Print(manifest); err != nil {
			return err
		}
	}
	return nil
}

func (o *options) show(d document, summary string) error {
	if o.output.Structured() {
		return o.output.Print(d)
	}
	page, prose := o.output.Page(), o.output.Prose()
	describe(page, prose, d)
	prose.Say(summary)
	return errors.Join(page.Err(), prose.Err())
}

func describe(page, prose *report.Page, d document) {
	var rows []report.Row
	for _, p := range d.Profiles {
		rows = append(rows, profileRow(p))
	}
	if len(rows) > 0 {
		page.Table([]string{"PROFILE", "IN THE CLUSTER", "DEFAULT"}, rows)
		prose.Blank()
	}
	if len(d.Findings) > 0 {
		prose.NoFates = true
		prose.Findings(d.Findings)
		prose.Blank()
	}
	prose.Gaps(d.Gaps)
}

func profileRow(p *datamover.Profile) report.Row {
	row := report.Row{Cells: report.Cells(p.Object.Name, string(p.State), map[bool]string{true: "yes", false: "no"}[p.Data.Default])}
	// How an equal profile came about is no news.
	if p.State != datamover.Equal {
		for _, c := range p.Conversions {
			row.Notes = append(row.Notes, report.Cell{Text: fmt.Sprintf("%s: %s → %s (%s)", c.Field, c.Old, c.New, c.Why)})
		}
	}
	for _, d := range p.Differences {
		row.Notes = append(row.Notes,
			report.Cell{Text: "- " + d.Field + ": " + d.Old, Tone: report.Bad}, report.Cell{Text: "+ " + d.Field + ": " + d.New, Tone: report.Good})
	}
	return row
}
