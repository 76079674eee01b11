package predict

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/operators"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// StrandingKind is a way for custom resources to be left with no operator. Scripts match on these.
type StrandingKind string

// The kinds.
const (
	DeletedTogether StrandingKind = "deleted-together" // the operator goes too, and may not get to clear their finalizers
	OperatorIsDown  StrandingKind = "operator-down"    // it is missing, scaled down or not ready already
	Remaining       StrandingKind = "remaining"        // the operator goes, and they stay
)

// Stranding is some objects whose operator is not there for them.
type Stranding struct {
	Kind StrandingKind `json:"kind"`
	// Operator is its workload or, if it has none, the first of the objects.
	Operator inventory.Ref   `json:"operator"`
	Objects  []inventory.Ref `json:"objects"`
	// Message is whole sentences. Remedy, if there is one, is a command to run first.
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// waiting are the objects that wait for one operator.
type waiting struct {
	operator *controller.Operator
	objects  []*inventory.Object
	// sure says that the operator stops before any of them is deleted.
	sure bool
}

// strandings also returns the finalizers that are sure never to be cleared.
func (p *Prediction) strandings(reached []*inventory.Object) (all []Stranding, abandoned map[*inventory.Object][]string) {
	all, abandoned = []Stranding{}, map[*inventory.Object][]string{}
	groups := map[string]*waiting{}
	for _, o := range reached {
		if len(o.Finalizers) == 0 || !p.Touched(o) {
			continue
		}
		for _, finalizer := range p.view.FinalizersOf(o) {
			operator := p.operatorOf(o, finalizer)
			if operator == nil {
				continue
			}
			name := cmp.Or(operator.Missing, strings.Join(namesOf(operator.Workloads), ", "))
			if groups[name] == nil {
				groups[name] = &waiting{operator: operator, sure: true}
			}
			sure := p.sweptAfter(o, operator.Workloads)
			if groups[name].objects, groups[name].sure = append(groups[name].objects, o), groups[name].sure && sure; sure {
				abandoned[o] = append(abandoned[o], finalizer)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		group := groups[name]
		group.objects = slices.Compact(group.objects)
		if workloads := group.operator.Workloads; len(workloads) > 0 && !slices.ContainsFunc(workloads, p.Stays) {
			all = append(all, p.deletedTogether(group))
		} else if outage := p.outageOf(group.operator); outage != nil {
			all = append(all, Stranding{
				OperatorIsDown, slices.Concat(workloads, group.objects)[0].Ref(), refsOf(group.objects),
				text.List(namesOf(group.objects), namesShown) + " cannot finish deleting for now: " + outage.Clause + ". " + outage.Remedy.Advice, outage.Remedy.Command,
			})
		}
	}
	for _, o := range reached {
		if o.Type.Group == controller.Deployment.Group && slices.Contains(operators.WorkloadKinds, o.GroupKind()) && !p.Stays(o) {
			all = append(all, p.remaining(o)...)
		}
	}
	return all, abandoned
}

// sweptAfter reports whether the object goes only with a Namespace that holds all the workloads. That deletes its Pods first.
func (p *Prediction) sweptAfter(o *inventory.Object, workloads []*inventory.Object) bool {
	deletes := p.view.Deletes
	return len(deletes) == 1 && deletes[0].Object.GroupKind() == graph.Namespace && deletes[0].Object.Name == o.Namespace && p.Deleting(deletes[0].Object) &&
		len(p.expansion.Cleanups) == 0 && !o.Terminating() && !slices.ContainsFunc(o.Owners, func(ref metav1.OwnerReference) bool { return ref.Kind == graph.Pod.Kind }) &&
		len(workloads) > 0 && !slices.ContainsFunc(workloads, func(w *inventory.Object) bool { return w.Namespace != o.Namespace })
}

func (p *Prediction) deletedTogether(group *waiting) Stranding {
	how, it, its := "may", "those objects", "their finalizers"
	if group.sure {
		how = "would"
	}
	if len(group.objects) == 1 {
		it, its = "that object", "its finalizer"
	}
	return Stranding{
		Kind: DeletedTogether, Operator: group.operator.Workloads[0].Ref(), Objects: refsOf(group.objects), Remedy: p.deleteFirst(group.objects),
		Message: text.List(namesOf(group.objects), namesShown) + " " + how + " be stuck for ever: the operator that clears " + its + ", " +
			nameOf(group.operator.Workloads, group.operator.Guessed) + ", is deleted too. First delete " + it + ", and wait while the operator cleans up.",
	}
}

// mostDeletedFirst bounds the length of a command.
const mostDeletedFirst = 50

// deleteFirst is a command that deletes the objects, by way of the custom resources that would make them again.
// It is "" unless the scenario is sure to delete all of those, and in the background, so that it never deletes more.
func (p *Prediction) deleteFirst(objects []*inventory.Object) string {
	var tops []*inventory.Object
	for _, o := range objects {
		for climbed := map[*inventory.Object]bool{}; !climbed[o]; {
			climbed[o] = true
			for _, link := range p.model.Graph.Links(o) {
				if link.Resolves() && controller.IsCustom(link.Owner.GroupKind()) && p.Deleting(link.Owner) {
					o = link.Owner
					break
				}
			}
		}
		if !p.Deleting(o) || p.view.Orphans(o) {
			return ""
		}
		tops = append(tops, o)
	}
	slices.SortFunc(tops, inventory.CompareObjects)
	if tops = slices.Compact(tops); len(tops) > mostDeletedFirst {
		return ""
	}
	words, namespace := []string{"kubectl", "delete"}, tops[len(tops)-1].Namespace
	for _, o := range tops {
		if words = append(words, o.Ref().TypeName()); o.Namespace != "" && o.Namespace != namespace {
			return "" // one command reaches one namespace
		}
	}
	if namespace != "" {
		words = append(words, "-n", namespace)
	}
	return text.Command(words...)
}

func (p *Prediction) remaining(workload *inventory.Object) []Stranding {
	objects, guessed := p.operated(workload)
	if objects = slices.DeleteFunc(objects, p.Touched); len(objects) == 0 {
		return nil
	}
	message := nameOf([]*inventory.Object{workload}, guessed) + " is the operator of " + text.Count(len(objects), "object") + " that this leaves: " +
		text.List(namesOf(objects), namesShown) + "."
	if slices.ContainsFunc(objects, func(o *inventory.Object) bool {
		return slices.ContainsFunc(o.Finalizers, func(finalizer string) bool { return !graph.Modelled(finalizer) })
	}) {
		message += " Without it, what has its finalizer cannot be deleted, nor can that object's namespace. If those are meant to go, delete them first."
	}
	return []Stranding{{Kind: Remaining, Operator: workload.Ref(), Objects: refsOf(objects), Message: message}}
}

func refsOf(objects []*inventory.Object) []inventory.Ref {
	refs := make([]inventory.Ref, len(objects))
	for i, o := range objects {
		refs[i] = o.Ref()
	}
	return refs
}
