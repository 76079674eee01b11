package report

import (
	"fmt"

	"github.com/kubectl-owner/kubectl-owner/internal/protect"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

var routeTones = map[protect.State]Tone{protect.Open: Bad, protect.Warns: Caution, protect.Partial: Caution, protect.Guarded: Good, protect.Closed: Good}

// mostRoutesAlike is how many routes of one action, kind and state are listed before the rest are counted.
const mostRoutesAlike = 5

// Routes writes the ways to lose an object, the nearest first.
func (p *Page) Routes(e *protect.Exposure) {
	if !p.NoHeaders {
		var data []string
		for _, o := range e.Covers[1:] {
			data = append(data, o.String())
		}
		heading := "Ways to lose " + e.Object.String()
		if len(data) > 0 {
			heading += ", with " + text.List(data, 2)
		}
		p.Indent(0, Cell{heading + ":", Strong})
		p.Blank()
	}
	var rows []Row
	for _, alike := range groupBy(e.Routes, func(r protect.Route) string {
		return fmt.Sprint(r.State, r.Guard.Action, r.Guard.Object.Kind, r.Manager)
	}) {
		shown := alike
		if !p.Wide && !p.NoHeaders && len(alike) > mostRoutesAlike+1 {
			shown = alike[:mostRoutesAlike]
		}
		for _, route := range shown {
			row := Row{Cells: []Cell{{string(route.State), routeTones[route.State]}, {Text: route.Description}}}
			if route.Advice != "" {
				row.Notes = []Cell{{route.Advice, Quiet}}
			}
			rows = append(rows, row)
		}
		if more := len(alike) - len(shown); more > 0 {
			rows[len(rows)-1].After = "… and " + text.Number(more) + " more alike" + wideListsAll
		}
	}
	// A route that was cut could lose the very name that it is about.
	wide := p.Wide
	p.Wide = true
	p.Table([]string{"STATE", "ROUTE"}, rows)
	p.Wide = wide
}
