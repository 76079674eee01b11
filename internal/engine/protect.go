package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/protect"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// guardPlanNeeds are the details for changing our policies.
var guardPlanNeeds = []inventory.Need{guard.Detail.Need, guard.BodyDetail.Need}

// Exposed is every way to lose some objects.
type Exposed struct {
	Answer
	Exposures []*protect.Exposure
}

// Routes finds them for the named objects.
func Routes(ctx context.Context, from source.Source, scope Scope) (*Exposed, error) {
	near, err := readNear(ctx, from, scope, predict.Needs)
	if err != nil {
		return nil, err
	}
	return near.exposed(ctx)
}

func (n nearby) exposed(ctx context.Context) (*Exposed, error) {
	return Predict(ctx, n.Reading, func(model *predict.Model) (*Exposed, error) {
		roots, err := n.roots()
		if err != nil {
			return nil, err
		}
		exposed, finder := &Exposed{}, protect.NewFinder(model)
		var gaps []inventory.Gap
		for _, o := range roots {
			if err := protect.Protectable(o); err != nil {
				return nil, err
			}
			exposure := finder.Find(o)
			exposed.Exposures, gaps = append(exposed.Exposures, exposure), append(gaps, exposure.Gaps...)
		}
		exposed.Answer = answerOn(n.Inventory, nil, gaps...)
		return exposed, nil
	})
}

// ProtectRequest says what to protect, or to stop protecting.
type ProtectRequest struct {
	Scope
	protect.Terms
	// AllowDeletion answers the question that the plan asks if a guard which it lifts is holding a deletion back.
	AllowDeletion bool
	// ManifestsOnly says that someone else installs the policies. The plan then has only the volumes.
	ManifestsOnly bool
}

// Protected is a plan to guard some objects.
type Protected struct {
	*Exposed
	Plan *plan.Plan
	// Policies hold one protection each, in the order of the exposures, wherever the plan puts it.
	Policies []guard.Policy
}

// Protect plans the guards of the named objects.
func Protect(ctx context.Context, from source.Source, request ProtectRequest) (*Protected, error) {
	near, err := readNear(ctx, from, request.Scope, slices.Concat(predict.Needs, guardPlanNeeds))
	if err != nil {
		return nil, err
	}
	if err := checkPolicies(near.Reading); err != nil && !request.ManifestsOnly {
		return nil, err
	}
	exposed, err := near.exposed(ctx)
	if err != nil {
		return nil, err
	}
	model := predict.New(near.Inventory)
	protected, layout := &Protected{Exposed: exposed, Plan: &plan.Plan{}}, protect.NewLayout(model)
	var keys []inventory.Key
	for _, exposure := range exposed.Exposures {
		policy, err := layout.Protect(exposure, request.Terms)
		if err != nil {
			return nil, err
		}
		protected.Policies, keys = append(protected.Policies, policy), append(keys, exposure.Object.Key())
	}
	if request.ManifestsOnly {
		layout.Retain(protected.Plan)
		return protected, nil
	}
	if request.Mode == guard.Warn {
		request.askIfReleased(protected.Plan, model, keys)
	}
	return protected, layout.Plan(protected.Plan)
}

// Installed gives the routes the states that they have once the plan is applied.
func (p *Protected) Installed() {
	for i, exposure := range p.Exposures {
		exposure.Judge(func(guard.Guard) guard.Mode { return p.Policies[i].Mode })
	}
}

// checkPolicies refuses a cluster whose policies cannot be written, or cannot be seen.
func checkPolicies(reading *source.Reading) error {
	if !reading.Live() {
		return nil
	}
	if r := reading.Catalog.Resource(guard.PolicyKind); r == nil || !slices.Contains(r.Versions, "v1") {
		return errors.New("this cluster does not serve ValidatingAdmissionPolicy at admissionregistration.k8s.io/v1, " +
			"which came with Kubernetes 1.30; --check works without it")
	}
	for _, gap := range slices.Concat(reading.GapsOver(inventory.Key{GroupKind: guard.PolicyKind}), reading.GapsOver(inventory.Key{GroupKind: guard.BindingKind})) {
		if gap.Reason == inventory.Forbidden {
			return errors.New("you may not list " + gap.Resource + ". " + GuardRights)
		}
		if gap.Reason != inventory.NotCollected {
			return fmt.Errorf("%s could not be read (%s); nothing was changed", gap.Resource, cmp.Or(gap.Message, string(gap.Reason)))
		}
	}
	return nil
}

// GuardRights says what a user lacks who is forbidden to change guards.
const GuardRights = "Guards are cluster-scoped: it takes the right to get, list, create, patch and delete validatingadmissionpolicies and " +
	"validatingadmissionpolicybindings, and to patch persistentvolumes. With --dry-run=client -o yaml, you get manifests for someone who has it."

func (r ProtectRequest) askIfReleased(p *plan.Plan, model *predict.Model, lifted []inventory.Key) {
	released := protect.Released(model, func(g guard.Placed) bool { return slices.Contains(lifted, g.Protection.Object.Key()) })
	if len(released) > 0 {
		p.Consents = append(p.Consents, plan.Consent{Danger: dangerOfRelease(released), Flag: "--allow-deletion", Given: r.AllowDeletion})
	}
}

