package e2e

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// A request is how to send something, and what that is to the model.
type request struct {
	text     string
	send     func() error
	scenario predict.Scenario
}

func deleting(policy metav1.DeletionPropagation, objects ...*inventory.Object) (s predict.Scenario) {
	for _, o := range objects {
		s.Deletes = append(s.Deletes, graph.Delete{Object: o, Policy: policy})
	}
	return s
}

func updating(o *inventory.Object, to controller.Spec) predict.Scenario {
	return predict.Scenario{Updates: []controller.Update{{Object: o, To: to}}}
}

func scalable(o *inventory.Object) bool {
	return slices.Contains([]string{"StatefulSet", "Deployment", "ReplicaSet"}, o.Type.Kind)
}

// everyRequest has a delete of each object and of each kind, an eviction of each Pod, and each scale-down by both of its
// endpoints, in random order. Scaling up and rolling out must still work too; those are dry runs.
func (g *generator) everyRequest(t *testing.T, cluster *testcluster.Cluster, objects []*inventory.Object) (all []request) {
	ctx := t.Context()
	policy := func() metav1.DeletionPropagation {
		return pick(g, metav1.DeletePropagationBackground, metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan)
	}
	for i, o := range objects {
		client, one := cluster.Resource(t, o.Ref().APIVersion, o.Type.Kind, o.Namespace), policy()
		all = append(all, request{fmt.Sprintf("delete %s (%s)", o, one), func() error {
			return client.Delete(ctx, o.Name, metav1.DeleteOptions{PropagationPolicy: &one})
		}, deleting(one, o)})
		if every := policy(); o.Namespace != "" && (i == 0 || objects[i-1].Type.Kind != o.Type.Kind) {
			alike := slices.DeleteFunc(slices.Clone(objects), func(other *inventory.Object) bool { return other.Type.Kind != o.Type.Kind })
			all = append(all, request{fmt.Sprintf("delete every %s (%s)", o.Type.Kind, every), func() error {
				return client.DeleteCollection(ctx, metav1.DeleteOptions{PropagationPolicy: &every}, metav1.ListOptions{})
			}, deleting(every, alike...)})
		}
		if o.GroupKind() == graph.Pod {
			all = append(all, request{"evict " + o.String(), func() error {
				eviction := &unstructured.Unstructured{}
				eviction.SetAPIVersion("policy/v1")
				eviction.SetKind("Eviction")
				eviction.SetName(o.Name)
				_, err := client.Create(ctx, eviction, metav1.CreateOptions{}, "eviction")
				return err
			}, deleting(metav1.DeletePropagationBackground, o)})
		}
		if !scalable(o) {
			continue
		}
		patch := func(spec string, dryRun []string, scenario predict.Scenario, subresources ...string) {
			all = append(all, request{fmt.Sprint("patch ", o, subresources, " with ", spec, dryRun), func() error {
				_, err := client.Patch(ctx, o.Name, types.MergePatchType, []byte(`{"spec":{`+spec+`}}`), metav1.PatchOptions{DryRun: dryRun}, subresources...)
				return err
			}, scenario})
		}
		live, _ := controller.SpecDetail.Of(o)
		live = controller.Update{}.Applied(live)
		for replicas := range *live.Replicas {
			patch(fmt.Sprint(`"replicas":`, replicas), nil, updating(o, controller.Spec{Replicas: &replicas}), "scale")
			patch(fmt.Sprint(`"replicas":`, replicas), nil, updating(o, controller.Spec{Replicas: &replicas}))
		}
		if start, replicas := *live.FirstOrdinal+1, *live.Replicas-1; o.GroupKind() == controller.StatefulSet && replicas >= 0 {
			patch(fmt.Sprintf(`"ordinals":{"start":%d},"replicas":%d`, start, replicas), nil, updating(o, controller.Spec{FirstOrdinal: &start, Replicas: &replicas}))
		}
		dryRun := []string{metav1.DryRunAll}
		replaced := slices.DeleteFunc(slices.Clone(objects), func(pod *inventory.Object) bool {
			return pod.GroupKind() != graph.Pod || o.GroupKind() == controller.ReplicaSet
		})
		patch(`"replicas":9`, dryRun, predict.Scenario{}, "scale")
		patch(`"template":{"metadata":{"annotations":{"restarted":"now"}}}`, dryRun, deleting(metav1.DeletePropagationBackground, replaced...))
	}
	g.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}
