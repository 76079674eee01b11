package report

import (
	"strconv"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Cause is one thing that holds a deletion up.
type Cause struct {
	Kind   graph.CauseKind `json:"kind"`
	Object inventory.Ref   `json:"object"`
	// Name is the finalizer, node, APIService, webhook, CRD, unresolvable owner or condition.
	Name     string         `json:"name,omitempty"`
	Forever  bool           `json:"forever"`
	Message  string         `json:"message"`
	Remedies []graph.Remedy `json:"remedies"`
}

// NewCause words a cause. Each command passes through withClusterFlags.
func NewCause(c graph.Cause, remedies []graph.Remedy, withClusterFlags func(command string) string) Cause {
	message := c.String()
	for i := range remedies {
		remedies[i].Command = withClusterFlags(remedies[i].Command)
	}
	return Cause{c.Kind, c.Object.Ref(), c.Name, c.Forever, strings.ToUpper(message[:1]) + message[1:] + ".", remedies}
}

// Causes writes causes in order, each with its remedies. Those that differ only in their object share an entry, unless Wide.
func (p *Page) Causes(causes []Cause) {
	for number := 1; len(causes) > 0; number++ {
		first, alike := causes[0], 1
		for !p.Wide && alike < len(causes) && causes[alike].Kind == first.Kind && causes[alike].Name == first.Name && first.Kind != graph.Deadlock &&
			(first.Kind != graph.Finalizer || causes[alike].Object.Namespace == first.Object.Namespace) {
			alike++
		}
		p.Hang(strconv.Itoa(number)+". ", Cell{first.Message, Strong})
		if alike > 1 {
			p.Indent(3, Cell{Text: "The same goes for " + othersOf(causes[1:alike]) + "."})
		}
		for _, remedy := range first.Remedies {
			p.Indent(3, Cell{Text: remedy.Advice})
			if remedy.Command != "" {
				p.Command(5, remedy.Command)
			}
		}
		causes = causes[alike:]
	}
}

func othersOf(causes []Cause) string {
	const named = 3
	names := make([]string, len(causes))
	for i, c := range causes {
		names[i] = c.Object.String()
	}
	return text.List(names, named)
}
