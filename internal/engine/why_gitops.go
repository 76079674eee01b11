package engine

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

// withStalls puts first what the GitOps applications among the waiting objects say holds them. A stalled
// application has not sent its deletes, so mending anything below it comes later.
func withStalls(model *predict.Model, causes []Cause, waits *tree.Tree) []Cause {
	var stalls []Cause
	for _, n := range waits.Nodes {
		if !n.Terminating {
			continue
		}
		o := model.Inventory().Get(n.Object.Key())
		application, _ := model.Application(o) // the prediction has the same gaps
		if application == nil {
			continue
		}
		for _, stall := range application.Stalled {
			remedy := graph.Remedy{Advice: stall.Advice, Command: stall.Remedy}
			if stall.Advice == "" {
				remedy = graph.Remedy{Advice: "Mend that; the events may say more.", Command: text.Command(append([]string{"kubectl", "describe"}, o.Ref().Args()...)...)}
			}
			stalls = append(stalls, Cause{graph.Cause{Kind: graph.Stalled, Object: o, Name: stall.Reason, Detail: stall.Reason}, []graph.Remedy{remedy}})
		}
	}
	// What holds for ever, such as a dead webhook, also keeps the controller from getting on.
	at := 0
	for at < len(causes) && causes[at].Forever {
		at++
	}
	return slices.Insert(causes, at, stalls...)
}
