package protect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/gate"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/protect"
)

type cluster struct {
	*Builder
	t    *testing.T
	shop *inventory.Object
}

func newCluster(t *testing.T) cluster {
	b := Cluster(t, append(slices.Clone(predict.SnapshotNeeds), guard.BodyDetail.Need)...)
	return cluster{b, t, b.Add("v1 Namespace shop", Label("kubernetes.io/metadata.name", "shop"))}
}

func (c cluster) expectGuards(o *inventory.Object, want ...string) {
	c.t.Helper()
	exposure := protect.NewFinder(predict.New(c.Inventory)).Find(o)
	var got []string
	for _, route := range exposure.Routes {
		if got = append(got, route.Description); route.Guard.AllowsOrphan && len(route.Requests) > 0 {
			got[len(got)-1] += ", unless it orphans"
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(exposure.Gaps) > 0 {
		c.t.Errorf("the routes to %s (-want +got):\n%s\ngaps: %v", o, diff, exposure.Gaps)
	}
}

// protect adds the policies that the plan creates, and returns them.
func (c cluster) protect(objects ...*inventory.Object) (created []*inventory.Object) {
	c.t.Helper()
	model := predict.New(c.Inventory)
	finder, layout := protect.NewFinder(model), protect.NewLayout(model)
	for _, o := range objects {
		if _, err := layout.Protect(finder.Find(o), protect.Terms{}); err != nil {
			c.t.Fatal(err)
		}
	}
	var p plan.Plan
	if err := layout.Plan(&p); err != nil {
		c.t.Fatal(err)
	}
	for _, change := range p.Changes() {
		if change.Action == plan.Create {
			id := change.Object.APIVersion + " " + change.Object.Kind + " " + change.Object.Name
			created = append(created, c.Add(id, Label(guard.Label, "true"), Body(string(change.Manifest))))
		}
	}
	return created
}

func (c cluster) impact(o *inventory.Object, policy metav1.DeletionPropagation) *predict.Impact {
	return predict.New(c.Inventory).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: o, Policy: policy}}})
}

func TestOfTwoOwnersTheControllerIsGuarded(t *testing.T) {
	c := newCluster(t)
	other, top := c.Add("v1 ConfigMap shop/other"), c.Add("v1 ConfigMap shop/top")
	main := c.Add("v1 ConfigMap shop/main", OwnedBy(top))
	c.expectGuards(c.Add("v1 Secret shop/login", OwnedBy(other), OwnedBy(main, Controller)),
		"delete Secret shop/login", "delete Namespace shop",
		// Orphaning it would leave the Secret to the owner that may be deleted.
		"delete ConfigMap shop/main (and delete ConfigMap shop/other)",
		"delete ConfigMap shop/top (and delete ConfigMap shop/other), unless it orphans")
}

func TestAnUnknownFinalizerMayDeleteOrphans(t *testing.T) {
	c := newCluster(t)
	c.Add("apiextensions.k8s.io/v1 CustomResourceDefinition databases.example.com")
	database := c.Add("example.com/v1 Database shop/db", Finalizers("example.com/cleanup"))
	secret := c.Add("v1 Secret shop/login", OwnedBy(database))
	exposure := protect.NewFinder(predict.New(c.Inventory)).Find(secret)
	if guards := exposure.Guards(); len(guards) != 4 || slices.ContainsFunc(guards, func(g guard.Guard) bool { return g.AllowsOrphan }) {
		t.Errorf("want the Secret, its owner, the CRD and the Namespace guarded outright; got %+v", guards)
	}
}

const (
	retaining = "spec: {replicas: 3, volumeClaimTemplates: [{metadata: {name: data}}]}"
	deleting  = "spec: {replicas: 3, volumeClaimTemplates: [{metadata: {name: data}}], persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}"
)

func TestARetainedClaimGuardsOnlyThePolicy(t *testing.T) {
	c := newCluster(t)
	c.Add("apps/v1 StatefulSet shop/db", Body(retaining))
	c.expectGuards(c.Add("v1 PersistentVolumeClaim shop/data-db-1"),
		"delete PersistentVolumeClaim shop/data-db-1", "delete Namespace shop",
		"set whenDeleted: Delete on StatefulSet shop/db (and delete StatefulSet shop/db)",
		"set whenScaled: Delete on StatefulSet shop/db (and scale StatefulSet shop/db down)")
}

