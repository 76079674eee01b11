package report

import "github.com/kubectl-owner/kubectl-owner/internal/predict"

// Refusals writes what each protection refuses, and how to lift it.
func (p *Page) Refusals(refusals []predict.Refusal) {
	if len(refusals) == 0 {
		return
	}
	p.Blank()
	p.Indent(0, Cell{"Refused by protection:", Caution})
	for _, same := range groupBy(refusals, func(r predict.Refusal) string { return r.Remedy }) {
		for _, r := range same {
			p.Indent(2, Cell{Text: r.Message})
		}
		p.Indent(2, Cell{Text: "To lift the protection:"})
		p.Command(4, same[0].Remedy)
	}
}
