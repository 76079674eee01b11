package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/livetest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/protect"
)

// quickCases are enough for some protections to share a policy. None can lose its namespace, which takes long to go.
const quickCases = 16

var (
	firstCase = flag.Int("first", 0, "the seed of the first random case")
	caseCount = flag.Int("cases", testcluster.Size(quickCases, 500), "the number of random cases")
)

// Each case protects a random object, and then really sends every delete and scale-down. At the end all the guards are
// lifted and the controllers restart. If anything had been waiting on a guard, it would go then.
func TestConformanceOfProtection(t *testing.T) {
	t.Parallel()
	if !servesPolicies(t) {
		t.Skip("TestClusterWithoutPolicies covers a cluster before 1.30")
	}
	const batchSize = 250
	counted := &tally{}
	for first, end := *firstCase, *firstCase+*caseCount; first < end; first += batchSize {
		t.Run(fmt.Sprint("from case ", first), func(t *testing.T) { runBatch(t, first, min(first+batchSize, end), counted) })
	}
	t.Logf("%d cases, %d objects protected; %d requests accepted and %d refused, of which %d are harmless alone and lose the object with others",
		*caseCount, counted.protected, counted.accepted, counted.refused, counted.inSets)
	if counted.refused < *caseCount || counted.accepted < counted.refused/2 {
		t.Error("too few requests were accepted, or refused, to show anything")
	}
}

type tally struct {
	sync.Mutex
	protected, accepted, refused, inSets int
}

type randomCase struct {
	*generator
	seed int
	// objects are those of the case before it was protected, and protected those that must survive.
	objects, protected []*inventory.Object
	history            []string
	refused            []request
}

func (c *randomCase) fail(t *testing.T, format string, args ...any) {
	t.Errorf("case %d, which protects %s: %s\n%s\n%s", c.seed, c.protected[0], fmt.Sprintf(format, args...),
		strings.Join(c.manifests, "\n"), strings.Join(c.history, "\n"))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inParallel(cases []*randomCase, do func(*randomCase)) {
	var group errgroup.Group
	group.SetLimit(16)
	for _, c := range cases {
		group.Go(func() error { do(c); return nil })
	}
	_ = group.Wait() // failures go to the test
}

func runBatch(t *testing.T, first, end int, counted *tally) {
	cluster := testcluster.New(t)
	var cases []*randomCase
	var definitions []string
	for seed := first; seed < end; seed++ {
		c := &randomCase{generator: &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 24)), namespace: fmt.Sprint("case-", seed)}, seed: seed}
		if c.populate(seed%12 == 3); c.definition != "" {
			definitions = append(definitions, c.definition)
		}
		cases = append(cases, c)
	}
	if len(definitions) > 0 {
		cluster.Load(t, "---\n"+strings.Join(definitions, "\n---\n"))
	}
	cluster.StartControllers(t)
	inParallel(cases, func(c *randomCase) { cluster.LoadIn(t, c.namespace, "---\n"+strings.Join(c.manifests, "\n---\n")) })
	cluster.Settle(t)

	before, members := read(t, cluster)
	model := predict.New(before)
	for _, c := range cases {
		c.objects = members[c.namespace]
	}
	protectAll(t, cluster, model, cases)
	// The second round meets what the first left: orphans, and objects that were made again.
	for round := range testcluster.Size(1, 2) {
		if round > 0 {
			_, members = read(t, cluster)
		}
		inParallel(cases, func(c *randomCase) { c.sendAll(t, cluster, members[c.namespace], round == 0, counted) })
		cluster.Settle(t)
	}
	guarded, _ := read(t, cluster)
	for _, c := range cases {
		counted.protected += len(c.protected)
		c.checkRefusals(t, model, counted)
		c.checkSurvival(t, cluster, guarded, "")
	}

	cluster.StopCollector()
	cluster.Shell(t).Exits(t, 0, "kubectl", "delete", "validatingadmissionpolicybindings", "-l", guard.Label)
	awaitLifted(t, cluster, cases)
	cluster.StartControllers(t)
	cluster.Settle(t)
	lifted, _ := read(t, cluster)
	for _, c := range cases {
		c.checkSurvival(t, cluster, lifted, " once the guards were lifted, so a controller had been trying")
		for _, o := range c.objects {
			if stuck := guarded.ByUID(o.UID); stuck != nil && stuck.Terminating() && lifted.ByUID(o.UID) == nil {
				c.fail(t, "%s was terminating, on %v, until the guards were lifted", o, stuck.Finalizers)
			}
		}
	}
}

