package pivotprepare_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// TestClusterctlConformance has the real clusterctl judge, between two real API
// servers, with the real garbage collector on the source.
func TestClusterctlConformance(t *testing.T) {
	target := testcluster.New(t)
	t.Run("a cluster without Metal3", func(t *testing.T) { withoutMetal3(t, target) })
	management(t, target)
	management(t, testcluster.Shared(t)).StartCollector(t)

	for _, in := range samples(t) {
		t.Run(in.name+" unprepared", func(t *testing.T) { losesSomething(newSite(t, target).load(in)) })
		t.Run(in.name+" prepared", func(t *testing.T) { pivotsWhole(newSite(t, target).load(in)) })
	}
	t.Run("labels on objects", func(t *testing.T) { pivotsWhole(newSite(t, target).load(oldCAPM3()), "--scope=object") })
	t.Run("another provider", func(t *testing.T) { movesAnotherProvider(newSite(t, target)) })
	t.Run("verify", func(t *testing.T) { verifyMissesNothing(newSite(t, target)) })
	t.Run("the target", func(t *testing.T) { checksTheTarget(newSite(t, target)) })
	t.Run("refusals", func(t *testing.T) { foreseesRefusals(t, target) })
	t.Run("random graphs", func(t *testing.T) { agreesOnRandomGraphs(t, target) })
}

func withoutMetal3(t *testing.T, bare *testcluster.Cluster) {
	for _, args := range [][]string{{"--check"}, {"--yes"}} {
		result := bare.Shell(t).Exits(t, 0, plugin, args...)
		same(t, "output", result.Stdout+result.Stderr,
			"This cluster does not have Metal3 (no baremetalhosts.metal3.io), so there are no hosts to prepare.\n")
	}
	if said := bare.Shell(t).Exits(t, 2, plugin, "--check", "--to-kubeconfig", bare.Kubeconfig).Stderr; !strings.Contains(said, "not the source of a move") {
		t.Errorf("with a target, it says: %s", said)
	}
	s := newSite(t, nil).add(withBMC(host("blade", "available"))...)
	same(t, "findings with it as the target", s.report(1, "--check", "--to-kubeconfig", bare.Kubeconfig).found(), []string{
		"host-left-behind BareMetalHost/blade",
		"move-refused CustomResourceDefinition/clusters.cluster.x-k8s.io",
		"target-lacks-kind CustomResourceDefinition/baremetalhosts.metal3.io",
	})
}

func isHostOrNeed(o *unstructured.Unstructured) bool {
	return o.GetAPIVersion() == metal3 || o.GetKind() == "Secret"
}

func losesSomething(s *site) {
	s.run(1, "--check")
	s.moveAsChecked()
	if !slices.ContainsFunc(s.objects, func(o *unstructured.Unstructured) bool { return isHostOrNeed(o) && s.on(s.target, o) == nil }) {
		s.t.Error("everything arrived without preparing, so the sample shows nothing")
	}
}

// pivotsWhole follows the runbook.
func pivotsWhole(s *site, flags ...string) {
	t := s.t
	s.run(0, append(flags, "--yes")...)
	same(t, "the changes of a second run", len(s.report(0, append(flags, "--yes")...).Changes), 0)
	same(t, "findings", s.report(0, "--check", s.toTarget()).found(), nil)
	s.run(1, "--verify", s.toTarget())

	s.moveAsChecked()
	for _, o := range s.objects {
		if s.on(s.target, o) == nil || s.on(s.source, o) != nil {
			t.Fatalf("%s %s did not move", o.GetKind(), o.GetName())
		}
	}
	s.hostsHaveTheirStatus()
	contains(t, s.run(0, "--verify", s.toTarget()).Stdout, "No findings", "--revert --kubeconfig "+s.target.Kubeconfig)

	s.run(0, "--revert", "--yes", "-n", s.namespace, "--kubeconfig", s.target.Kubeconfig)
	s.hostsHaveTheirStatus()
	for _, o := range s.objects {
		copied := s.on(s.target, o)
		same(t, "labels of "+o.GetName(), copied.GetLabels(), o.GetLabels())
		same(t, "record of "+o.GetName(), copied.GetAnnotations()[pivot.RecordAnnotation], "")
		if pause := copied.GetAnnotations()[pivot.PausedAnnotation]; pause != "metal3.io/capm3" {
			same(t, "pause of "+o.GetName(), pause, o.GetAnnotations()[pivot.PausedAnnotation])
		}
	}
	s.run(0, "--revert", "--yes")
	for name, left := range s.marks() {
		same(t, "record of "+name, left.Annotations[pivot.RecordAnnotation], "")
	}
}

