package conformance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inParallel[V any](values []V, do func(V)) {
	var group errgroup.Group
	group.SetLimit(16)
	for _, value := range values {
		group.Go(func() error { do(value); return nil })
	}
	_ = group.Wait() // Failures go to the test.
}

func startCluster(t *testing.T, apiServerFlags ...string) *testcluster.Cluster {
	cluster := testcluster.New(t, apiServerFlags...)
	cluster.Load(t, "{apiVersion: v1, kind: Node, metadata: {name: node-1, labels: {pool: "+sharedPool+"}}}")
	cluster.StartControllers(t)
	return cluster
}

// A request is a merge patch, in YAML, or else a delete.
type request struct {
	target *inventory.Object
	patch  string
	policy metav1.DeletionPropagation
}

func (r request) String() string {
	if r.patch != "" {
		return fmt.Sprintf("patch %s with %s", r.target, r.patch)
	}
	return fmt.Sprintf("delete %s (%s)", r.target, r.policy)
}

// A trial is one prediction, about objects that no other trial touches.
type trial struct {
	namespace string
	requests  []request
	// history is how the objects came to be, for the report of a disagreement.
	history []string
	impact  *predict.Impact
}

// A judge puts many trials to one cluster at once, and compares every object in it.
type judge struct {
	t       *testing.T
	cluster *testcluster.Cluster
	counted *tally
	before  *state
	// destroyed reports on what only a real controller can destroy, and is nil where none runs.
	destroyed func(name string) bool
}

func newJudge(t *testing.T, cluster *testcluster.Cluster, counted *tally) *judge {
	return &judge{t: t, cluster: cluster, counted: counted, before: readState(t, cluster)}
}

// objectsOf lists what belongs to a namespace, in an order that random names hardly change.
func (j *judge) objectsOf(namespace string) []*inventory.Object {
	objects := slices.Clone(j.before.members[namespace])
	slices.SortFunc(objects, func(a, b *inventory.Object) int {
		return cmp.Or(cmp.Compare(a.Type.Kind, b.Type.Kind),
			cmp.Compare(j.before.bodies[a.UID].Spec.ClaimRef.Name, j.before.bodies[b.UID].Spec.ClaimRef.Name), cmp.Compare(a.Name, b.Name))
	})
	return objects
}

// try predicts, sends the requests, and compares. It then restarts the controllers and compares again,
// since a controller that looks at everything afresh may do what it had no cause to do before.
func (j *judge) try(trials []*trial) {
	inParallel(trials, j.dropInvalid)
	model := predict.New(j.before.Inventory)
	for _, tr := range trials {
		tr.impact = model.Impact(j.scenario(tr))
		j.counted.add(tr, len(j.before.members[tr.namespace]))
	}
	inParallel(trials, j.send)
	j.cluster.Settle(j.t)
	found := j.compare(trials)
	// Settle cannot see a back-off: a Job waits 10 seconds to replace one Pod, and twice as long after each more.
	for deadline := time.Now().Add(90 * time.Second); slices.ContainsFunc(found, disagreement.mayPass) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Second)
		j.cluster.Settle(j.t)
		found = j.compare(trials)
	}
	j.cluster.StartControllers(j.t)
	j.cluster.Settle(j.t)
	for _, d := range j.compare(trials) {
		if !slices.Contains(found, d) {
			d.text += ", once the controllers have restarted"
			found = append(found, d)
		}
	}
	j.report(trials, found)
	for _, tr := range trials {
		for _, r := range tr.requests {
			tr.history = append(tr.history, "earlier: "+r.String())
		}
	}
}

func (j *judge) patch(r request, options metav1.PatchOptions, subresources ...string) error {
	o := r.target
	_, err := j.cluster.Resource(j.t, o.Ref().APIVersion, o.Type.Kind, o.Namespace).Patch(j.t.Context(), o.Name, types.MergePatchType, j.patchOf(r), options, subresources...)
	return err
}

func (j *judge) patchOf(r request) []byte {
	patch, err := yaml.YAMLToJSON([]byte(r.patch))
	must(j.t, err)
	return patch
}

// dropInvalid drops the updates that the API server would refuse, such as a node port for a headless Service.
func (j *judge) dropInvalid(tr *trial) {
	tr.requests = slices.DeleteFunc(tr.requests, func(r request) bool {
		return r.patch != "" && apierrors.IsInvalid(j.patch(r, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}))
	})
}

func (j *judge) scenario(tr *trial) (s predict.Scenario) {
	for _, r := range tr.requests {
		if r.patch == "" {
			s.Deletes = append(s.Deletes, graph.Delete{Object: r.target, Policy: r.policy})
			continue
		}
		update, err := controller.NewUpdate(r.target, nil, j.patchOf(r))
		must(j.t, err)
		s.Updates = append(s.Updates, update)
	}
	return s
}

func (j *judge) send(tr *trial) {
	for _, r := range tr.requests {
		var err error
		if o := r.target; r.patch != "" {
			err = j.patch(r, metav1.PatchOptions{})
		} else {
			err = j.cluster.Resource(j.t, o.Ref().APIVersion, o.Type.Kind, o.Namespace).Delete(j.t.Context(), o.Name,
				metav1.DeleteOptions{PropagationPolicy: &r.policy, Preconditions: &metav1.Preconditions{UID: &o.UID}})
		}
		// An earlier request may have taken the object, and the API server refuses to delete some.
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) && !apierrors.IsForbidden(err) {
			j.t.Errorf("%s: %v", r, err)
		}
	}
}

func (j *judge) report(trials []*trial, found []disagreement) {
	byNamespace := map[string][]string{}
	for _, d := range found {
		byNamespace[d.namespace] = append(byNamespace[d.namespace], d.text)
	}
	for _, tr := range trials {
		if problems := byNamespace[tr.namespace]; problems != nil {
			j.counted.disagreeing++
			j.t.Errorf("%s disagrees:\n  %s\n%s", tr.namespace, strings.Join(problems, "\n  "), j.describe(tr))
			delete(byNamespace, tr.namespace)
		}
	}
	for _, problems := range byNamespace {
		j.t.Errorf("outside every case:\n  %s", strings.Join(problems, "\n  "))
	}
}

func (j *judge) describe(tr *trial) string {
	var text strings.Builder
	for _, r := range tr.requests {
		fmt.Fprintf(&text, "request: %s\n", r)
	}
	for _, o := range tr.impact.Objects {
		fmt.Fprintf(&text, "predicted: %s %s: %s\n", o.Object, o.Eventually, o.Reason)
	}
	for _, o := range j.objectsOf(tr.namespace) {
		fmt.Fprintf(&text, "before: %s %s", o, j.before.bodies[o.UID].Status.Phase)
		for _, owner := range o.Owners {
			fmt.Fprintf(&text, " <%s/%s", owner.Kind, owner.Name)
		}
		if o.Terminating() {
			fmt.Fprint(&text, " terminating ", o.Finalizers)
		}
		text.WriteByte('\n')
	}
	return text.String() + strings.Join(tr.history, "\n")
}
