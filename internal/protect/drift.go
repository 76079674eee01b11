package protect

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// This file compares the guards that are installed with those that are needed now.

// The names of the checks.
const (
	RouteOpen  = "protection-open"
	GuardStale = "protection-stale"
	Holding    = "protection-holding"
)

const namesShown = 3

// Checks describes them.
var Checks = []finding.Check{
	{
		Name: RouteOpen, Severity: "error", Repair: "`fix` adds the guards, or puts the policy back",
		Doc: "A protected object has a route that its guards do not close, such as a new owner, or its policy was edited or unbound",
	},
	{
		Name: GuardStale, Severity: "warning", Repair: "`fix` removes the guards, but not those of a claim or a volume that has outlived the object",
		Doc: "A protected object has gone, or one of its guards refuses what no longer loses it",
	},
	{
		Name: Holding, Severity: "error", Repair: "Repair what deletes it, or lift the protection",
		Doc: "A controller keeps trying to delete an object, and only its guard prevents that",
	},
}

// Repairs reports whether Mend answers the check.
func Repairs(check string) bool { return check == RouteOpen || check == GuardStale }

// Status is how one protection stands.
type Status struct {
	guard.Protection
	Policy *guard.Installed
	// Exposure is nil if the object has gone, or was not read. Its routes are judged by this protection's guards alone.
	Exposure *Exposure
	// Gone says that the object is being deleted, or provably absent.
	Gone bool
	Gaps []inventory.Gap
}

// Statuses lists the protections of the objects that are selected, sorted.
func Statuses(model *predict.Model, selects func(inventory.Key, inventory.Pairs) bool) (statuses []Status, gaps []inventory.Gap) {
	guards, gaps := model.Guards()
	if len(guards.Policies) == 0 || len(guards.Unread) > 0 {
		return nil, gaps
	}
	inv, finder := model.Inventory(), NewFinder(model)
	for _, policy := range guards.Policies {
		for _, p := range policy.Protections {
			status, key, labels := Status{Protection: p, Policy: policy}, p.Object.Key(), inventory.Pairs{}
			o := inv.Get(key)
			if o != nil {
				labels = o.Labels
			}
			switch {
			case !selects(key, labels):
				continue
			case o == nil:
				status.Gaps = model.Unproved(key)
				status.Gone = len(status.Gaps) == 0
			case o.Terminating():
				status.Gone = true
			default:
				status.Exposure = finder.Find(o)
				status.Exposure.Judge(status.modeOf)
				status.Gaps = status.Exposure.Gaps
			}
			statuses, gaps = append(statuses, status), append(gaps, status.Gaps...)
		}
	}
	slices.SortStableFunc(statuses, func(a, b Status) int { return inventory.CompareRefs(a.Object, b.Object) })
	return statuses, inventory.SortGaps(gaps)
}

func (s Status) modeOf(needed guard.Guard) guard.Mode {
	if s.Policy.Fault != "" || !slices.ContainsFunc(s.Guards, func(g guard.Guard) bool { return g.Covers(needed) }) {
		return ""
	}
	return s.Policy.Mode
}

// Standing sums a Status up. Scripts match on these.
type Standing string

// The standings.
const (
	UpToDate   Standing = "up-to-date"
	HasOpen    Standing = "open-route"
	HasStale   Standing = "stale-guard"
	NotInForce Standing = "not-in-force"
	ObjectGone Standing = "object-gone"
	NotKnown   Standing = "unknown"
)

// Standing is the worst that can be said of the protection.
func (s Status) Standing() Standing {
	switch {
	case s.Gone:
		return ObjectGone
	case s.Policy.Fault != "":
		return NotInForce
	case len(s.unguarded()) > 0:
		return HasOpen
	case len(s.Gaps) > 0:
		return NotKnown
	case len(s.stale()) > 0:
		return HasStale
	default:
		return UpToDate
	}
}

// unguarded describes the routes that have a request to refuse, and no guard.
func (s Status) unguarded() (routes []string) {
	if s.Exposure != nil {
		for _, route := range s.Exposure.Routes {
			if route.State == Open && len(route.Requests) > 0 {
				routes = append(routes, route.Description)
			}
		}
	}
	return routes
}

// stale describes the guards that refuse more than is needed. With gaps, that cannot be told.
func (s Status) stale() (requests []string) {
	if s.Exposure == nil || len(s.Gaps) > 0 {
		return nil
	}
	needed := s.Exposure.Guards()
	for _, g := range s.Guards {
		if !slices.ContainsFunc(needed, func(n guard.Guard) bool { return n.Covers(g) }) {
			requests = append(requests, g.String())
		}
	}
	return requests
}