func (s *site) hostsHaveTheirStatus() {
	s.t.Helper()
	for _, o := range s.objects {
		if o.GetKind() != "BareMetalHost" {
			continue
		}
		copied := s.on(s.target, o)
		annotation, brief := []byte(copied.GetAnnotations()[pivot.StatusAnnotation]), o.DeepCopy()
		unstructured.RemoveNestedField(brief.Object, "status", "hardware")
		if !plan.Equal(annotation, field(s.t, o, "status")) && !plan.Equal(annotation, field(s.t, brief, "status")) {
			s.t.Errorf("host %s arrived with the status annotation %q", o.GetName(), annotation)
		}
		same(s.t, "consumerRef", string(field(s.t, copied, "spec", "consumerRef")), string(field(s.t, o, "spec", "consumerRef")))
	}
}

func movesAnotherProvider(s *site) {
	rack := newObject("Rack", "r1", "status: {powered: true}")
	s.add(rack, secret("r1-login").ownedBy(rack), newObject("Cable", "c1", "").ownedBy(rack))
	prepared := s.report(0, "--yes", "--crd", crdName("Rack"))
	same(s.t, "findings", prepared.found(), []string{"deleted-after-move Cable/c1", "status-stays-behind CustomResourceDefinition/racks.example.com"})
	s.moveAsChecked()
	same(s.t, "the status on the target", string(field(s.t, s.on(s.target, s.objects.Get(s.t, "Rack/r1")), "status")), "null")
	same(s.t, "whether the Secret arrived", s.on(s.target, s.objects.Get(s.t, "Secret/r1-login")) != nil, true)
	s.run(0, "--verify", s.toTarget())
}

func verifyMissesNothing(s *site) {
	t := s.t
	hosts := []*object{host("gone", "provisioned"), host("blank", "provisioned"), host("afresh", "provisioned"), host("twice", "available")}
	s.add(withBMC(append(hosts, host("whole", "provisioned"))...)...)
	contains(t, s.run(2, "--verify", s.toTarget()).Stderr, "nothing to verify against")
	saved := s.report(0, "--yes").Expected
	s.move()
	// Preparing the emptied source must not empty the list.
	s.run(0, "--yes")
	contains(t, s.run(0, "--verify", s.toTarget()).Stdout, "Verified 5 of 5 hosts")

	elsewhere := filepath.Join(s.shell.Home, "list.json")
	must(t, os.Rename(saved, elsewhere))
	contains(t, s.run(2, "--verify", s.toTarget()).Stderr, "--expected FILE")
	verify := []string{"--verify", s.toTarget(), "--expected", elsewhere}
	s.run(0, verify...)
	same(t, "gaps with the source gone", len(s.report(3, append(verify, "--server", "https://127.0.0.1:0")...).Gaps), 1)
	contains(t, s.run(2, "--verify", "--expected", elsewhere, "--to-kubeconfig", s.source.Kubeconfig).Stderr, "same cluster")

	arrived := func(name string) *unstructured.Unstructured { return s.on(s.target, s.objects.Get(t, name)) }
	s.target.Delete(t, arrived("Secret/whole-bmc"), metav1.DeletePropagationBackground)
	same(t, "findings", s.report(1, verify...).found(), []string{"not-on-target Secret/whole-bmc"})

	s.target.Delete(t, arrived("BareMetalHost/gone"), metav1.DeletePropagationBackground)
	patch(t, s.target, arrived("BareMetalHost/blank"), `{"metadata":{"annotations":{"`+pivot.StatusAnnotation+`":null}}}`)
	patch(t, s.target, arrived("BareMetalHost/afresh"), `{"status":`+hostStatus("inspecting")+`}`, "status")
	s.source.LoadIn(t, s.namespace, manifests(host("twice", "available"), host("late", "available")))
	same(t, "findings", s.report(1, verify...).found(), []string{
		"not-on-target BareMetalHost/gone", "not-on-target Secret/whole-bmc",
		"status-lost BareMetalHost/afresh", "status-lost BareMetalHost/blank",
		"still-on-source BareMetalHost/late", "still-on-source BareMetalHost/twice",
	})

	reverted := s.report(1, "--revert", "--yes", "-n", s.namespace, "--kubeconfig", s.target.Kubeconfig)
	same(t, "findings of --revert", reverted.found(), []string{"not-reverted BareMetalHost/blank"})
	for name, want := range map[string]bool{"BareMetalHost/blank": true, "BareMetalHost/whole": false} {
		_, paused := arrived(name).GetAnnotations()[pivot.PausedAnnotation]
		same(t, "whether "+name+" is paused", paused, want)
	}
}

