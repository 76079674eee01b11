package predict_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func cluster(t *testing.T) *Builder { return Cluster(t, predict.SnapshotNeeds...) }

func deleting(b *Builder, root *inventory.Object) *predict.Impact {
	return predict.New(b.Inventory).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: root}}})
}

// expect checks a "NAME EVENTUALLY: REASON" for every object, and then a message for every gap.
func expect(t *testing.T, r *predict.Impact, want ...string) {
	t.Helper()
	var got []string
	for _, o := range r.Objects {
		got = append(got, fmt.Sprintf("%s %s: %s", o.Object.Name, o.Eventually, o.Reason))
	}
	slices.Sort(got)
	for _, gap := range r.Gaps {
		got = append(got, "gap: "+gap.Message)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

const argoFinalizer = "resources-finalizer.argocd.argoproj.io"

func application(b *Builder, spec string, members []*inventory.Object, options ...Option) *inventory.Object {
	var resources []string
	for _, o := range members {
		resources = append(resources, fmt.Sprintf("{group: %q, kind: %s, namespace: shop, name: %q}", o.Type.Group, o.Type.Kind, o.Name))
	}
	body := Body("{spec: {" + spec + "}, status: {resources: [" + strings.Join(resources, ", ") + "]}}")
	return b.Add("argoproj.io/v1alpha1 Application argocd/app", append(options, body)...)
}

const here = "destination: {server: 'https://kubernetes.default.svc'}"

func TestArgoCD(t *testing.T) {
	b := cluster(t)
	const options, tracking = "argocd.argoproj.io/sync-options", "argocd.argoproj.io/tracking-id"
	web := b.Add("apps/v1 Deployment shop/web", Annotation(tracking, "argocd_app:apps/Deployment:shop/web"))
	b.Add("apps/v1 ReplicaSet shop/web-1", OwnedBy(web, Blocking))
	app := application(b, here, []*inventory.Object{
		web, b.Unlisted("apps/v1 Deployment shop/missing"),
		b.Add("rbac.authorization.k8s.io/v1 ClusterRole role"),
		b.Add("apiextensions.k8s.io/v1 CustomResourceDefinition crd"),
		b.Add("v1 ConfigMap shop/confirm", Annotation(options, "Delete=confirm")),
		b.Add("v1 ConfigMap shop/false", Annotation(options, "Prune=false, Delete=false")),
		b.Add("v1 ConfigMap shop/keep", Annotation("helm.sh/resource-policy", "keep")),
		b.Add("v1 ConfigMap shop/no-prune", Annotation(options, "Prune=false")),
		b.Add("v1 ConfigMap shop/owned", OwnedBy(b.Add("v1 ConfigMap shop/owner"))),
		b.Add("v1 ConfigMap shop/taken", Annotation(tracking, "other:/ConfigMap:shop/taken")),
	}, Finalizers(argoFinalizer))
	const goes = "deleted: Argo CD deletes it with Application argocd/app"
	expect(t, deleting(b, app),
		"app deleted: requested; waits on finalizer "+argoFinalizer+" and ClusterRole role, ConfigMap shop/confirm, ConfigMap shop/no-prune and 1 more",
		"confirm "+goes+"; Argo CD first waits for someone to confirm the deletion",
		"crd kept: Argo CD leaves it: it never deletes a CRD",
		"false kept: Argo CD leaves it: the sync option Delete=false",
		"keep kept: Argo CD leaves it: helm.sh/resource-policy is keep",
		"no-prune "+goes,
		"owned kept: Argo CD leaves it: it has an owner",
		"role "+goes,
		"taken kept: Argo CD leaves it: it is tracked by Application other",
		"web "+goes,
		"web-1 deleted: goes once its owner, Deployment shop/web, is gone",
	)
}

func TestArgoCDOptions(t *testing.T) {
	const waits = "app deleted: requested; waits on finalizer "
	for _, c := range []struct {
		spec       string
		finalizers []string
		want       []string
	}{
		{here, nil, []string{"app deleted: requested", "cm kept: Argo CD leaves it: Application argocd/app has no resources finalizer"}},
		{"destination: {name: in-cluster}", []string{argoFinalizer + "/background"}, []string{
			waits + argoFinalizer + "/background and ConfigMap shop/cm", "cm deleted: Argo CD deletes it with Application argocd/app",
		}},
		{here + ", syncPolicy: {syncOptions: [Delete=false]}", []string{argoFinalizer}, []string{
			waits + argoFinalizer, "cm kept: Argo CD leaves it: the sync option Delete=false",
		}},
		{"destination: {server: 'https://admin:hunter2@far.example.com'}", []string{argoFinalizer}, []string{
			waits + argoFinalizer, "gap: Application argocd/app deletes its objects in another cluster, far.example.com",
		}},
		{"destination: {name: far}", []string{"post-delete-finalizer.argocd.argoproj.io"}, []string{
			waits + "post-delete-finalizer.argocd.argoproj.io",
			"gap: the controller behind finalizer post-delete-finalizer.argocd.argoproj.io may delete more",
		}},
	} {
		b := cluster(t)
		expect(t, deleting(b, application(b, c.spec, []*inventory.Object{b.Add("v1 ConfigMap shop/cm")}, Finalizers(c.finalizers...))), c.want...)
	}
}

func TestUnstickingAnApplicationSparesItsResources(t *testing.T) {
	b := cluster(t)
	app := application(b, here, []*inventory.Object{b.Add("v1 ConfigMap shop/cm")}, Terminating(argoFinalizer))
	expect(t, predict.New(b.Inventory).Impact(predict.Scenario{RemovedFinalizers: map[*inventory.Object][]string{app: {argoFinalizer}}}),
		"app deleted: already terminating", "cm kept: Argo CD leaves it: Application argocd/app has no resources finalizer")
}

func TestDataAtStake(t *testing.T) {
	b := cluster(t)
	root := b.Add("v1 ConfigMap shop/root")
	for _, policy := range []string{"Delete", "Retain"} {
		b.Add("v1 PersistentVolumeClaim shop/"+policy, OwnedBy(root), Body("spec: {volumeName: pv-"+policy+"}"))
		b.Add("v1 PersistentVolume pv-"+policy, Finalizers("kubernetes.io/pv-protection"),
			Body("spec: {persistentVolumeReclaimPolicy: "+policy+", claimRef: {namespace: shop, name: "+policy+"}}"))
	}
	b.Add("v1 PersistentVolumeClaim shop/pending", OwnedBy(root))
	b.Add("v1 Secret shop/key", OwnedBy(root))
	b.Add("v1 Secret shop/shared", OwnedBy(root), OwnedBy(b.Add("v1 ConfigMap shop/other")))
	b.Add("metal3.io/v1alpha1 BareMetalHost shop/host", OwnedBy(root))
	r := deleting(b, root)
	var got []string
	for _, stake := range r.Data {
		got = append(got, stake.Object.Name+": "+stake.Message)
	}
	if diff := cmp.Diff([]string{
		"host: the host is deprovisioned, which can wipe its disks",
		"Delete: reclaim policy Delete: the data on volume pv-Delete is destroyed",
		"Retain: reclaim policy Retain: the data on volume pv-Retain is kept",
		"pending: it is bound to no volume",
		"key: its values are lost",
	}, got); diff != "" {
		t.Error(diff)
	}
	if volumes := (predict.Count{Kind: "PersistentVolume", Deleted: 1}); !slices.Contains(r.Counts, volumes) || len(r.Gaps) > 0 {
		t.Errorf("counts %v, gaps %v", r.Counts, r.Gaps)
	}
}

func TestAVolumeThatWasNotReadIsAGap(t *testing.T) {
	b := cluster(t)
	r := deleting(b, b.Add("v1 PersistentVolumeClaim shop/data", Body("spec: {volumeName: pv}")))
	if len(r.Gaps) != 1 || r.Gaps[0].Resource != "persistentvolumes" || !strings.Contains(r.Data[0].Message, "may be destroyed") {
		t.Errorf("gaps %v, data %v", r.Gaps, r.Data)
	}
}

func TestClaimsThatAStatefulSetLeaves(t *testing.T) {
	b := cluster(t)
	set := b.Add("apps/v1 StatefulSet shop/db", Body("spec: {volumeClaimTemplates: [{metadata: {name: data}}]}"))
	for _, name := range []string{"shop/data-db-0", "shop/data-db-12", "shop/data-db-replica-0", "shop/data-db-x", "edge/data-db-0", "shop/7"} {
		b.Add("v1 PersistentVolumeClaim " + name)
	}
	b.Add("v1 PersistentVolumeClaim shop/data-db-1", OwnedBy(set))
	var got []string
	for _, left := range deleting(b, set).LeftBehind {
		got = append(got, left.Object.Namespace+"/"+left.Object.Name)
	}
	if want := []string{"shop/data-db-0", "shop/data-db-12"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatIsDoomedAnywayIsNotBlamedOnTheDelete(t *testing.T) {
	b := cluster(t)
	root := b.Add("v1 Secret shop/root")
	b.Add("v1 Secret edge/copy", OwnedBy(root))
	b.Add("v1 Secret shop/unrelated", Terminating("a/b"))
	expect(t, deleting(b, root), "root deleted: requested")
}
