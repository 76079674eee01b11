package sickcluster_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// Every run's namespace holds these. The collector is off, so the faults last.
var (
	parent, gadget = configMap("parent"), widget("gadget")
	healthy        = []item{
		parent, gadget.ownedBy(parent.asOwner()), configMap("under-gadget").ownedBy(gadget.asOwner()),
		secret("under-parent").ownedBy(parent.asOwner()), secret("under-namespace").ownedBy(claim{"v1", "Namespace", "default", "@Namespace/default"}),
	}
	planted = []fault{
		{secret("recreated").ownedBy(claim{"v1", "ConfigMap", "parent", "old"}), "owner-recreated", &parent},
		{configMap("recreated-too").ownedBy(claim{"example.com/v1", "Widget", "gadget", "old"}), "owner-recreated", &gadget},
		{secret("misnamed").ownedBy(claim{"v1", "ConfigMap", "typo", "@ConfigMap/parent"}), "owner-mismatch", &parent},
		{secret("outdated").ownedBy(claim{"example.com/v0", "Widget", "gadget", "@Widget/gadget"}), "owner-version-unserved", &gadget},
		{configMap("abandoned").ownedBy(claim{"v1", "Secret", "gone", "gone"}), "owner-missing", nil},
	}
	resources = map[string]string{"ConfigMap": "configmaps", "Secret": "secrets", "Widget": "widgets.example.com"}
)

// fault is a broken reference, the check that it fails, and the owner that a repair gives it, if any.
type fault struct {
	item
	check string
	right *item
}

// The lasting ills of the second half of the runs are real: the Services do not exist.
var (
	unconvertible = item{apiVersion: "webhook.example/v1", kind: "Relic", name: "relic"}
	ills          = crd("webhook.example", "Relic",
		`conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: gone}}}}`, "v2") + `---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.dead.example}
spec: {group: dead.example, version: v1, groupPriorityMinimum: 100, versionPriority: 1, service: {namespace: default, name: gone}}
`
	illGaps = []string{"*.dead.example", "relics.webhook.example"}
)

// tally shows that the runs did not pass by failing to read anything.
type tally struct{ findings, gaps, repairs, failures atomic.Int64 }

func TestAuditAndFixUnderFaultsConformance(t *testing.T) {
	const atOnce = 12 // a run mostly waits
	c, runs := cluster(t), testcluster.Size(36, 1000)
	var total tally
	half := func(first int, ill bool) {
		var running errgroup.Group
		running.SetLimit(atOnce)
		for seed := first; seed < first+runs/2; seed++ {
			running.Go(func() error {
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
					r := &faultRun{T: t, cluster: c, random: rand.New(rand.NewPCG(uint64(seed), 0)), ill: ill, total: &total}
					r.perform(seed)
				})
				return nil
			})
		}
		_ = running.Wait() // the subtests report their own failures
	}
	half(0, false)
	for _, o := range c.Load(t, ills) {
		defer c.AwaitGone(t, o)
		defer c.Delete(t, o, metav1.DeletePropagationBackground)
	}
	testcluster.Eventually(t, func() error {
		if got := run(t, c.Access, "audit", "-n", "default"); !hasGap(got.Gaps, illGaps[0]) {
			return fmt.Errorf("the dead API is not among %+v", got.Gaps)
		}
		return nil
	})
	half(1000, true)

	t.Logf("%d runs: %d true findings, %d gaps, %d repairs, %d commands that exited with 2",
		runs, total.findings.Load(), total.gaps.Load(), total.repairs.Load(), total.failures.Load())
	if total.findings.Load() == 0 || total.gaps.Load() == 0 || total.repairs.Load() == 0 {
		t.Error("the runs showed nothing")
	}
}

// faultRun is an audit and then a fix of one namespace, each in weather of its own.
type faultRun struct {
	*testing.T
	cluster *testcluster.Cluster
	random  *rand.Rand
	ill     bool
	total   *tally

	namespace string
	objects   testcluster.Objects
}

func (r *faultRun) perform(seed int) {
	r.namespace = r.cluster.Namespace(r)
	items := slices.Clone(healthy)
	for _, f := range planted {
		items = append(items, f.item)
	}
	if r.ill {
		items = append(items, unconvertible, secret("under-relic").ownedBy(unconvertible.asOwner()),
			secret("under-dead-api").ownedBy(claim{"dead.example/v1", "Ghost", "ghost", "ghost"}))
	}
	r.objects = r.cluster.LoadIn(r, r.namespace, manifests(items...))
	if r.ill {
		defer r.cluster.Delete(r, r.objects.Get(r, "Relic/relic"), metav1.DeletePropagationBackground) // or its CRD could not go
	}
	if r.random.IntN(2) == 0 {
		defer repeat(r.churn)()
	}

	scope, w := []string{"-n", r.namespace}, newWeather(r.T, r.cluster, r.random)
	switch seed % 12 {
	case 3:
		r.doomCRD(w, fmt.Sprintf("doomed-%d.example", seed))
	case 7:
		scope = []string{"-A"}
	}
	audit := run(r.T, w.Access, slices.Concat([]string{"audit", "--fail-on=warning"}, scope, w.flags())...)
	r.checkReading(w, audit)
	r.checkExitCode(audit)
	r.checkWrites(w, nil)

	w = newWeather(r.T, r.cluster, r.random)
	fix := run(r.T, w.Access, append([]string{"fix", "-n", r.namespace, "--yes", "--journal-dir", r.TempDir()}, w.flags()...)...)
	r.checkReading(w, fix)
	r.checkWrites(w, planted)
	r.checkRepairs(fix)
}

