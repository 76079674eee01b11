package argocd

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// verdict is whether Argo CD deletes a member.
type verdict struct {
	deleted answer
	// why it is left, or what its deletion depends on.
	why string
	// unread says that it depends on something that could not be read.
	unread bool
}

var deleted = verdict{deleted: yes}

func left(why string) verdict { return verdict{deleted: no, why: why} }

// unless makes a certain deletion a possible one, if there is a condition.
func (v verdict) unless(condition string) verdict {
	if v.deleted == yes && condition != "" {
		return verdict{deleted: maybe, why: condition}
	}
	return v
}

// sparedIf is the verdict on a member with a mark that only some versions honour.
func sparedIf(honoured answer, mark, since string) verdict {
	switch honoured {
	case yes:
		return left(mark)
	case maybe:
		return verdict{maybe, "unless Argo CD is " + since + " or newer, which honours " + mark, true}
	default:
		return deleted
	}
}

// option says whether a Delete or Prune option has that value for a member, as its own or as the Application's.
func (a *application) option(m member, name, value string) answer {
	if own := optionsOf(m.Object); own.sets(name) || !a.Spec.SyncPolicy.SyncOptions.has(name+"="+value) {
		return answerOf(own.has(name + "=" + value))
	}
	return a.argo.atLeast(inheritsOptions)
}

// byTracking is the verdict on a member that no option spares.
func byTracking(m member) verdict {
	if m.tracked == maybe {
		return verdict{maybe, "if it tracks by label", true}
	}
	return deleted
}

// deletes turns verdicts into effects.
type deletes struct {
	e   *controller.Effects
	app *application
	// action reads "Argo CD deletes it with Application argocd/shop".
	action string
	policy metav1.DeletionPropagation
	waits  bool
}

func (d deletes) add(m member, v verdict) {
	e := d.e
	if v.deleted == no {
		e.Remark(m.Object, "Argo CD leaves it: "+v.why)
		return
	}
	if v.unread {
		e.Gaps = append(e.Gaps, inventory.Gap{
			Resource: e.Inventory.Catalog.ResourceName(applicationKind), Namespace: d.app.Namespace, Reason: inventory.NotCollected,
			Message: "Argo CD's version or tracking method was not found, and decides what " + d.app.String() + " deletes",
		})
	}
	cleanup := graph.Cleanup{Waits: d.waits, Possible: v.deleted == maybe, Reason: d.action}
	if cleanup.Possible {
		cleanup.Reason += ", " + v.why
	}
	if cleanup.Reason += m.how(); len(e.Cleanups) == 0 || e.Cleanups[len(e.Cleanups)-1].Reason != cleanup.Reason {
		e.Cleanups = append(e.Cleanups, cleanup)
	}
	last := &e.Cleanups[len(e.Cleanups)-1]
	last.Deletes = append(last.Deletes, graph.Delete{Object: m.Object, Policy: d.policy})
}

// takesSet says whether deleting some objects takes a StatefulSet away, and whether that is over before they have gone.
func takesSet(e *controller.Effects, set *inventory.Object, verdicts map[*inventory.Object]verdict, policy metav1.DeletionPropagation) verdict {
	if v := verdicts[set]; v.deleted != no {
		return v
	}
	stays := left("it takes " + set.String() + " for its owner")
	depends := "if " + set.String() + " has gone by then"
	seen := map[*inventory.Object]bool{}
	awaited := policy == metav1.DeletePropagationForeground
	for queue := []*inventory.Object{set}; len(queue) > 0; queue = queue[1:] {
		o := queue[0]
		if v := verdicts[o]; v.deleted != no && awaited {
			return v
		} else if v.deleted != no || o.Terminating() {
			return deleted.unless(depends)
		}
		links := e.Graph.Links(o)
		for _, link := range links {
			if awaited = awaited && len(links) == 1 && link.Blocks(); link.Resolves() && !seen[link.Owner] {
				seen[link.Owner], queue = true, append(queue, link.Owner)
			}
		}
	}
	// A child Application may take it.
	for o, v := range verdicts {
		if v.deleted != no && slices.Contains([]string{applicationKind.Kind, setKind.Kind}, o.Type.Kind) && len(managers(set)) > 0 {
			if _, own := verdicts[set]; !own {
				return deleted.unless(depends)
			}
		}
	}
	return stays
}

// afterSets puts the verdicts on claims under those on their StatefulSets.
func afterSets(e *controller.Effects, members []member, verdicts map[*inventory.Object]verdict, policy metav1.DeletionPropagation, condition string) {
	for _, m := range members {
		if own := verdicts[m.Object]; m.set != nil && own.deleted != no {
			if set := takesSet(e, m.set, verdicts, policy); set.deleted == no {
				verdicts[m.Object] = set
			} else {
				verdicts[m.Object] = own.unless(cmp.Or(set.why, condition))
			}
		}
	}
}