func TestAStatefulSetThatOwnsTheClaimMayNotOrphanIt(t *testing.T) {
	c := newCluster(t)
	set := c.Add("apps/v1 StatefulSet shop/db",
		Body("spec: {volumeClaimTemplates: [{metadata: {name: data}}], persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}}"))
	c.Add("v1 Pod shop/db-0", OwnedBy(set, Controller))
	c.expectGuards(c.Add("v1 PersistentVolumeClaim shop/data-db-0", OwnedBy(set, Controller)),
		"delete PersistentVolumeClaim shop/data-db-0", "delete StatefulSet shop/db", "delete Namespace shop", "scale StatefulSet shop/db below 1")
}

func TestPredictedUpdatesMeetTheGuards(t *testing.T) {
	c := newCluster(t)
	set := c.Add("apps/v1 StatefulSet shop/db", Body(deleting))
	c.protect(c.Add("v1 PersistentVolumeClaim shop/data-db-1"))
	for name, test := range map[string]struct {
		to      controller.Spec
		refused bool
	}{
		"down to it":           {controller.Spec{Replicas: new(int32(2))}, false},
		"below it":             {controller.Spec{Replicas: new(int32(1))}, true},
		"below it, retaining":  {controller.Spec{Replicas: new(int32(1)), WhenScaled: new(controller.Retain)}, false},
		"from its ordinal":     {controller.Spec{FirstOrdinal: new(int32(1))}, false},
		"from past its own":    {controller.Spec{FirstOrdinal: new(int32(2))}, true},
		"deleted with the set": {controller.Spec{WhenDeleted: new(controller.Delete)}, true},
	} {
		impact := predict.New(c.Inventory).Impact(predict.Scenario{Updates: []controller.Update{{Object: set, To: test.to}}})
		if refused := len(impact.Refusals) > 0; refused != test.refused {
			t.Errorf("%s: refusals %v, want %t", name, impact.Refusals, test.refused)
		}
	}
}

func TestWhatHoldsAnOperatorsDataIsCovered(t *testing.T) {
	c := newCluster(t)
	const cluster = "strimzi.io/cluster"
	c.Add("kafka.strimzi.io/v1 Kafka shop/main")
	c.Add("v1 PersistentVolumeClaim shop/broker-0", Label(cluster, "main"))
	c.Add("v1 PersistentVolumeClaim shop/of-another", Label(cluster, "other"))
	c.Add("v1 PersistentVolumeClaim shop/pg-1", OwnedBy(c.Add("postgresql.cnpg.io/v1 Cluster shop/pg"), Controller))
	composite := c.Add("example.com/v1 XDatabase orders-x1")
	c.Add("example.com/v1 Instance orders-rds", OwnedBy(composite, Controller), Finalizers("finalizer.managedresource.crossplane.io"))
	machineSet := c.Add("cluster.x-k8s.io/v1beta2 MachineSet shop/workers")
	machine := c.Add("cluster.x-k8s.io/v1beta2 Machine shop/worker", OwnedBy(machineSet, Controller))
	c.Add("infrastructure.cluster.x-k8s.io/v1beta1 Metal3Machine shop/worker", OwnedBy(machine, Controller), Finalizers("metal3machine.infrastructure.cluster.x-k8s.io"))
	c.Add("metal3.io/v1alpha1 BareMetalHost shop/host",
		Body("{spec: {consumerRef: {kind: Metal3Machine, name: worker}}, status: {provisioning: {state: provisioned}}}"))

	for o, want := range map[*inventory.Object][]string{
		c.Add("kafka.strimzi.io/v1 KafkaTopic shop/orders", Label(cluster, "main")):                                                            {"broker-0", "main"},
		c.Add("postgresql.cnpg.io/v1 Database shop/app", Finalizers("cnpg.io/deleteDatabase"), Body("spec: {name: app, cluster: {name: pg}}")): {"pg", "pg-1"},
		composite: {"orders-rds"}, machine: {"host"}, machineSet: nil,
	} {
		var got []string
		for _, covered := range protect.NewFinder(predict.New(c.Inventory)).Find(o).Covers[1:] {
			got = append(got, covered.Name)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s covers %v, want %v", o, got, want)
		}
	}
}

