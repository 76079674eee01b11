package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/declared"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// ExampleResult is how one of a rule set's examples went.
type ExampleResult struct {
	Rule    string `json:"rule"`
	Example string `json:"example"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	// Failures are the ways in which the answer differs from what is expected.
	Failures []string `json:"failures"`
}

// RunExamples puts each example to the same model as any command, with the user's rules, which may be nil.
func RunExamples(set *declared.Set, user inventory.Rules) (results []ExampleResult) {
	needs := predict.Needs
	if user != nil {
		needs = slices.Concat(needs, user.Needs())
	}
	for _, example := range set.Examples {
		result := ExampleResult{Rule: set.About().Name, Example: example.Name(), File: set.Source().Name, Line: example.Line(), Failures: []string{}}
		if inv, deletes, err := example.Build(needs); err != nil {
			result.Failures = append(result.Failures, err.Error())
		} else {
			inv.Rules = user
			result.Failures = append(result.Failures, differences(example, predict.New(inv).Impact(predict.Scenario{Deletes: deletes}))...)
		}
		results = append(results, result)
	}
	return results
}

func differences(example declared.Example, impact *predict.Impact) (failures []string) {
	const kept, possibly, recreated = "kept", "possibly deleted", "recreated"
	expect, wanted, got := example.Expect, map[string]string{}, map[string]string{}
	for _, list := range []struct {
		word  string
		names []string
	}{{"deleted", example.Delete}, {"deleted", expect.Deleted}, {possibly, expect.MayBeDeleted}, {recreated, expect.Recreated}, {"stuck", expect.Stuck}} {
		for _, name := range list.names {
			wanted[name], got[name] = list.word, kept
		}
	}
	var said []string
	for _, o := range impact.Objects {
		name, word := o.Object.Kind+"/"+o.Object.Name, string(o.Eventually)
		if o.Recreated {
			word = recreated
		} else if o.Eventually == finding.Unknown {
			word = possibly
		}
		if got[name], said = word, append(said, o.Reason); wanted[name] == "" {
			wanted[name] = kept
		}
	}
	for _, name := range slices.Sorted(maps.Keys(got)) {
		if got[name] != wanted[name] {
			failures = append(failures, name+" is "+got[name]+", and should be "+wanted[name])
		}
	}
	destroyed := map[bool][]string{}
	for _, loss := range impact.Outside {
		destroyed[loss.Uncertain], said = append(destroyed[loss.Uncertain], string(loss.What)), append(said, loss.Message)
	}
	compare := func(field string, got, wanted []string) {
		list := func(words []string) string {
			return "[" + strings.Join(slices.Sorted(slices.Values(words)), ", ") + "]"
		}
		if list(got) != list(wanted) {
			failures = append(failures, field+" is "+list(got)+", and should be "+list(wanted))
		}
	}
	compare("destroys", destroyed[false], expect.Destroys)
	compare("mayDestroy", destroyed[true], expect.MayDestroy)
	for _, stake := range impact.Data {
		said = append(said, stake.Message)
	}
	for _, stranding := range impact.Stranded {
		said = append(said, stranding.Message)
	}
	// A rule that was only read leaves its finalizers as gaps, whatever it says. Its examples are about the rest.
	gaps := slices.DeleteFunc(slices.Clone(impact.Gaps), impact.IsOnlyForEvidence)
	for _, gap := range gaps {
		if said = append(said, gap.Message); !expect.Incomplete {
			failures = append(failures, "the answer has a gap: "+gap.Message)
		}
	}
	if expect.Incomplete && len(gaps) == 0 {
		failures = append(failures, "the answer has no gap, and should be incomplete")
	}
	for _, words := range expect.Says {
		if !slices.ContainsFunc(said, func(sentence string) bool { return strings.Contains(sentence, words) }) {
			failures = append(failures, "the answer does not say '"+words+"'. It says: "+strings.Join(said, "; "))
		}
	}
	return failures
}