// churn makes and deletes a family that is healthy at every moment, always under the same names.
func (r *faultRun) churn() {
	head := configMap("churn-head")
	family := r.cluster.LoadIn(r, r.namespace, manifests(head, secret("churn-child").ownedBy(head.asOwner())))
	time.Sleep(100 * time.Millisecond)
	for _, o := range slices.Backward(family) {
		r.cluster.Delete(r, o, metav1.DeletePropagationBackground)
	}
}

// doomCRD installs a CRD with objects, and has it deleted between discovery and its list.
func (r *faultRun) doomCRD(w *weather, group string) {
	head := item{apiVersion: group + "/v1", kind: "Mayfly", name: "head"}
	tail := item{apiVersion: head.apiVersion, kind: head.kind, name: "tail"}
	definition := r.cluster.LoadIn(r, r.namespace, crd(group, head.kind, "")+manifests(head.ownedBy(parent.asOwner()), tail.ownedBy(head.asOwner())))[0]
	w.events[definition.GetName()] = func() {
		r.cluster.Delete(r, definition, metav1.DeletePropagationBackground)
		r.cluster.AwaitGone(r, definition)
	}
}

func hasGap(gaps []inventory.Gap, resources ...string) bool {
	return slices.ContainsFunc(gaps, func(g inventory.Gap) bool { return slices.Contains(resources, g.Resource) })
}

// checkReading wants no false finding, no fault passed over in silence, and the gaps to be the true ones.
func (r *faultRun) checkReading(w *weather, got outcome) {
	if got.code == cli.ExitFailed {
		r.total.failures.Add(1)
	}
	if got.Kind == "" {
		if !w.mayHaveFailed("") && !w.mayHaveFailed("namespaces") {
			r.Errorf("no report, though the cluster could be discovered and identified: %s", got.stderr)
		}
		return
	}
	is := func(f finding.Finding, p fault) bool { return f.Check == p.check && f.Object.Name == p.name }
	for _, f := range got.Findings {
		if !slices.ContainsFunc(planted, func(p fault) bool { return is(f, p) }) {
			r.Errorf("false finding %s: %s\ngaps: %+v", f.Check, f.Message, got.Gaps)
		}
	}
	for _, p := range planted {
		if slices.ContainsFunc(got.Findings, func(f finding.Finding) bool { return is(f, p) && f.Object.Namespace == r.namespace }) {
			r.total.findings.Add(1)
		} else if !hasGap(got.Gaps, "*", resources[p.kind], resources[p.owner.kind]) {
			r.Errorf("%s was not found, and no gap says why: %+v", p.name, got.Gaps)
		}
	}

	unreadable := []string{w.victim}
	if r.ill {
		unreadable = append(unreadable, illGaps...)
	}
	for _, resource := range unreadable {
		if resource != "" && !hasGap(got.Gaps, resource) {
			r.Errorf("%s could not be read, and is not among %+v", resource, got.Gaps)
		}
	}
	for _, gap := range got.Gaps {
		r.total.gaps.Add(1)
		// Another run's CRD may be coming or going.
		if !slices.Contains(unreadable, gap.Resource) && !strings.Contains(gap.Resource, ".doomed-") && !w.mayHaveFailed(strings.TrimSuffix(gap.Resource, "*")) {
			r.Errorf("nothing accounts for the gap %+v", gap)
		}
	}
}

func (r *faultRun) checkExitCode(audit outcome) {
	want := cli.ExitIncomplete // with no finding, there was a gap
	switch {
	case audit.Kind == "":
		want = cli.ExitFailed
	case len(audit.Findings) > 0:
		want = cli.ExitFindings
	}
	if audit.code != want {
		r.Errorf("audit exited with %d, want %d", audit.code, want)
	}
}

// checkWrites wants no write but a patch of one of those faults that has a repair.
func (r *faultRun) checkWrites(w *weather, faults []fault) {
	for _, request := range w.Requests() {
		repairable := slices.ContainsFunc(faults, func(f fault) bool {
			return f.right != nil && request.Name == f.name && request.Namespace == r.namespace
		})
		if request.Method != http.MethodGet && (request.Method != http.MethodPatch || !repairable) {
			r.Errorf("wrong write: %+v", request)
		}
	}
}

// checkRepairs wants each object as it was or rightly repaired, and the report to be true of it.
func (r *faultRun) checkRepairs(fix outcome) {
	statuses := map[string]plan.Status{}
	if fix.Planned != nil {
		for _, change := range fix.Changes {
			statuses[change.Object.Name] = change.Status
		}
	}
	for _, f := range planted {
		before := r.objects.Get(r, f.kind+"/"+f.name)
		now, status := r.cluster.Current(r, before), cmp.Or(statuses[f.name], plan.Skipped)
		if now.GetResourceVersion() == before.GetResourceVersion() {
			if status == plan.Done || f.right != nil && fix.code == cli.ExitClean {
				r.Errorf("%s is not repaired, though its change is %s and the exit code %d", f.name, status, fix.code)
			}
			continue
		}
		r.total.repairs.Add(1)
		owner := r.objects.Get(r, f.right.kind+"/"+f.right.name)
		want := []metav1.OwnerReference{{APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID(), BlockOwnerDeletion: new(true)}}
		// A write whose answer was lost is reported as failed.
		if got := now.GetOwnerReferences(); !equality.Semantic.DeepEqual(got, want) || status == plan.Skipped {
			r.Errorf("%s, whose change is %s, has the owners %+v; a repair gives %+v", f.name, status, got, want)
		}
	}
}
