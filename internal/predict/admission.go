package predict

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Admission is a webhook or a policy that sees some of a deletion's requests, and may refuse them.
type Admission struct {
	// Name is the webhook's or the policy's, and Object is its configuration or binding.
	Name   string        `json:"name"`
	Object inventory.Ref `json:"object"`
	// Matches counts the objects whose requests it sees.
	Matches int    `json:"matches"`
	Message string `json:"message"`
}

// admissionOf lists what sees the deletes of those objects, and the dead webhooks that see their finalizers being cleared.
func (p *Prediction) admissionOf(objects []*inventory.Object) []Admission {
	g := p.model.Graph
	var order []*graph.Admitter
	seen := map[*graph.Admitter][]*inventory.Object{}
	for _, o := range objects {
		if !p.Touched(o) {
			continue
		}
		var admitters []*graph.Admitter
		if !o.Terminating() {
			admitters = g.Admitters(o, admissionv1.Delete)
		}
		if len(o.Finalizers) > 0 {
			for _, a := range g.Admitters(o, admissionv1.Update) {
				if p.admitters = append(p.admitters, a); a.Outage != "" && !slices.Contains(admitters, a) {
					admitters = append(admitters, a)
				}
			}
		}
		for _, a := range admitters {
			if seen[a] == nil {
				order = append(order, a)
			}
			seen[a] = append(seen[a], o)
		}
	}
	p.admitters = append(p.admitters, order...)
	admission := make([]Admission, len(order))
	for i, a := range order {
		what := seen[a][0].String()
		if more := len(seen[a]) - 1; more > 0 {
			what += " and " + text.Count(more, "more object")
		}
		message := a.String() + " is asked about " + what + ", and may refuse"
		if a.Outage != "" {
			message = a.String() + " cannot be called (" + a.Outage + "), which holds up " + what
		}
		admission[i] = Admission{a.Name, a.Object.Ref(), len(seen[a]), message}
	}
	return admission
}

// Services lists those behind the webhooks that bear on the answer. Whether they run has to be looked up.
func (r *Impact) Services() []inventory.Key { return graph.ServicesOf(r.Prediction.admitters) }
