package audit

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// CollectedRepeatedly is reported on an object that may not exist at the moment.
const CollectedRepeatedly = "collected-repeatedly"

// EventReason is that of the collector's Events on an owner in another namespace. It records no other delete.
const EventReason = "OwnerRefInvalidNamespace"

// EventKind is the kind under which those are read.
var EventKind = schema.GroupKind{Kind: "Event"}

// EventDetail is the object that such an Event is about, and nil for any other Event.
var EventDetail = inventory.NewDetail(inventory.Need{Name: "collector-event", Kinds: []schema.GroupKind{EventKind}},
	func(body []byte) (*inventory.Ref, error) {
		var event struct {
			Reason         string
			InvolvedObject *inventory.Ref
		}
		if err := json.Unmarshal(body, &event); err != nil || event.Reason != EventReason {
			return nil, err
		}
		return event.InvolvedObject, nil
	})

var loops = family{
	checks: []finding.Check{{
		Name: CollectedRepeatedly, Severity: "error", Repair: "None; mend whatever creates it",
		Doc: "The collector's Events show that it has deleted several objects of one name, each with an owner in another namespace",
	}},
	run: func(p *pass) {
		copies := map[inventory.Ref]map[types.UID]bool{}
		for event := range p.inv.EachOfKind(EventKind) {
			// The collector leaves a cluster-scoped object alone.
			if about, _ := EventDetail.Of(event); about != nil && about.Namespace != "" && p.inv.ByUID(about.UID) == nil {
				name := *about
				if name.UID = ""; copies[name] == nil {
					copies[name] = map[types.UID]bool{}
				}
				copies[name][about.UID] = true
			}
		}
		for name, deleted := range copies {
			p.checkLoop(name, len(deleted))
		}
	},
}

func (p *pass) checkLoop(name inventory.Ref, deleted int) {
	var labels inventory.Pairs
	if o := p.inv.Get(name.Key()); o != nil {
		if labels = o.Labels; !p.Prediction.Touched(o) {
			return // the loop has ended
		}
	}
	f := finding.Finding{
		Check: CollectedRepeatedly, Severity: finding.Error, Object: name, Outcome: finding.Settled(finding.Deleted),
		Message: name.String() + " is deleted again and again, " + text.Count(deleted, "time") + " by the Events that remain: " +
			"whatever creates it gives it an owner in another namespace. The Events name that owner:",
		Remedy: text.Command("kubectl", "get", "events", "-n", name.Namespace, "--field-selector", "reason="+EventReason+",involvedObject.name="+name.Name),
	}
	if deleted > 1 && p.wants(f, labels) {
		p.Findings = append(p.Findings, f)
	}
}
