package conformance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// quickCases delete no Node, since its Pods then last another minute.
const quickCases = 40

var (
	firstCase = flag.Int("first", 0, "the seed of the first random case")
	caseCount = flag.Int("cases", testcluster.Size(quickCases, 2000), "the number of random cases")
)

func TestConformanceOfRandomWorkloads(t *testing.T) {
	t.Parallel()
	const batchSize = 250
	var counted tally
	for first, end := *firstCase, *firstCase+*caseCount; first < end; first += batchSize {
		t.Run(fmt.Sprint("from case ", first), func(t *testing.T) { runBatch(t, first, min(first+batchSize, end), &counted) })
	}
	t.Log(&counted)
	if counted.unknown*10 > counted.reached {
		t.Error("over a tenth of the answers are unknown, which no comparison can refute")
	}
}

// runBatch gives each case two rounds of requests, so that the second meets what the first left:
// orphans, released volumes, terminating claims.
func runBatch(t *testing.T, first, end int, counted *tally) {
	cluster := startCluster(t)
	var cases []*randomCase
	for seed := first; seed < end; seed++ {
		cases = append(cases, newRandomCase(seed))
	}
	inParallel(cases, func(c *randomCase) { cluster.LoadIn(t, c.namespace, "---\n"+strings.Join(c.manifests, "\n---\n")) })
	cluster.Settle(t)
	const rounds = 2
	for round := 1; round <= rounds; round++ {
		inParallel(cases, func(c *randomCase) { c.disownClaims(t, cluster) })
		j := newJudge(t, cluster, counted)
		var trials []*trial
		for _, c := range cases {
			c.requests = c.randomRequests(j.objectsOf(c.namespace), round == rounds)
			trials = append(trials, &c.trial)
		}
		j.try(trials)
	}
}

type randomCase struct {
	*generator
	trial
	namespace string
}

func newRandomCase(seed int) *randomCase {
	namespace := fmt.Sprint("case-", seed)
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 19)), namespace: namespace}
	g.populate(g.oneIn(8) && seed >= quickCases)
	return &randomCase{g, trial{namespace: namespace, history: slices.Clone(g.manifests)}, namespace}
}

// disownClaims sometimes takes the owners off a StatefulSet's claims, as `kubectl owner remove` does.
// The controller does not watch claims, so they stay so until something else wakes it.
func (c *randomCase) disownClaims(t *testing.T, cluster *testcluster.Cluster) {
	if !c.oneIn(12) {
		return
	}
	client := cluster.Resource(t, "v1", "PersistentVolumeClaim", c.namespace)
	claims, err := client.List(t.Context(), metav1.ListOptions{})
	must(t, err)
	for _, claim := range claims.Items {
		if owners := claim.GetOwnerReferences(); len(owners) > 0 && owners[0].Kind == "StatefulSet" {
			_, err := client.Patch(t.Context(), claim.GetName(), types.MergePatchType, []byte(`{"metadata": {"ownerReferences": null}}`), metav1.PatchOptions{})
			must(t, err)
			c.history = append(c.history, "remove the owners of claim "+claim.GetName())
		}
	}
}

// How often each kind is deleted or updated, beside the others in its case. Kinds not named here are deleted with weight 1.
var (
	deleteWeights = map[string]int{
		"StatefulSet": 12, "Deployment": 8, "Pod": 8, "PersistentVolumeClaim": 6, "PersistentVolume": 4, "Node": 40, "Service": 8,
		"Job": 8, "CronJob": 8, "DaemonSet": 8, "ReplicaSet": 6, "ReplicationController": 6, "ServiceAccount": 3, "Namespace": 2,
	}
	updateWeights = map[string]int{
		"StatefulSet": 24, "Deployment": 12, "ReplicaSet": 8, "ReplicationController": 8, "PersistentVolume": 5, "Service": 8,
	}
)

// randomRequests are updates and then deletes, the order in which Helm sends them. As in every
// command, an object gets one request at most.
func (c *randomCase) randomRequests(objects []*inventory.Object, deletesNodes bool) []request {
	type option struct {
		update bool
		kind   string
	}
	byKind := map[string][]*inventory.Object{}
	var options []option
	for _, o := range objects {
		kind := o.Type.Kind
		if kind == "Node" && !deletesNodes {
			continue
		}
		if byKind[kind] = append(byKind[kind], o); len(byKind[kind]) == 1 {
			options = append(options, slices.Repeat([]option{{false, kind}}, max(1, deleteWeights[kind]))...)
			options = append(options, slices.Repeat([]option{{true, kind}}, updateWeights[kind])...)
		}
	}
	var updates, deletes []request
	for range min(len(options), pick(c.generator, 1, 1, 1, 1, 2, 2, 3)) {
		chosen := pick(c.generator, options...)
		target := pick(c.generator, byKind[chosen.kind]...)
		switch {
		case slices.ContainsFunc(slices.Concat(updates, deletes), func(r request) bool { return r.target == target }):
		case chosen.update && len(target.Owners) == 0:
			updates = append(updates, request{target: target, patch: "{spec: {" + c.randomChange(chosen.kind) + "}}"})
		case !chosen.update:
			deletes = append(deletes, request{target: target, policy: pick(c.generator,
				metav1.DeletePropagationBackground, metav1.DeletePropagationBackground,
				metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan)})
		}
	}
	return append(updates, deletes...)
}

func (g *generator) randomChange(kind string) string {
	replicas := fmt.Sprint("replicas: ", pick(g, 0, 0, 1, 1, 2, 3))
	switch kind {
	case "StatefulSet":
		ordinals, policy := fmt.Sprintf("ordinals: {start: %d}", g.IntN(3)), g.retentionPolicy()
		return pick(g, replicas, replicas, replicas, ordinals, policy, replicas+", "+ordinals, replicas+", "+policy)
	case "PersistentVolume":
		return "persistentVolumeReclaimPolicy: " + pick(g, "Retain", "Delete")
	case "Service":
		return "type: " + pick(g, "ClusterIP", "NodePort", "LoadBalancer", "ExternalName, externalName: front.example.com")
	}
	return replicas
}
