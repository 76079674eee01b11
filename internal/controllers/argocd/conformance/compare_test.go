//go:build controllers

package conformance

import (
	"cmp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
)

// prediction is the plugin's report.
type prediction struct {
	Objects []struct {
		Object             struct{ UID types.UID }
		Eventually, Reason string
	}
	Gaps []struct{ Resource, Message string }
}

func (p prediction) of(uid types.UID) (outcome, reason string) {
	for _, o := range p.Objects {
		if o.Object.UID == uid {
			return o.Eventually, o.Reason
		}
	}
	return "kept", ""
}

// seen is an object of a trial.
type seen struct {
	trial, namespace, name string
	terminating            bool
	resource               schema.GroupVersionResource
}

type state map[types.UID]seen

var observed = []string{
	"namespaces.v1.", "configmaps.v1.", "secrets.v1.", "services.v1.", "endpoints.v1.", "serviceaccounts.v1.", "limitranges.v1.", "pods.v1.",
	"persistentvolumeclaims.v1.", "persistentvolumes.v1.", "deployments.v1.apps", "replicasets.v1.apps", "statefulsets.v1.apps", "controllerrevisions.v1.apps",
	"endpointslices.v1.discovery.k8s.io", "clusterroles.v1.rbac.authorization.k8s.io", "customresourcedefinitions.v1.apiextensions.k8s.io",
	"applications.v1alpha1.argoproj.io", "applicationsets.v1alpha1.argoproj.io", "appprojects.v1alpha1.argoproj.io",
}

// observe lists the objects by itself, so that it does not take the plugin's word for what there is.
func (b *batch) observe() state {
	all, ids := state{}, map[string]bool{}
	for _, c := range b.trials {
		ids[c.id] = true
	}
	for resources := observed; len(resources) > 0; resources = resources[1:] {
		resource, _ := schema.ParseResourceArg(resources[0])
		list, err := b.Dynamic.Resource(*resource).List(b.t.Context(), metav1.ListOptions{})
		if apierrors.IsNotFound(err) { // its CRD has just gone
			continue
		} else if err != nil {
			b.t.Fatal(err)
		}
		for _, o := range list.Items {
			claimed, _, _ := unstructured.NestedString(o.Object, "spec", "claimRef", "namespace")
			group, isWidgets := strings.CutPrefix(o.GetName(), "widgets.")
			if isWidgets {
				resources = append(resources, "widgets.v1."+group)
			}
			for _, name := range []string{o.GetNamespace(), claimed, group} {
				if id, _, _ := strings.Cut(name, "-"); ids[id] {
					all[o.GetUID()] = seen{id, o.GetNamespace(), o.GetKind() + "/" + o.GetName(), o.GetDeletionTimestamp() != nil, *resource}
					break
				}
			}
		}
	}
	return all
}

// remaining is a cheaper look at which of some objects still exist.
func (b *batch) remaining(among state) map[types.UID]bool {
	client, listed, found := metadata.NewForConfigOrDie(b.Config), map[schema.GroupVersionResource]bool{}, map[types.UID]bool{}
	for _, o := range among {
		if listed[o.resource] {
			continue
		}
		listed[o.resource] = true
		list, err := client.Resource(o.resource).List(b.t.Context(), metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			b.t.Fatal(err)
		}
		for _, item := range list.Items {
			found[item.UID] = true
		}
	}
	return found
}

// await waits until all that was called deleted has gone and, if confirmed, no Application is being deleted or synced.
// It gives up once that has not come nearer for a long while, and leaves it to compare to say what stayed.
func (b *batch) await(predictions map[*trial]prediction, before state, confirmed bool) {
	const patience = 30 // rounds
	for fewest, idle := len(before), 0; idle < patience; idle++ {
		now, left := b.remaining(before), 0
		for _, p := range predictions {
			for _, o := range p.Objects {
				if now[o.Object.UID] && o.Eventually == "deleted" {
					left++
				}
			}
		}
		if confirmed && left == 0 {
			for _, app := range b.Applications(b.t) {
				if app.DeletionTimestamp != nil || app.Busy() {
					left++
				}
			}
		}
		if idle%4 == 3 {
			b.Nudge(b.t)
		}
		if left == 0 {
			return
		} else if left < fewest {
			fewest, idle = left, 0
		}
		time.Sleep(500*time.Millisecond + time.Duration(len(b.trials))*15*time.Millisecond)
	}
}

// tally counts objects, but for Trials.
type tally struct{ Trials, Compared, Reached, Gone, Unknown, Unannounced, Stayed int }

func (b *batch) compare(c *trial, p prediction, before, after state, total *tally) {
	t := b.t
	if c.want != nil {
		total = &tally{}
	}
	total.Trials++
	total.Reached += len(p.Objects)
	wanted, wrong := len(c.want), total.Unannounced+total.Stayed
	for uid, o := range before {
		if o.trial != c.id {
			continue
		}
		outcome, reason := p.of(uid)
		remains, stays := after[uid]
		lost := !stays || remains.terminating
		if total.Compared++; lost {
			total.Gone++
		}
		switch {
		case outcome == "unknown":
			if total.Unknown++; *explain {
				t.Logf("%s: %s is unknown (lost: %t): %s", c.id, o.name, lost, reason)
			}
		case outcome == "kept" && lost:
			total.Unannounced++
			t.Errorf("%s: %s in %s was lost unannounced: %s", c.id, o.name, o.namespace, cmp.Or(reason, "it was not reached"))
		case outcome == "deleted" && stays, outcome == "stuck" && !remains.terminating:
			total.Stayed++
			t.Errorf("%s: %s in %s was called %s, and stayed (terminating: %t): %s", c.id, o.name, o.namespace, outcome, remains.terminating, reason)
		}
		if want, named := c.want[o.name]; named {
			if wanted--; outcome != want || lost != (want != "kept") {
				t.Errorf("%s: %s was called %s, want %s; lost: %t", c.id, o.name, outcome, want, lost)
			}
		}
	}
	if total.Unannounced+total.Stayed > wrong {
		applications := b.Applications(t)
		for _, a := range c.root.all() {
			if app := applications[a.name]; app != nil {
				t.Logf("%s: %s has the status %+v", c.id, a.name, app.Status)
			}
			t.Logf("%s: %s, with {%s}, renders to:\n%s", c.id, a.name, a.policy, a.render(b.repositories[c.kind()]))
		}
	}
	if wanted != 0 {
		t.Errorf("%s: not all of %v existed", c.id, c.want)
	}
}
