// Package engine has a function for each question that `kubectl owner` answers; the other plugins' questions are
// in its subpackages. Each reads, predicts, reads what the prediction turned out to need, and confirms.
// It knows no flags and prints nothing.
package engine

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// Scope is the objects that a question is about.
type Scope struct {
	// Namespace is empty for all of them.
	Namespace string
	// Targets are types or names; none means every object.
	Targets []selection.Target
	// Labels may be nil.
	Labels labels.Selector
}

func (s Scope) selectIn(inv *inventory.Inventory) (*selection.Selection, error) {
	return selection.Select(inv, s.Targets, s.Namespace, s.Labels)
}

// Answer is what every question's answer holds.
type Answer struct {
	// Inventory is what was read.
	Inventory *inventory.Inventory
	// Covered counts the objects that the answer is about.
	Covered  int
	Findings []finding.Finding
	// Gaps are all that bear on the answer.
	Gaps []inventory.Gap
}

// answerOn is an answer about a whole inventory, on which all of its gaps bear, and those given too.
func answerOn(inv *inventory.Inventory, findings []finding.Finding, gaps ...inventory.Gap) Answer {
	return Answer{Inventory: inv, Covered: len(inv.Objects()), Findings: findings, Gaps: inventory.SortGaps(slices.Concat(inv.Gaps(), gaps))}
}

// Predict puts a question to the model, reads what the answer lacked, and asks again, until there is nothing more to read.
// So ask must leave nothing behind from an earlier round.
func Predict[T any](ctx context.Context, reading *source.Reading, ask func(*predict.Model) (T, error)) (T, error) {
	return predictAfter(ctx, reading, func() {}, ask)
}

// predictAfter is Predict for an inventory that simulate changes, as a plan or an apply would. A further read can undo that.
func predictAfter[T any](ctx context.Context, reading *source.Reading, simulate func(), ask func(*predict.Model) (T, error)) (T, error) {
	for {
		simulate()
		model := predict.New(reading.Inventory)
		answer, err := ask(model)
		if err != nil {
			return answer, err
		}
		if more, err := reading.More(ctx, model.Wants()); err != nil || !more {
			return answer, err
		}
	}
}