func dangerOfRelease(released []*inventory.Object) string {
	names := make([]string, len(released))
	for i, o := range released {
		names[i] = o.String()
	}
	return "A controller is trying to delete " + text.List(names, namesInANote) + ", and will succeed once the guards are lifted."
}

// Unprotected is a plan to lift some guards.
type Unprotected struct {
	Answer
	Plan   *plan.Plan
	Guards []guard.Placed
}

// Unprotect plans to lift the protections of the named objects, which may have gone.
func Unprotect(ctx context.Context, from source.Source, request ProtectRequest) (*Unprotected, error) {
	near, err := readNear(ctx, from, request.Scope, slices.Concat(predict.Needs, guardPlanNeeds))
	if err != nil {
		return nil, err
	}
	if err := checkPolicies(near.Reading); err != nil {
		return nil, err
	}
	return Predict(ctx, near.Reading, func(model *predict.Model) (*Unprotected, error) {
		p, layout := &plan.Plan{}, protect.NewLayout(model)
		guards, gaps := model.Guards()
		var lifted []inventory.Key
		for _, target := range request.Targets {
			keys := near.protectedAs(guards, target)
			if len(keys) == 0 {
				o, err := target.Find(near.Inventory, near.scope.Namespace)
				if err != nil {
					return nil, fmt.Errorf("%w, and it has no protection", err)
				}
				keys = append(keys, o.Key())
			}
			lifted = append(lifted, keys...)
		}
		// Finding the routes reads whatever may be trying to delete these objects.
		protect.Statuses(model, func(key inventory.Key, _ inventory.Pairs) bool { return slices.Contains(lifted, key) })
		for _, key := range lifted {
			layout.Remove(key)
			for _, other := range guards.InForce[key] {
				if other.Action == guard.Delete && !slices.Contains(lifted, other.Protection.Object.Key()) {
					p.LeftAlone = append(p.LeftAlone, plan.LeftAlone{
						Object: other.Object, Remedy: other.Protection.LiftCommand(),
						Reason: "it stays guarded, by the protection of " + other.Protection.Object.String(),
					})
				}
			}
		}
		request.askIfReleased(p, model, lifted)
		u := &Unprotected{Answer: Answer{Inventory: near.Inventory, Covered: len(lifted), Gaps: gaps}, Plan: p}
		for _, placed := range guards.InForce {
			u.Guards = append(u.Guards, slices.DeleteFunc(slices.Clone(placed), func(g guard.Placed) bool {
				return !slices.Contains(lifted, g.Protection.Object.Key())
			})...)
		}
		return u, layout.Plan(p)
	})
}

// protectedAs finds the protections that a target names. Their kind need no longer be served.
func (n nearby) protectedAs(guards *guard.Index, target selection.Target) (keys []inventory.Key) {
	kinds, _ := selection.ResolveKinds(n.Inventory, target.Type)
	for _, policy := range guards.Policies {
		for _, p := range policy.Protections {
			key := p.Object.Key()
			if key.Name == target.Name && (key.Namespace == "" || key.Namespace == n.scope.Namespace) &&
				(slices.Contains(kinds, key.GroupKind) || p.Object.TypeName() == target.String()) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// Protections says how each protection in a namespace stands or, with "", each in the cluster.
func Protections(ctx context.Context, from source.Source, namespace string) (Answer, []protect.Status, error) {
	reading, err := from.Read(ctx, source.Options{Namespace: namespace, Needs: predict.Needs})
	if err != nil {
		return Answer{}, nil, err
	}
	selected, err := selection.Select(reading.Inventory, nil, namespace, nil)
	if err := cmp.Or(err, reading.CheckNamespace(namespace)); err != nil {
		return Answer{}, nil, err
	}
	var gaps []inventory.Gap
	statuses, err := Predict(ctx, reading, func(model *predict.Model) (statuses []protect.Status, _ error) {
		statuses, gaps = protect.Statuses(model, selected.Has)
		return statuses, nil
	})
	return answerOn(reading.Inventory, nil, gaps...), statuses, err
}

// undoReleases says so if an undo lifts a guard that is holding a deletion back.
func undoReleases(ctx context.Context, from source.Source, p *plan.Plan) (danger string, err error) {
	// after has the record that each policy is left with, or nil if it stops refusing.
	after := map[string]*guard.Record{}
	for _, c := range p.Changes() {
		switch kind := c.Object.Key().GroupKind; {
		case c.Action == plan.Create || !guard.Named(c.Object):
		case kind == guard.PolicyKind:
			after[c.Object.Name] = protect.RecordAfter(c)
		case kind == guard.BindingKind && c.Action == plan.Delete:
			after[c.Object.Name] = nil
		}
		if guard.Named(c.Object) {
			c.Summary = []string{} // a page of CEL
		}
	}
	if len(after) == 0 {
		return "", nil
	}
	reading, err := from.Cluster().Read(ctx, source.Options{Needs: predict.Needs})
	if err != nil {
		return "", err
	}
	released, err := Predict(ctx, reading, func(model *predict.Model) ([]*inventory.Object, error) {
		protect.Statuses(model, func(inventory.Key, inventory.Pairs) bool { return true })
		return protect.Released(model, func(g guard.Placed) bool {
			record, changes := after[g.Policy.Name]
			return changes && !record.Refuses(g.Guard)
		}), nil
	})
	if err != nil || len(released) == 0 {
		return "", err
	}
	return dangerOfRelease(released), nil
}
