package report

import (
	"slices"
	"strconv"

	"github.com/kubectl-owner/kubectl-owner/internal/gitops"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Steps writes the steps of a move, and where the manifests are. Steps of one action share a number, since one commit can make them.
// A step names its objects only if they are not those of the step before.
func (p *Page) Steps(steps []gitops.Step, places []gitops.Place) {
	number := 0
	for i, step := range steps {
		lead := "   "
		if i == 0 || step.Action != steps[i-1].Action {
			number++
			lead = strconv.Itoa(number) + ". "
			p.Blank()
		}
		p.Hang(lead, Cell{Text: step.Message})
		if i == 0 || !slices.Equal(step.Objects, steps[i-1].Objects) {
			names := make([]string, len(step.Objects))
			for j, ref := range step.Objects {
				names[j] = ref.String()
			}
			p.Indent(5, Cell{"for " + text.List(names, len(names)), Strong})
		}
	}
	if len(places) > 0 {
		p.Blank()
	}
	for _, place := range places {
		p.Line(Cell{Text: place.Application.String() + ": " + sourceName(place.Source)})
	}
}
