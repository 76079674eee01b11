//go:build controllers

package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/argotest"
)

// generator makes one trial.
type generator struct {
	*rand.Rand
	*trial
	made int
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) name(stem string) string {
	g.made++
	return fmt.Sprint(stem, g.made)
}

func randomTrial(kind string, seed int) *trial {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), uint64(kind[0]))), trial: &trial{id: fmt.Sprint(kind[:1], seed), argo: byAnnotation, seed: seed}}
	if seed%2 == 1 {
		g.argo = byLabel
	}
	g.root = g.app(0)
	if kind == "sync" {
		g.commit = g.change
	} else {
		g.varyDelete()
	}
	if !strings.Contains(g.root.policy, "selfHeal") {
		g.addExtras()
	}
	return g.trial
}

func (g *generator) app(depth int) *app {
	a := newApp(g.argo, g.name(g.id+"-app"))
	if g.chance(15) {
		a.home = g.argo.Tenants
		a.instance = a.home + "_" + a.name
	}
	a.finalizer = g.pick(argotest.Finalizer, argotest.Finalizer, argotest.Finalizer, argotest.Finalizer+"/foreground", argotest.Finalizer+"/background", argotest.Finalizer+"/background", "")
	a.policy = g.pick(pruning, pruning, pruning, pruning, "automated: {prune: true, selfHeal: true}", "automated: {prune: true, selfHeal: true}",
		"automated: {prune: true, allowEmpty: true}", "automated: {prune: true, allowEmpty: true}", "automated: {}", "")
	a.policy = strings.TrimPrefix(a.policy+", syncOptions: ["+g.pick("", "", "", "Delete=false", "Prune=false", "PruneLast=true", "ServerSideApply=true",
		"PrunePropagationPolicy=background", "PrunePropagationPolicy=orphan")+"]", ", ")
	a.objects = []*object{configMap(g.name("settings"))}
	for range 1 + g.IntN(3) {
		a.objects = append(a.objects, g.mark(g.object(a)))
	}
	if g.chance(12) {
		a.objects = append(a.objects, g.mark(namespace(a.name)))
	}
	if g.chance(3) {
		crd := definition(a.name + ".example.com")
		crd.labels[instanceLabel] = g.pick(a.instance, "none")
		a.objects = append(a.objects, crd, newObject(a.name+".example.com/v1", "Widget", g.name("widget"), ""))
	}
	for depth < 2 && len(a.children) < 2 && g.chance(22) {
		a.children = append(a.children, g.app(depth+1))
	}
	return a
}

func (g *generator) object(a *app) *object {
	instance := g.pick(a.instance, a.instance, "none")
	switch g.IntN(12) {
	case 0, 1, 2:
		set := statefulSet(g.name("db"), instance, "persistentVolumeClaimRetentionPolicy: {whenDeleted: "+g.pick("Retain", "Retain", "Delete")+", whenScaled: "+g.pick("Retain", "Delete")+"}")
		set.replicas += g.IntN(2)
		return set
	case 3:
		return workload("Deployment", g.name("web"), instance, "")
	case 4:
		return claim(g.name("files"))
	case 5:
		return newObject("v1", "Secret", g.name("login"), "")
	case 6:
		return newObject("v1", "Service", g.name("service"), "spec: {clusterIP: None, selector: {app: none}}")
	case 7:
		return newObject("rbac.authorization.k8s.io/v1", "ClusterRole", g.name(g.id+"-role"), "")
	case 8:
		return configMap(g.name("far")).in(g.id + "-far")
	case 9:
		annotation, phase, _ := strings.Cut(g.pick("argocd.argoproj.io/hook=PreSync", "argocd.argoproj.io/hook=PostSync", "helm.sh/hook=pre-upgrade"), "=")
		return configMap(g.name("hook")).with(annotation, phase)
	case 10:
		return configMap(g.name("forced")).with(syncOptions, g.pick("Replace=true,Force=true", "Replace=true"))
	default:
		return configMap(g.name("late")).with("argocd.argoproj.io/sync-wave", g.pick("-1", "1"))
	}
}

func (g *generator) mark(o *object) *object {
	switch n := g.IntN(200); {
	case n < 20:
		return o.with(syncOptions, "Delete=false")
	case n < 40:
		return o.with(syncOptions, "Prune=false")
	case n < 55:
		return o.with("helm.sh/resource-policy", "keep")
	case n < 60:
		return o.with("argocd.argoproj.io/compare-options", "IgnoreExtraneous")
	case n < 64:
		return o.with(syncOptions, "Prune=confirm")
	case n < 65:
		return o.with(syncOptions, "Delete=confirm")
	default:
		return o
	}
}

// addExtras makes objects that have the root's marks, and that it never applied.
func (g *generator) addExtras() {
	root := g.root
	if g.chance(25) {
		g.extras += configMap("unlisted").in(g.pick(root.name, g.id+"-far")).marked(root, g.pick("unlisted", "original")).String()
	}
	if g.chance(25) {
		g.extras += configMap("owned").in(root.name).marked(root, "owned").ownedBy(root.objects[0], root.name).String()
	}
	if g.chance(25) {
		g.extras += configMap("bystander").in(root.name).String()
	}
}

func (g *generator) varyDelete() {
	root := g.root
	if root.home == byAnnotation.Namespace && g.chance(20) {
		g.set = &applicationSet{
			metadata:   "finalizers: [" + g.pick("", argotest.Finalizer) + "]",
			syncPolicy: g.pick("", "", "preserveResourcesOnDeletion: true", "applicationsSync: create-update"),
		}
	}
	// The child syncs last, so its mark stays on an object that both list.
	if len(root.children) > 0 && !strings.Contains(root.policy+root.children[0].policy, "selfHeal") && g.chance(50) {
		root.children[0].objects = append(root.children[0].objects, root.objects[0].clone().in(root.name))
	}
}

// change is a commit.
func (g *generator) change() {
	for _, a := range g.root.all() {
		if slices.Contains(g.root.all(), a) {
			g.changeApp(a)
		}
	}
}

func (g *generator) changeApp(a *app) {
	if g.chance(4) {
		a.objects, a.children = nil, nil
		return
	}
	a.children = slices.DeleteFunc(a.children, func(*app) bool { return g.chance(35) })
	var next []*object
	for _, o := range a.objects {
		movable := o.kind == "ConfigMap" || o.kind == "Secret" || o.kind == "PersistentVolumeClaim"
		switch n := g.IntN(100); {
		case n < 35 || o.kind == "Namespace" && n < 50:
		case n < 43 && movable:
			o.name = g.name("renamed")
			next = append(next, o)
		case n < 55 && movable && len(a.children) > 0 && o.namespace == "":
			a.children[0].objects = append(a.children[0].objects, o.in(a.name))
		case n < 75 && o.replicas > 0:
			o.replicas--
			next = append(next, o)
		default:
			next = append(next, o)
		}
	}
	if a.objects = next; g.chance(30) {
		a.objects = append(a.objects, configMap(g.name("new")))
	}
	if a != g.root && g.chance(15) {
		a.policy, a.finalizer = g.pick(pruning, "automated: {}"), g.pick(argotest.Finalizer, "")
	}
}
