package pivot

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// Assessment is what a move of one namespace would do.
type Assessment struct {
	// Objects are all those of the namespace, and those outside it that move.
	Objects  []Verdict
	Hosts    []Host
	Findings []finding.Finding
	// Gaps are those that bear on the move, of the inventory's and of its own.
	Gaps []inventory.Gap
}

// Host is one host's row.
type Host struct {
	Verdict
	State    string         `json:"state"`
	Consumer *inventory.Ref `json:"consumer,omitempty"`
	Carrier  Carrier        `json:"statusCarrier"`
}

// Assess judges a move of the source as it stands. The target may be nil. The dry runs are those of DryRuns, if they were made.
func Assess(inv, target *inventory.Inventory, request Request, dryRuns ...DryRun) Assessment {
	return assess(newSource(inv, request.Namespace), target, request, dryRuns...)
}

// assessor gathers the findings on one move.
type assessor struct {
	*move
	request Request
	target  *inventory.Inventory // may be nil
	dryRuns []DryRun
	// hoped is the same move, with all that could not be read taken to favour moving.
	hoped     *move
	hosts     []*host
	aftermath *predict.Prediction

	findings []finding.Finding
	// reported are objects whose loss a finding already tells of.
	reported map[*inventory.Object]bool
	// operatorWebhookDown says that a finding already tells of that.
	operatorWebhookDown bool
}

func assess(s *source, target *inventory.Inventory, request Request, dryRuns ...DryRun) Assessment {
	a := &assessor{
		move: simulate(s, false), hoped: simulate(s, true), request: request, hosts: s.hosts(),
		target: target, dryRuns: dryRuns, reported: map[*inventory.Object]bool{},
	}
	a.predictAftermath()
	for _, h := range a.hosts {
		a.checkHost(h)
	}
	a.checkOwners()
	a.findings = append(a.findings, a.unsteady(a.hosts)...)
	a.checkNeeds()
	a.checkOtherKinds()
	a.checkRefusals()
	a.checkDeleted()
	a.checkGuards()
	a.checkSurroundings()
	a.checkControllers(s, false)
	a.checkDryRuns()
	if target != nil {
		a.checkTarget(target)
	}
	a.noteUnseenLosses()
	s.noteUnlisted()
	s.noteUnlistedElsewhere()
	return Assessment{Objects: a.verdicts(), Hosts: a.rows(), Findings: a.findings, Gaps: s.sortedGaps()}
}

// predictAftermath asks what the source's collector does once the originals are gone.
func (a *assessor) predictAftermath() {
	scenario := predict.Scenario{
		Owners:            map[*inventory.Object][]metav1.OwnerReference{},
		RemovedFinalizers: map[*inventory.Object][]string{},
		Unguarded:         true, // checkGuards has those lifted first
	}
	for _, n := range a.order {
		if a.removes(n.Object) {
			scenario.Deletes = append(scenario.Deletes, graph.Delete{Object: n.Object, Policy: metav1.DeletePropagationBackground})
			scenario.RemovedFinalizers[n.Object] = n.Finalizers
		}
	}
	for _, h := range a.hosts {
		if owners := a.owners(h.Object); len(owners) != len(h.Owners) {
			scenario.Owners[h.Object] = owners
		}
	}
	a.aftermath = predict.New(a.inv).Predict(scenario)
}

func (a *assessor) unknown(o *inventory.Object) bool { return !a.moves(o) && a.hoped.moves(o) }

func (a *assessor) stays(o *inventory.Object) bool { return !a.moves(o) && !a.hoped.moves(o) }

// lost reports whether the object stays, and is then deleted on the source.
func (a *assessor) lost(o *inventory.Object) bool {
	return a.stays(o) && !o.Terminating() && a.aftermath.Outcome(o).Worst() == finding.Deleted
}

// outcome is what becomes of an object that stays.
func (a *assessor) outcome(o *inventory.Object) finding.Outcome {
	if outcome := a.aftermath.Outcome(o); a.lost(o) || outcome.Worst() == finding.Unknown {
		return outcome
	}
	return finding.Settled(finding.Kept)
}

func (a *assessor) verdict(o *inventory.Object) Verdict {
	v := Verdict{
		Object: o.Ref(), Moves: a.moves(o),
		Unknown: a.unknown(o), Copied: a.moves(o) && !a.removes(o), Deleted: a.lost(o),
	}
	switch {
	case v.Unknown && a.crdUnread(o.GroupKind()) && !a.sees(o.GroupKind()):
		v.Brief, v.Reason = "CRD not read", "its CRD was not read"
	case v.Unknown:
		v.Brief, v.Reason = "owner not read", "a CRD or an owner that decides it was not read"
	default:
		v.Brief, v.Reason = a.reason(o)
	}
	return v
}

func (a *assessor) verdicts() []Verdict {
	verdicts := []Verdict{}
	for _, o := range a.inv.Objects() {
		if o.Namespace == a.namespace || a.moves(o) {
			verdicts = append(verdicts, a.verdict(o))
		}
	}
	slices.SortFunc(verdicts, func(x, y Verdict) int { return inventory.CompareRefs(x.Object, y.Object) })
	return verdicts
}

func (a *assessor) rows() []Host {
	rows := []Host{}
	for _, h := range a.hosts {
		row := Host{Verdict: a.verdict(h.Object), State: h.State, Carrier: a.carrier(h)}
		if consumer := h.Consumer; consumer.Name != "" {
			row.Consumer = &inventory.Ref{
				APIVersion: consumer.APIVersion, Kind: consumer.Kind,
				Namespace: consumer.keyIn(h.Namespace).Namespace, Name: consumer.Name,
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// add records a finding, and returns it to be completed before the next is added.
func (a *assessor) add(check string, severity finding.Severity, object inventory.Ref, format string, args ...any) *finding.Finding {
	a.findings = append(a.findings, newFinding(check, severity, object, format, args...))
	return &a.findings[len(a.findings)-1]
}

func newFinding(check string, severity finding.Severity, object inventory.Ref, format string, args ...any) finding.Finding {
	return finding.Finding{Check: check, Severity: severity, Object: object, Message: fmt.Sprintf(format, args...)}
}

// refOf names an object that need not exist.
func refOf(inv *inventory.Inventory, key inventory.Key) inventory.Ref {
	version := "v1"
	if r := inv.Catalog.Resource(key.GroupKind); r != nil && len(r.Versions) > 0 {
		version = r.Versions[0]
	}
	return inventory.Ref{
		APIVersion: key.WithVersion(version).GroupVersion().String(), Kind: key.Kind, Namespace: key.Namespace, Name: key.Name,
	}
}

// MendedByPreparing reports whether there are errors, and preparing with --stop-operator is the remedy of each.
func (a Assessment) MendedByPreparing(namespace string) bool {
	remedies := []string{prepareCommand(namespace), stopCommand(namespace)}
	errors := slices.DeleteFunc(slices.Clone(a.Findings), func(f finding.Finding) bool { return f.Severity != finding.Error })
	return len(errors) > 0 && !slices.ContainsFunc(errors, func(f finding.Finding) bool { return !slices.Contains(remedies, f.Remedy) })
}

// OperatorToStop reports whether --stop-operator is the remedy of any finding.
func (a Assessment) OperatorToStop(namespace string) bool {
	return slices.ContainsFunc(a.Findings, func(f finding.Finding) bool { return f.Remedy == stopCommand(namespace) })
}
