package kubernetes

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// selectors says which kinds each controller adopts, when their labels match and they have no controller.
var selectors = map[schema.GroupKind][]schema.GroupKind{
	controller.ReplicationController: {graph.Pod},
	controller.ReplicaSet:            {graph.Pod},
	controller.Job:                   {graph.Pod},
	controller.Deployment:            {controller.ReplicaSet},
	controller.StatefulSet:           {graph.Pod, revisionKind},
	controller.DaemonSet:             {graph.Pod, revisionKind},
}

var selectorDetail = inventory.NewDetail(inventory.Need{Name: "selector", Kinds: slices.Collect(maps.Keys(selectors))},
	func(body []byte) (selector metav1.LabelSelector, err error) {
		var object struct {
			Spec struct{ Selector json.RawMessage }
		}
		if err := inventory.Decode(body, &object); err != nil || object.Spec.Selector == nil {
			return selector, err
		}
		// A ReplicationController's selector is bare labels.
		if json.Unmarshal(object.Spec.Selector, &selector.MatchLabels) != nil {
			selector = metav1.LabelSelector{}
			err = json.Unmarshal(object.Spec.Selector, &selector)
		}
		return selector, err
	})

// adoptsBySelector is how the controllers in selectors react when one of their objects is given other owners.
func adoptsBySelector(e *controller.Effects, o *inventory.Object, change controller.OwnerChange) *controller.Reaction {
	selects := func(owner *inventory.Object) (selector metav1.LabelSelector, concerned, matches bool) {
		if owner == nil || owner.Terminating() || !slices.Contains(selectors[owner.GroupKind()], o.GroupKind()) {
			return selector, false, false
		}
		selector, collected := controller.Read(e, selectorDetail, owner)
		parsed, err := metav1.LabelSelectorAsSelector(&selector)
		return selector, collected, err == nil && parsed.Matches(o.Labels)
	}
	if change.OldController == change.NewController {
		return nil
	}
	var r controller.Reaction
	switch selector, concerned, matches := selects(change.OldController); {
	case !concerned:
	case matches && change.NewController == nil:
		r.Warnings = []string{change.OldController.String() + " will take it back, since its labels match the selector. " +
			"This frees it, and the controller then makes a replacement:"}
		r.Remedy = text.Command(slices.Concat([]string{"kubectl", "label"}, o.Ref().Args(), mismatch(selector))...)
	case matches:
		r.Warnings = []string{change.OldController.String() + " will make a replacement for it."}
	default:
		r.Warnings = []string{} // its labels free it already
	}
	switch _, concerned, matches := selects(change.NewController); {
	case concerned && matches:
		r.Warnings = append(r.Warnings, change.NewController.String()+" will count it as its own, and may delete it as surplus.")
	case concerned:
		r.Warnings = append(r.Warnings, change.NewController.String()+" will release it, since its labels do not match the selector.")
	}
	if r.Warnings == nil {
		return nil
	}
	return &r
}

// mismatch is the arguments of kubectl label that take an object out of a selector that it matches.
func mismatch(selector metav1.LabelSelector) []string {
	// Of a ReplicaSet's labels, losing this one keeps a Pod in its Service.
	if _, hashed := selector.MatchLabels["pod-template-hash"]; hashed {
		return []string{"pod-template-hash-"}
	}
	if keys := slices.Sorted(maps.Keys(selector.MatchLabels)); len(keys) > 0 {
		return []string{keys[0] + "-"}
	}
	for _, requirement := range selector.MatchExpressions {
		switch requirement.Operator {
		case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpExists:
			return []string{requirement.Key + "-"}
		case metav1.LabelSelectorOpNotIn:
			return []string{requirement.Key + "=" + requirement.Values[0], "--overwrite"}
		case metav1.LabelSelectorOpDoesNotExist:
			return []string{requirement.Key + "="}
		}
	}
	return nil
}
