package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/declared"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Rules writes a table of rule sets. Wide gives their kinds with the groups, and their files.
func (p *Page) Rules(sets []declared.About) {
	headers, rows := []string{"NAME", "EVIDENCE", "VERSIONS", "KINDS"}, make([]Row, len(sets))
	if p.Wide {
		headers = append(headers, "FILE")
	}
	for i, set := range sets {
		kinds := slices.Clone(set.Kinds)
		for i := range kinds {
			if !p.Wide {
				kinds[i], _, _ = strings.Cut(kinds[i], ".")
			}
		}
		if len(set.Finalizers) > 0 {
			kinds = append(kinds, "any with its finalizer")
		}
		rows[i].Cells = Cells(set.Name, string(set.Basis), cmp.Or(set.Versions, "any"), strings.Join(kinds, ", "), cmp.Or(set.File, "built in"))[:len(headers)]
	}
	p.Table(headers, rows)
}

// Uncovered writes a table of finalizers, with what keeps a rule about one from counting.
func (p *Page) Uncovered(all []predict.Uncovered) {
	rows := make([]Row, len(all))
	for i, u := range all {
		rows[i].Cells = Cells(u.Example.GroupVersionKind().GroupKind().String(), text.Number(u.Objects), u.Finalizer)
		if u.Rule != nil {
			rows[i].Notes = []Cell{{"rule " + u.Rule.Rule + " adds losses, but " + cmp.Or(u.Rule.Doubt, "it could not be worked out"), Quiet}}
		}
	}
	p.Table([]string{"KIND", "OBJECTS", "FINALIZER"}, rows)
}
