package report

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const gapsNamed = 6

// Gaps writes what could not be seen. Gaps with one cause share a line, unless Wide.
func (p *Page) Gaps(gaps []inventory.Gap) {
	gaps = p.acceptedGaps(gaps)
	if len(gaps) == 0 {
		return
	}
	p.Indent(0, Cell{"The answer may be incomplete, because of " + text.Count(len(gaps), "gap") + ":", Caution})
	for _, alike := range p.groupGaps(gaps) {
		var places []string
		for _, gap := range alike {
			places = append(places, gapPlace(gap))
		}
		line := string(alike[0].Reason) + ": " + text.List(slices.Compact(places), gapsNamed)
		if message := alike[0].Message; message != "" && (len(alike) == 1 || alike[len(alike)-1].Message == message) {
			line += ": " + message
		}
		p.Indent(2, Cell{Text: line})
	}
}

func gapPlace(gap inventory.Gap) string {
	if gap.WholeCluster() && gap.Namespace != "" {
		return "namespace " + gap.Namespace
	}
	if gap.WholeCluster() {
		return "the cluster"
	}
	if gap.Namespace == "" {
		return gap.Resource
	}
	return gap.Resource + " in " + gap.Namespace
}

func (p *Page) groupGaps(gaps []inventory.Gap) [][]inventory.Gap {
	var groups [][]inventory.Gap
	index := map[inventory.Gap]int{}
	for _, gap := range gaps {
		cause := inventory.Gap{Reason: gap.Reason, Message: gap.Message}
		switch {
		case p.Wide:
			cause = gap
		case gap.Reason == inventory.Forbidden:
			// The server words each refusal differently, and a limited user meets dozens.
			cause.Message = ""
		}
		if _, seen := index[cause]; !seen {
			index[cause] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[cause]] = append(groups[index[cause]], gap)
	}
	return groups
}