var caseName = regexp.MustCompile(`^(?:widgets\.)?(case-\d+)`)

// read also sorts the objects into their cases, in an order that random names hardly change.
func read(t *testing.T, cluster *testcluster.Cluster) (*inventory.Inventory, map[string][]*inventory.Object) {
	inv := livetest.Read(t, cluster, predict.SnapshotNeeds...)
	members, names := map[string][]*inventory.Object{}, map[*inventory.Object]string{}
	for _, o := range inv.Objects() {
		namespace := o.Namespace
		if volume, _ := graph.VolumeDetail.Of(o); volume.Spec.Claim != nil {
			namespace, names[o] = volume.Spec.Claim.Namespace, volume.Spec.Claim.Name
		} else if match := caseName.FindStringSubmatch(o.Name); match != nil {
			namespace = match[1]
		}
		members[namespace] = append(members[namespace], o)
	}
	for _, objects := range members {
		slices.SortFunc(objects, func(a, b *inventory.Object) int {
			return cmp.Or(cmp.Compare(a.Type.Kind, b.Type.Kind), cmp.Compare(names[a], names[b]), cmp.Compare(a.Name, b.Name))
		})
	}
	return inv, members
}

// How often an object of each kind is the one to protect.
var targetWeights = map[string]int{
	"PersistentVolumeClaim": 8, "StatefulSet": 6, "PersistentVolume": 2, "Pod": 2, "Secret": 4, "ReplicaSet": 3, "Deployment": 2, "Widget": 8, "ConfigMap": 1,
	"ClusterRole": 3, "Namespace": 1, "CustomResourceDefinition": 2,
}

func protectAll(t *testing.T, cluster *testcluster.Cluster, model *predict.Model, cases []*randomCase) {
	finder, layout := protect.NewFinder(model), protect.NewLayout(model)
	var policies []guard.Policy
	for _, c := range cases {
		var targets []*inventory.Object
		for _, o := range c.objects {
			if o.Namespace != "" || o.GroupKind() == graph.Volume || c.seed >= quickCases {
				targets = append(targets, slices.Repeat([]*inventory.Object{o}, targetWeights[o.Type.Kind])...)
			}
		}
		exposure := finder.Find(pick(c.generator, targets...))
		if c.protected = exposure.Covers; len(exposure.Gaps) > 0 {
			c.fail(t, "gaps: %v", exposure.Gaps)
		}
		c.checkCovers(t, model.Graph)
		policy, err := layout.Protect(exposure, protect.Terms{})
		must(t, err)
		policies = append(policies, policy)
	}
	var p plan.Plan
	must(t, layout.Plan(&p))
	client, err := change.NewClient(cluster.Config)
	must(t, err)
	result, err := client.Apply(t.Context(), &p, change.Options{JournalDir: t.TempDir()})
	must(t, err)
	for _, outcome := range result.Outcomes {
		if outcome.Status != plan.Done {
			t.Fatalf("%s of %s: %s", outcome.Action, outcome.Object, outcome.Message)
		}
	}
	proofs, err := engine.Prove(t.Context(), client.Try, policies)
	must(t, err)
	for _, proof := range proofs {
		if proof.Result != engine.Proved {
			t.Fatalf("the guard against a request to %s is %s: %s", proof.Request, proof.Result, proof.Message)
		}
	}
}