func provider(namespace, version string) *object {
	return newObject("Provider", "infrastructure-metal3", "providerName: metal3\ntype: InfrastructureProvider\nversion: "+version).in(namespace)
}

func checksTheTarget(s *site) {
	s.add(withBMC(host("blade", "available"))...).add(provider(s.namespace+"-system", "v1.14.1"))
	s.target.LoadIn(s.t, s.namespace, manifests(secret("blade-bmc"), secret("unrelated"), provider(s.namespace+"-system", "v1.14.0")))
	s.run(0, "--yes")
	reader := s.target.User(s.t, testcluster.Grant{Rules: []rbacv1.PolicyRule{{Verbs: []string{"get", "list"}, APIGroups: []string{"*"}, Resources: []string{"*"}}}})
	contains(s.t, fmt.Sprint(s.report(1, "--check", "--to-kubeconfig", reader.Kubeconfig).Gaps), "forbidden a dry run on the target")
	same(s.t, "findings", s.report(1, "--check", s.toTarget()).found(),
		[]string{"move-refused Provider/infrastructure-metal3", "target-name-taken Secret/blade-bmc"})
	contains(s.t, testcluster.Capture(s.t, s.clusterctl()).Stderr, "older than in the source cluster")
}

func foreseesRefusals(t *testing.T, target *testcluster.Cluster) {
	nodeless := workload()[:3]
	nodeless[2].body = strings.Replace(nodeless[2].body, "status: {nodeRef: {name: blade-a}}", "", 1)
	// The collector cannot look an owner up at a retired version, so leaves this reference.
	orphan := secret("orphan")
	orphan.meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: "cluster.x-k8s.io/v1alpha1", Kind: "Cluster", Name: "gone", UID: "gone"}}
	refusals := []struct {
		objects         []*object
		culprit, reason string
	}{
		{[]*object{cluster("edge", "paused: true")}, "Cluster/edge", "Clusters are paused"},
		{[]*object{newObject("Cluster", "edge", "spec: {"+plainCluster+"}")}, "Cluster/edge", "provisioning the infrastructure"},
		{nodeless, "Machine/edge-a", "provisioning the node"},
		{[]*object{orphan}, "Secret/orphan", "error reading Cluster /gone"},
	}
	// clusterctl retries the last for a quarter of a minute.
	for _, refusal := range refusals[:testcluster.Size(3, 4)] {
		s := newSite(t, target).add(refusal.objects...)
		same(t, "findings", s.report(1, "--check").found(), []string{"move-refused " + refusal.culprit})
		contains(t, testcluster.Capture(t, s.clusterctl()).Stderr, refusal.reason)
	}
}
