package pivotprepare_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
)

// Graphs share a namespace and a run of clusterctl, but no object: it decides
// each object from those above it alone. Each run has its own labels on the CRDs.
const graphsPerMove = 10

func agreesOnRandomGraphs(t *testing.T, target *testcluster.Cluster) {
	graphs, objects := testcluster.Size(40, 500), 0
	tally := map[string]int{}
	for seed := range graphs / graphsPerMove {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newSite(t, target)
			g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 4)), namespace: s.namespace}
			target.Load(t, manifests(provider(g.providers(), "v1.14.0")))
			s.load(g.sample())
			objects += len(s.objects) - 1
			for _, v := range s.moveAsChecked() {
				tally[sortOf(v)]++
			}
		})
	}
	t.Logf("%d graphs, %d objects; verdicts: %v", graphs, objects, tally)
	for _, sort := range []string{"moves", "copied", "deleted", "cycle", "owner stays", "owner unseen", "unseen", "not chosen"} {
		if tally[sort] == 0 {
			t.Errorf("no graph had an object of the sort %q", sort)
		}
	}
}

func sortOf(v pivot.Verdict) string {
	switch {
	case v.Copied:
		return "copied"
	case v.Moves:
		return "moves"
	case v.Deleted:
		return "deleted"
	case strings.Contains(v.Reason, "cycle"):
		return "cycle"
	case strings.HasSuffix(v.Reason, "stays"):
		return "owner stays"
	case strings.Contains(v.Reason, "see its owner"):
		return "owner unseen"
	case strings.HasPrefix(v.Reason, "no move label"):
		return "not chosen"
	default:
		return "unseen"
	}
}

type generator struct {
	*rand.Rand
	namespace string
}

func (g generator) providers() string { return g.namespace + "-providers" }

func (g generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) sample() sample {
	in := sample{crdLabels: map[string][]string{}}
	for _, name := range []string{"BareMetalHost", "HardwareData", "Rack", "Cable", "Site"} {
		for i, label := range []string{pivot.SeenLabel, pivot.MoveLabel, pivot.HierarchyLabel} {
			if g.chance([]int{70, 25, 25}[i]) {
				in.crdLabels[crdName(name)] = append(in.crdLabels[crdName(name)], label)
			}
		}
	}
	objects := []*object{provider(g.providers(), "v1.14.0")}
	for i := range graphsPerMove {
		objects = append(objects, g.graph(fmt.Sprint("g", i))...)
	}
	in.manifests = manifests(objects...)
	return in
}

func (g generator) graph(prefix string) []*object {
	// clusterctl fails unless every Cluster and ClusterClass moves, so those get no owners.
	objects := g.clusters(prefix)
	fixed := len(objects)
	suffixes := []string{"-kubeconfig", "-ca", "-etcd", "-sa", "-proxy", "-apiserver-etcd-client", "-token", "-x-ca"}
	g.Shuffle(len(suffixes), func(i, j int) { suffixes[i], suffixes[j] = suffixes[j], suffixes[i] })
	for i := range 4 + g.IntN(5) {
		objects = append(objects, g.object(prefix, fmt.Sprint(prefix, "-", i), suffixes[i]))
	}
	for i, o := range objects {
		for _, label := range []string{pivot.MoveLabel, pivot.HierarchyLabel} {
			if g.chance(18) {
				o.labelled(label, pick(g, "", "true", "false"))
			}
		}
		if i >= fixed {
			g.own(o, objects[:i], objects)
		}
	}
	return objects
}

func (g generator) clusters(prefix string) []*object {
	if g.chance(40) {
		return nil
	}
	if g.chance(55) {
		return []*object{cluster(prefix, plainCluster)}
	}
	// The class is in this namespace or another, and a Cluster of another may use it too.
	home := pick(g, g.namespace, g.namespace+"-classes")
	ref := "{templateRef: {apiVersion: " + infra + ", kind: RackTemplate, name: " + prefix + "}}"
	class := newObject("ClusterClass", prefix, "spec: {infrastructure: "+ref+", controlPlane: "+ref+"}").in(home)
	template := newObject("RackTemplate", prefix, "").in(home)
	if g.chance(80) {
		template.ownedBy(class)
	}
	topology := "topology: {version: v1.33.0, classRef: {name: " + prefix + ", namespace: " + home + "}}"
	objects := []*object{class, template, cluster(prefix, topology)}
	if g.chance(40) {
		objects = append(objects, cluster(prefix+"-guest", topology).in(g.namespace+"-guests"))
	}
	return objects
}

func (g generator) object(prefix, name, suffix string) *object {
	switch kindName := pick(g, "Secret", "Secret", "Secret", "ConfigMap", "ServiceAccount", "BareMetalHost", "BareMetalHost",
		"HardwareData", "Rack", "Cable", "Site", "ClusterResourceSet", "ClusterResourceSetBinding"); kindName {
	case "Secret":
		return pick(g, secret(name), secret(prefix+suffix), secret(prefix+suffix), secret(name).in(g.providers()))
	case "BareMetalHost":
		return newObject(kindName, name, "spec: {online: false}")
	case "ClusterResourceSet":
		return newObject(kindName, name, "spec: {clusterSelector: {matchLabels: {a: b}}, resources: [{kind: Secret, name: a}]}")
	case "ClusterResourceSetBinding":
		return newObject(kindName, name, "spec: {clusterName: "+pick(g, prefix, prefix, "none")+"}")
	default:
		return newObject(kindName, name, "")
	}
}

// own gives the object up to three owners: mostly earlier objects, sometimes any, which makes cycles.
func (g generator) own(o *object, earlier, all []*object) {
	// The collector deletes at once what names an owner in another namespace.
	mayOwn := func(candidates []*object) []*object {
		return slices.DeleteFunc(slices.Clone(candidates), func(owner *object) bool {
			here := owner.meta.Namespace == "" || owner.meta.Namespace == g.namespace
			return owner.kind != "Site" && (o.kind == "Site" || o.meta.Namespace != "" || !here)
		})
	}
	for range pick(g, 0, 0, 1, 1, 1, 2, 2, 3) {
		candidates := mayOwn(pick(g, earlier, earlier, earlier, earlier, all))
		if g.chance(5) {
			o.ownedBy(newObject("Phantom", o.meta.Name, ""))
		} else if len(candidates) > 0 {
			o.ownedBy(pick(g, candidates...))
		}
	}
}