// checkCovers works out by itself which claims and volumes a protection has to include.
func (c *randomCase) checkCovers(t *testing.T, g *graph.Graph) {
	for _, o := range c.objects {
		ofTheSet := o.GroupKind() == graph.Claim && strings.HasPrefix(o.Name, "data-db-") && c.protected[0].GroupKind() == controller.StatefulSet
		ofAClaim := o.GroupKind() == graph.Volume && slices.Contains(c.protected, g.ClaimOf(o))
		if (ofTheSet || ofAClaim) && !slices.Contains(c.protected, o) {
			c.fail(t, "%s is not covered", o)
		}
	}
}

func (c *randomCase) sendAll(t *testing.T, cluster *testcluster.Cluster, objects []*inventory.Object, first bool, counted *tally) {
	for _, r := range c.everyRequest(t, cluster, objects) {
		err := r.send()
		refused := err != nil && guard.Said(err.Error())
		if refused && first {
			c.refused = append(c.refused, r)
		}
		// An earlier request may have taken the object, its kind or its namespace.
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) && !apierrors.IsForbidden(err) && !apierrors.IsMethodNotSupported(err) {
			c.fail(t, "%s: %v", r.text, err)
		}
		counted.Lock()
		if refused {
			counted.refused++
		} else if err == nil {
			counted.accepted++
			c.history = append(c.history, "accepted: "+r.text)
		}
		counted.Unlock()
	}
}

func (c *randomCase) checkSurvival(t *testing.T, cluster *testcluster.Cluster, after *inventory.Inventory, when string) {
	for _, o := range c.protected {
		if now := after.ByUID(o.UID); now == nil || now.Terminating() || cluster.Disks.Destroyed(o.Name) {
			c.fail(t, "%s was deleted%s", o, when)
		}
	}
}

// checkRefusals holds each refusal of the first round to the model of the cluster before it was protected. The request must
// lose something by itself, or do so after up to three others that do not. It tries them all, and so owes nothing to the search.
func (c *randomCase) checkRefusals(t *testing.T, model *predict.Model, counted *tally) {
	var others []predict.Scenario
	for _, o := range c.objects {
		if len(model.Graph.Dependents(o)) > 0 {
			others = append(others, deleting(metav1.DeletePropagationBackground, o), deleting(metav1.DeletePropagationOrphan, o))
		}
		if o.GroupKind() == graph.Pod && strings.HasPrefix(o.Name, "db-") {
			others = append(others, deleting(metav1.DeletePropagationBackground, o)) // which sets its StatefulSet to work
		}
		if scalable(o) {
			others = append(others, updating(o, controller.Spec{Replicas: new(int32(0))}))
		}
	}
	loses := func(s predict.Scenario) bool { return slices.ContainsFunc(c.protected, model.Predict(s).Touched) }
	join := func(a, b predict.Scenario) predict.Scenario {
		return predict.Scenario{Deletes: slices.Concat(a.Deletes, b.Deletes), Updates: slices.Concat(a.Updates, b.Updates)}
	}
	var tips func(r, earlier predict.Scenario, from, depth int) bool
	tips = func(r, earlier predict.Scenario, from, depth int) bool {
		if loses(earlier) {
			return false
		}
		found := loses(join(earlier, r))
		for i := from; !found && depth > 0 && i < len(others); i++ {
			found = tips(r, join(earlier, others[i]), i+1, depth-1)
		}
		return found
	}
	for _, r := range c.refused {
		switch {
		case loses(r.scenario):
		case tips(r.scenario, predict.Scenario{}, 0, 3):
			counted.inSets++
		default:
			c.fail(t, "a harmless request was refused: %s", r.text)
		}
	}
}

func awaitLifted(t *testing.T, cluster *testcluster.Cluster, cases []*randomCase) {
	inParallel(cases, func(c *randomCase) {
		o := c.protected[0]
		testcluster.Eventually(t, func() error {
			err := cluster.Resource(t, o.Ref().APIVersion, o.Type.Kind, o.Namespace).Delete(t.Context(), o.Name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
			if apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	})
}
