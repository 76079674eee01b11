package dmmigrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/datamover"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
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

func (o *options) document(inv *inventory.Inventory, migration *datamover.Migration) document {
	// Other groups that fail say nothing about the data mover, and the server's dry run stands in for an unread CRD.
	gaps := slices.DeleteFunc(slices.Clone(inv.Gaps()), func(gap inventory.Gap) bool { return !datamover.Concerns(gap) })
	d := document{report.Narrow(inv, migration.Findings, append(gaps, migration.Gaps...)), migration.Profiles}
	o.env.AddClusterFlags(d.Findings)
	return d
}

func (o *options) printsManifests() bool {
	return o.output.String() == "yaml" || o.output.String() == "json"
}

// convertOnly needs no cluster.
func (o *options) convertOnly(config *datamover.Config) error {
	o.decisions.Version = cmp.Or(o.decisions.Version, datamover.NewestVersion)
	migration, err := datamover.Convert(config, o.decisions)
	if err != nil {
		return err
	}
	if err := migration.WithoutCluster(); err != nil {
		return err
	}
	d := o.document(inventory.New(time.Now()), migration)
	if !o.printsManifests() {
		summary := fmt.Sprintf("%s in %s. No cluster was read; -o yaml prints the profiles.", d.Summary.Tally(), text.Count(len(d.Profiles), "profile"))
		return cmp.Or(o.show(d, summary), error(cli.ExitFindings))
	}
	stderr := o.env.Stderr()
	stderr.NoFates = true
	stderr.Findings(d.Findings)
	if migration.Findings.Blocking() {
		stderr.Say(d.Summary.Tally() + ", so no profile was printed.")
		return cli.ExitFindings
	}
	list := manifestList{APIVersion: "v1", Kind: "List"}
	for _, p := range migration.Profiles {
		list.Items = append(list.Items, p.Manifest())
	}
	return o.output.Print(list)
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
