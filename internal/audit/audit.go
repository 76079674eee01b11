// Package audit decides what is wrong with ownership, and what to run about it.
// Checks come in families, a file each. It does no I/O, and imports only other
// rules and the values.
package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// family is the checks that one pass over the inventory makes.
type family struct {
	checks []finding.Check
	needs  []inventory.Need
	run    func(*pass)
}

// This one list yields the flags, the help and docs/checks.md.
var families = []family{
	references,
	cycles,
	stripped,
	loops,
	blocked,
	namespaces,
	storage,
	tokens,
	helmReleases,
	managers,
	legacyHosts,
	protections,
}

// Checks lists every check.
func Checks() []finding.Check {
	var checks []finding.Check
	for _, f := range families {
		checks = append(checks, f.checks...)
	}
	return checks
}

// CheckNames lists every check's name.
func CheckNames() []string {
	var names []string
	for _, check := range Checks() {
		names = append(names, check.Name)
	}
	return names
}

// OwnerReferenceChecks names those that are about owner references and deletions, and read nothing else.
func OwnerReferenceChecks() (names []string) {
	for _, f := range []family{references, cycles, stripped, blocked, legacyHosts} {
		for _, check := range f.checks {
			names = append(names, check.Name)
		}
	}
	return names
}

// Options says what to check. The zero value checks everything.
type Options struct {
	// Checks, if not empty, are the only ones to run.
	Checks []string
	Skip   []string
	// StuckAfter is how long past its grace period a deletion may take.
	StuckAfter time.Duration
	// Selects, if set, picks the objects to report on.
	Selects func(inventory.Key, inventory.Pairs) bool
}

// Validate refuses names that are no check's, and a choice that leaves none.
func (o Options) Validate() error {
	names := CheckNames()
	for _, name := range slices.Concat(o.Checks, o.Skip) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no check %q; the checks are %s", name, strings.Join(names, ", "))
		}
	}
	if !slices.ContainsFunc(names, o.Runs) {
		return fmt.Errorf("skipping %s leaves no check to run", text.List(o.Skip, 3))
	}
	return nil
}

// Runs reports whether the check is on.
func (o Options) Runs(check string) bool {
	return (len(o.Checks) == 0 || slices.Contains(o.Checks, check)) && !slices.Contains(o.Skip, check)
}

func (o Options) runsAny(f family) bool {
	return slices.ContainsFunc(f.checks, func(check finding.Check) bool { return o.Runs(check.Name) })
}

// Needs are the object bodies that the chosen checks read.
func (o Options) Needs() []inventory.Need {
	needs := slices.Clone(predict.AuditNeeds)
	for _, f := range families {
		if o.runsAny(f) {
			needs = append(needs, f.needs...)
		}
	}
	if o.RunsHelm() && !o.runsAny(helmReleases) {
		needs = append(needs, helmReleases.needs...)
	}
	return needs
}

// Result is what an audit found.
type Result struct {
	Findings []finding.Finding
	// Outside are errors on objects that were not asked about, which take along some that were.
	// Their Affects has only those. DoomedByOutside turns them into findings on the latter.
	Outside []finding.Finding
	// Gaps are those that the checks met, beyond the inventory's own.
	Gaps []inventory.Gap
	// Undecided are objects with an owner that was neither seen nor proved absent.
	Undecided []*inventory.Object
	// Managers are the applications and Helm records on which findings rest, whether or not they exist.
	Managers []inventory.Key

	Graph *graph.Graph
	// Prediction is what happens if nobody acts.
	Prediction *predict.Prediction
}

// Run audits the model's inventory. The model's Wants then has what else the findings reach.
func Run(model *predict.Model, options Options) *Result {
	p := &pass{Result: Result{Graph: model.Graph, Prediction: model.Predict(predict.Scenario{})}, model: model, inv: model.Inventory(), options: options}
	for _, f := range families {
		if options.runsAny(f) {
			f.run(p)
		}
	}
	p.Findings, p.Outside, p.Gaps = finding.Sort(p.Findings), finding.Sort(p.Outside), inventory.SortGaps(p.Gaps)
	return &p.Result
}
