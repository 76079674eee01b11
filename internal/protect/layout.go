package protect

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// This file decides which policy holds each protection. The API server compares every write in the cluster with
// every policy, so their number has to stay small. The first protections get one each, and later ones share.

const (
	// mostOwnPolicies is how many policies there may be before protections begin to share.
	mostOwnPolicies = 8
	// mostSharedGuards bounds what the server compiles again when a shared policy changes.
	mostSharedGuards = 600
	// mostRecordBytes leaves room within the 256 KiB that an object's annotations may have.
	mostRecordBytes = 200 << 10
)

// Layout is the cluster's policies, as they are and as they should be.
type Layout struct {
	model *predict.Model
	inv   *inventory.Inventory
	// now is what happens if nobody acts.
	now      *predict.Prediction
	policies []*draft
	// retained are the volumes that are to outlast their claims.
	retained []*inventory.Object
}

type draft struct {
	guard.Policy
	// was is nil for a new policy.
	was *guard.Installed
	// gains name the protections that were put here, and losses say why others left. With neither, it is not changed.
	gains, losses []string
}

// NewLayout starts from the policies that are installed.
func NewLayout(model *predict.Model) *Layout {
	l := &Layout{model: model, inv: model.Inventory(), now: model.Predict(predict.Scenario{})}
	guards, _ := model.Guards()
	for _, installed := range guards.Policies {
		d := &draft{Policy: installed.Policy, was: installed}
		d.Protections = slices.Clone(d.Protections)
		l.policies = append(l.policies, d)
	}
	return l
}

func (d *draft) indexOf(key inventory.Key) int {
	return slices.IndexFunc(d.Protections, func(p guard.Protection) bool { return p.Object.Key() == key })
}

func (d *draft) guards() (count int) {
	for _, p := range d.Protections {
		count += len(p.Guards)
	}
	return count
}

func (d *draft) remove(i int, reason string) {
	d.losses, d.Protections = append(d.losses, reason), slices.Delete(d.Protections, i, i+1)
}

// Get returns an object's protection and its mode, which is "" if it has none.
func (l *Layout) Get(key inventory.Key) (guard.Protection, guard.Mode) {
	for _, d := range l.policies {
		if i := d.indexOf(key); i >= 0 {
			return d.Protections[i], d.Mode
		}
	}
	return guard.Protection{}, ""
}

// put installs a protection, in place of any that its object has.
func (l *Layout) put(p guard.Protection, mode guard.Mode) error {
	own := guard.OwnPolicy(p, mode)
	size := len(own.Encoded())
	if size > mostRecordBytes {
		return fmt.Errorf("%s needs %s, which is more than one policy holds; protect its claims instead", p.Object, text.Count(len(p.Guards), "guard"))
	}
	placed := false
	for _, d := range l.policies {
		switch i := d.indexOf(p.Object.Key()); {
		case i < 0:
		case d.Shared() && (d.Mode != mode || len(d.Encoded())-len(encode(d.Protections[i]))+len(encode(p)) > mostRecordBytes):
			d.remove(i, "move the guards of "+p.Object.String()+" to another policy")
		default:
			d.Protections[i], d.Mode, d.gains, placed = p, mode, append(d.gains, p.Object.String()), true
		}
	}
	if !placed {
		d := l.roomFor(own, size)
		d.Protections, d.gains = append(d.Protections, p), append(d.gains, p.Object.String())
	}
	return nil
}

func (l *Layout) roomFor(own guard.Policy, size int) *draft {
	count, fresh := len(own.Protections[0].Guards), own
	if len(l.policies) >= mostOwnPolicies && count <= mostSharedGuards/2 {
		for _, d := range l.policies {
			if d.Shared() && d.Mode == own.Mode && d.guards()+count <= mostSharedGuards && len(d.Encoded())+size <= mostRecordBytes {
				return d
			}
		}
		for number := 1; !fresh.Shared() || l.taken(fresh); number++ {
			fresh = guard.SharedPolicy(number, own.Mode)
		}
	}
	fresh.Protections = nil
	l.policies = append(l.policies, &draft{Policy: fresh})
	return l.policies[len(l.policies)-1]
}