func TestAPodIsLostToEvictionsAndRollouts(t *testing.T) {
	c := newCluster(t)
	web := c.Add("apps/v1 Deployment shop/web", Body("spec: {replicas: 2}"))
	set := c.Add("apps/v1 ReplicaSet shop/web-1", OwnedBy(web, Controller), Body("spec: {replicas: 2}"))
	c.Add("v1 Node n")
	c.Add("v1 Pod shop/other", OwnedBy(set, Controller))
	c.expectGuards(c.Add("v1 Pod shop/p", OwnedBy(set, Controller), Body("spec: {nodeName: 'n'}")),
		"delete Pod shop/p", "evict Pod shop/p", "delete ReplicaSet shop/web-1, unless it orphans", "delete Node n", "delete Namespace shop",
		"delete Deployment shop/web, unless it orphans", "scale ReplicaSet shop/web-1 below 2", "scale Deployment shop/web below 2",
		"change the Pod template of Deployment shop/web")
}

func TestApplicationsAreRoutesWithNoCodeOfTheirOwn(t *testing.T) {
	c := newCluster(t)
	c.Add("v1 Namespace flux-system")
	c.Serve("apps/v1", "Deployment", true)
	c.Serve("apiextensions.k8s.io/v1", "CustomResourceDefinition", false)
	c.Add("kustomize.toolkit.fluxcd.io/v1 Kustomization flux-system/shop", Finalizers("finalizers.fluxcd.io"),
		Body("{spec: {prune: true}, status: {inventory: {entries: [{id: shop_login__Secret, v: v1}]}}}"))
	c.expectGuards(c.Add("v1 Secret shop/login", Label("kustomize.toolkit.fluxcd.io/name", "shop"), Label("kustomize.toolkit.fluxcd.io/namespace", "flux-system")),
		"delete Secret shop/login", "delete Kustomization flux-system/shop", "delete Namespace shop", "delete Namespace flux-system",
		"a commit synced by Flux Kustomization flux-system/shop that deletes Secret shop/login")
}

func TestDataThatGoesWhileItsObjectStays(t *testing.T) {
	c := newCluster(t)
	c.Add("infrastructure.cluster.x-k8s.io/v1beta2 Metal3Machine shop/m", Finalizers("metal3machine.infrastructure.cluster.x-k8s.io"))
	host := c.Add("metal3.io/v1alpha1 BareMetalHost shop/host", Finalizers("baremetalhost.metal3.io"),
		Body("{spec: {consumerRef: {kind: Metal3Machine, name: m}}, status: {provisioning: {state: provisioned}}}"))
	c.expectGuards(host, "delete BareMetalHost shop/host", "delete Metal3Machine shop/m", "delete Namespace shop")

	c.Add("snapshot.storage.k8s.io/v1 VolumeSnapshotContent content", Body("spec: {deletionPolicy: Delete, volumeSnapshotRef: {namespace: shop, name: s}}"))
	c.expectGuards(c.Add("snapshot.storage.k8s.io/v1 VolumeSnapshot shop/s"),
		"delete VolumeSnapshot shop/s", "delete VolumeSnapshotContent content", "delete Namespace shop")
}

func TestAPluralIsNeverGuessed(t *testing.T) {
	dump := Dump(t, predict.SnapshotNeeds...)
	gateway := dump.Add("gateway.networking.k8s.io/v1 Gateway shop/front")
	model := predict.New(dump.Inventory)
	if _, err := protect.NewLayout(model).Protect(protect.NewFinder(model).Find(gateway), protect.Terms{}); err == nil {
		t.Error("it wrote a policy for a resource whose name it does not know")
	}
}