// survivors are the claims and volumes that the protection still keeps.
func (s Status) survivors(inv *inventory.Inventory) (names []string) {
	for _, g := range s.Guards {
		key := g.Object.Key()
		if o := inv.Get(key); g.Action == guard.Delete && (key.GroupKind == graph.Claim || key.GroupKind == graph.Volume) &&
			!inv.ProvesAbsent(key) && (o == nil || !o.Terminating()) {
			names = append(names, g.Object.String())
		}
	}
	return names
}

// Findings are those of RouteOpen and GuardStale.
func (s Status) Findings(inv *inventory.Inventory) (findings []finding.Finding) {
	object := s.Object
	if o := inv.Get(object.Key()); o != nil {
		object = o.Ref()
	}
	add := func(check string, severity finding.Severity, message, remedy string) {
		findings = append(findings, finding.Finding{
			Check: check, Severity: severity, Object: object, Owner: new(s.Policy.Object.Ref()),
			Outcome: finding.Settled(finding.Kept), Message: object.String() + " " + message, Remedy: remedy,
		})
	}
	switch open := s.unguarded(); {
	case s.Gone && len(s.survivors(inv)) > 0:
		add(GuardStale, finding.Warning, "has gone, and its protection still keeps "+text.List(s.survivors(inv), namesShown)+
			". Lift it only if that data is no longer needed.", s.LiftCommand())
	case s.Gone:
		add(GuardStale, finding.Warning, "has gone, and its guards still refuse requests.", s.LiftCommand())
	case s.Policy.Fault != "":
		add(RouteOpen, finding.Error, "is no longer protected: "+s.Policy.Fault+".", guard.Command(object))
	case len(open) > 0:
		add(RouteOpen, finding.Error, "is protected, but nothing refuses a request to "+text.List(open, namesShown)+".", guard.Command(object))
	}
	if stale := s.stale(); len(stale) > 0 {
		add(GuardStale, finding.Warning, "has guards that it no longer needs. They refuse a request to "+text.List(stale, namesShown)+".", guard.Command(object))
	}
	return findings
}

// Holds finds the guarded objects that a controller is trying to delete.
func Holds(model *predict.Model, now *predict.Prediction) (findings []finding.Finding) {
	var unguarded *predict.Prediction
	for key := range model.Graph.Guards().InForce {
		o := model.Inventory().Get(key)
		if now.HeldBy(o) == nil {
			continue
		}
		if unguarded == nil {
			unguarded = model.Predict(predict.Scenario{Unguarded: true})
		}
		if unguarded.Deleting(o) {
			findings = append(findings, finding.Finding{
				Check: Holding, Severity: finding.Error, Object: o.Ref(), Owner: new(now.HeldBy(o).Policy.Object.Ref()), Outcome: finding.Settled(finding.Kept),
				Message: o.String() + " is kept only by its guard, and goes as soon as that is lifted: " + unguarded.Reason(o) + ".",
			})
		}
	}
	return findings
}

// Mend plans to bring the guards of the findings' objects up to date. It lifts none that is holding a deletion back, or that keeps data.
func Mend(to *plan.Plan, model *predict.Model, findings []finding.Finding) error {
	byObject := map[inventory.Key][]finding.Finding{}
	for _, f := range findings {
		if Repairs(f.Check) {
			byObject[f.Object.Key()] = append(byObject[f.Object.Key()], f)
		}
	}
	if len(byObject) == 0 {
		return nil
	}
	statuses, _ := Statuses(model, func(key inventory.Key, _ inventory.Pairs) bool { return byObject[key] != nil })
	layout := NewLayout(model)
	for _, s := range statuses {
		switch {
		case s.Gone && len(s.survivors(layout.inv)) == 0 && !slices.ContainsFunc(s.Guards, layout.holds):
			layout.Remove(s.Object.Key())
		case s.Exposure == nil:
			for _, f := range byObject[s.Object.Key()] {
				to.LeftAlone = append(to.LeftAlone, plan.LeftAlone{Object: f.Object, Check: f.Check, Reason: f.Message, Remedy: f.Remedy})
			}
		default:
			if _, err := layout.Protect(s.Exposure, Terms{}); err != nil {
				return err
			}
		}
	}
	return layout.Plan(to)
}