func (l *Layout) taken(p guard.Policy) bool {
	return l.inv.Get(p.Ref(guard.PolicyKind).Key()) != nil || slices.ContainsFunc(l.policies, func(d *draft) bool { return d.Name == p.Name })
}

// Remove lifts an object's protection. Another that has the same guards keeps its own.
func (l *Layout) Remove(key inventory.Key) {
	for _, d := range l.policies {
		if i := d.indexOf(key); i >= 0 {
			d.remove(i, "lift the protection of "+d.Protections[i].Object.String())
		}
	}
}

// Plan adds the writes. Volumes come first, so that an undo has removed their guards before it changes them
// back. A policy gains guards before another loses them.
func (l *Layout) Plan(to *plan.Plan) error {
	volumes := l.Retain(to)
	var gaining, losing []*plan.Change
	for _, d := range l.policies {
		if len(d.gains)+len(d.losses) == 0 {
			continue
		}
		changes, err := l.changesOf(to, d)
		if err != nil {
			return err
		}
		if len(d.gains) > 0 {
			gaining = append(gaining, changes...)
		} else {
			losing = append(losing, changes...)
		}
		if d.was != nil && slices.ContainsFunc(changes, func(c *plan.Change) bool { return !c.Empty() }) {
			for _, manager := range controllers.ManagersOf(d.was.Object) {
				to.Warn(d.was.Object.String() + " is kept by " + manager.String() + ", which may put it back as it was. Change it there too.")
			}
		}
	}
	for _, c := range gaining {
		c.After(volumes...)
	}
	for _, c := range losing {
		c.After(gaining...)
	}
	return nil
}

func (l *Layout) changesOf(to *plan.Plan, d *draft) ([]*plan.Change, error) {
	reasons := d.losses
	if len(d.gains) > 0 {
		reasons = append(reasons, "guard "+text.List(d.gains, namesShown))
	}
	reason, binding := text.List(reasons, namesShown), l.inv.Get(d.Ref(guard.BindingKind).Key())
	if len(d.Protections) == 0 {
		var unbind []*plan.Change
		if binding != nil {
			unbind = append(unbind, to.Delete(binding, reason))
		}
		return append(unbind, to.Delete(d.was.Object, reason).After(unbind...)), nil
	}
	var policy *plan.Change
	if d.was == nil {
		policy = to.Create(d.Ref(guard.PolicyKind), d.Manifest(), reason)
	} else {
		body, collected := guard.BodyDetail.Of(d.was.Object)
		if !collected {
			return nil, fmt.Errorf("%s could not be read in full, or is changing; nothing was changed", d.was.Object)
		}
		policy = to.Patch(d.was.Object, reason).EditAnnotation(guard.Annotation, body.Record, new(d.Encoded()))
		if d.was.Fault != "" || !policy.Empty() {
			policy.SetField([]string{"spec"}, body.Spec, encode(d.Spec()))
		}
	}
	policy.Summary = []string{"It then has " + text.Count(d.guards(), "guard") + "; -o wide shows them."}
	effect := map[guard.Mode]string{guard.Deny: "refuse what its policy matches", guard.Warn: "only warn of what its policy matches"}[d.Mode]
	if binding == nil {
		bind := to.Create(d.Ref(guard.BindingKind), d.BindingManifest(), effect).After(policy)
		bind.Summary = []string{}
		return []*plan.Change{policy, bind}, nil
	}
	body, collected := guard.BodyDetail.Of(binding)
	if !collected {
		return nil, fmt.Errorf("%s could not be read in full, or has lost the label %s; nothing was changed", binding, guard.Label)
	}
	bind := to.Patch(binding, effect).SetField([]string{"spec"}, body.Spec, encode(d.BindingSpec())).After(policy)
	bind.Summary = []string{}
	return []*plan.Change{policy, bind}, nil
}

func encode[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // plain data always encodes
	return encoded
}

// RecordAfter is the record that a change leaves a policy with, or nil if it sets none.
func RecordAfter(c *plan.Change) *guard.Record {
	for _, edit := range c.Edits {
		var encoded string
		if edit.Path[len(edit.Path)-1] == guard.Annotation && json.Unmarshal(edit.New, &encoded) == nil {
			return guard.ParseRecord(encoded)
		}
	}
	return nil
}