func TestACascadeThatMeetsAGuardHangs(t *testing.T) {
	c := newCluster(t)
	secret := c.Add("v1 Secret shop/login")
	c.protect(secret)
	owner := c.Add("v1 ConfigMap shop/late", Terminating(metav1.FinalizerDeleteDependents))
	Own(owner, secret, Blocking)
	model := predict.New(c.Inventory)
	p := model.Predict(predict.Scenario{})
	blockage := p.Blockage(owner)
	if p.Outcome(secret) != finding.Settled(finding.Kept) || !blockage.Forever || blockage.Causes[0].Kind != graph.Protection {
		t.Errorf("the Secret is %s, and its owner is held by %+v", p.Outcome(secret), blockage)
	}
	if released := protect.Released(model, func(guard.Placed) bool { return true }); !slices.Equal(released, []*inventory.Object{secret}) {
		t.Errorf("lifting the guards releases %v", released)
	}
}

func TestAnUnguardedDefinitionTakesAGuardedObject(t *testing.T) {
	c := newCluster(t)
	widget := c.Add("example.com/v1 Widget shop/w")
	c.protect(widget)
	crd := c.Add("apiextensions.k8s.io/v1 CustomResourceDefinition widgets.example.com")
	if impact := c.impact(crd, ""); impact.Prediction.Outcome(widget).Worst() != finding.Deleted || len(impact.Refusals) > 0 {
		t.Errorf("the Widget is %s, with refusals %v; but no admission sees it go", impact.Prediction.Outcome(widget), impact.Refusals)
	}
}

func TestAGateStopsWhatWouldBeRefused(t *testing.T) {
	c := newCluster(t)
	c.protect(c.Add("v1 Secret shop/login"))
	policy, err := gate.Options{Allow: []string{"namespace/shop"}}.Resolve(c.Inventory)
	if err != nil {
		t.Fatal(err)
	}
	verdict, err := policy.Judge(gate.Change{Inventory: c.Inventory, Impact: c.impact(c.shop, ""), Made: func(*inventory.Object) bool { return true }})
	if f := verdict.Findings; err != nil || len(f) != 1 || f[0].Check != gate.RefusedByProtection || f[0].Accepted != "" {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestAnEditedPolicyIsNotTrusted(t *testing.T) {
	c := newCluster(t)
	secret := c.Add("v1 Secret shop/login")
	policy := c.protect(secret)[0]
	edited := strings.ReplaceAll(string(predict.New(c.Inventory).Graph.Guards().Policies[0].Manifest()), `"failurePolicy":"Fail"`, `"failurePolicy":"Ignore"`)
	if err := guard.Detail.Collect(policy, []byte(edited)); err != nil {
		t.Fatal(err)
	}
	if outcome := c.impact(secret, "").Prediction.Outcome(secret); outcome.Worst() != finding.Unknown {
		t.Errorf("the Secret is %s, want unknown", outcome)
	}
	statuses, _ := protect.Statuses(predict.New(c.Inventory), func(inventory.Key, inventory.Pairs) bool { return true })
	if len(statuses) != 1 || statuses[0].Standing() != protect.NotInForce {
		t.Errorf("got %+v", statuses)
	}
}

func TestManyProtectionsShareFewPolicies(t *testing.T) {
	c := newCluster(t)
	var secrets []*inventory.Object
	for i := range 400 {
		secrets = append(secrets, c.Add(fmt.Sprint("v1 Secret shop/login-", i)))
	}
	if created := c.protect(secrets...); len(created) != 2*10 {
		t.Errorf("%d policies and bindings, want 8 of their own and 2 shared", len(created))
	}
	layout := protect.NewLayout(predict.New(c.Inventory))
	layout.Remove(secrets[20].Key())
	var p plan.Plan
	if err := layout.Plan(&p); err != nil || len(p.Changes()) != 1 {
		t.Fatalf("got %v, %v", p.Changes(), err)
	}
	left := protect.RecordAfter(p.Changes()[0])
	if len(left.Protections) != 299 || slices.ContainsFunc(left.Protections, func(p guard.Protection) bool { return p.Object.Name == secrets[20].Name }) {
		t.Errorf("the shared policy is left with %d protections", len(left.Protections))
	}
}
