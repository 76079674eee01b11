package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: %s}]}}}}`

func clusterRole(name string) string {
	return "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + name + "}}"
}

func (s site) configMapIn(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: " + s.namespace + "}}"
}

func TestHealthyNamespaceReadsNoOtherHistory(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.deploy("a", "old")
		s.deploy("a", "x", clusterRole(s.namespace), object("Secret", "hook", "helm.sh/hook: pre-upgrade"))
		s.failToDeploy("a", "x")
		s.cluster.LoadIn(s, s.namespace, s.template("templated",
			"{apiVersion: v1, kind: Secret, metadata: {name: templated, labels: {app.kubernetes.io/managed-by: Helm}}}"))

		proxy := faultproxy.Start(s, s.cluster.In(s, s.namespace))
		s.found(s.as(proxy.Access).audit(0, "--fail-on=warning"))
		bodies := 0
		for _, r := range proxy.Requests() {
			if r.Resource != "secrets" && r.Resource != "configmaps" {
				continue
			}
			record := strings.HasPrefix(r.Name, "sh.helm.release.") || strings.Contains(r.Query.Get("labelSelector"), "owner=helm")
			if r.Namespace != s.namespace && !strings.Contains(r.Query.Get("labelSelector"), "status!=superseded") || !r.MetadataOnly && !record {
				s.Errorf("needless request: %+v", r)
			}
			if !r.MetadataOnly {
				bodies++
			}
		}
		if bodies == 0 {
			s.Error("no record was fetched")
		}
	})
}

func TestGoneMissingAndDumps(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.adopt()
		s.deploy("left", object("ConfigMap", "kept", "helm.sh/resource-policy: keep"))
		s.helm(0, "uninstall", "left")
		s.deploy("lost", "orphan")
		s.cluster.Delete(s, s.cluster.Get(s, "v1", "Secret", s.namespace, "sh.helm.release.v1.lost.v1"), metav1.DeletePropagationBackground)
		s.cluster.Delete(s, s.cluster.Get(s, "v1", "ConfigMap", s.namespace, "mine"), metav1.DeletePropagationBackground)
		all := []string{"helm-contested x a", "helm-object-missing mine a", "helm-release-gone orphan lost", "helm-release-gone kept left"}
		s.found(s.audit(1), all...)
		s.found(s.audit(1, "-f", s.file("snapshot.json", s.owner(0, "snapshot", "--settle=0").Stdout)), all...)

		dump := s.file("dump.yaml", s.shell.Exits(s, 0, "kubectl", "get", "secrets,configmaps", "-o", "yaml").Stdout)
		s.found(s.audit(1, "-f", dump, "--complete"), all...)
		unproven := s.audit(1, "-f", dump)
		s.found(unproven, all[0])
		if len(unproven.Gaps) == 0 {
			s.Error("a plain dump proves no absence, so it should have gaps")
		}
		s.found(s.parse(s.owner(1, "helm-check", "a", "--uninstall", "--dump", dump, "-o", "json")), "helm-deletes-foreign x b")

		install := []string{"helm-check", "first", "-n", s.namespace, "-f", "-", "--install", "--dump", dump}
		s.says(s.pipe(object("ConfigMap", "new"), 2, install...).Stderr, "does not prove")
		s.pipe(object("ConfigMap", "new"), 0, append(install, "--complete")...)

		// A broken file may hold a later revision, which the upgrade would be compared with.
		s.must(os.Mkdir(filepath.Join(s.shell.Home, "bundle"), 0o700))
		s.must(os.Rename(dump, filepath.Join(s.shell.Home, "bundle", "dump.yaml")))
		same, upgrade := s.template("a", "mine", "x"), []string{"helm-check", "a", "-f", "-", "--dump", "bundle", "--complete"}
		s.pipe(same, 0, upgrade...)
		s.file("bundle/cut.json", `{"apiVersion": "v1", "kind": "Secret", "meta`)
		s.says(s.pipe(same, 3, upgrade...).Stdout, "cannot read bundle/cut.json")
	})
}

func TestReleasesAcrossNamespaces(t *testing.T) {
	withEachHelm(t, func(here site) {
		there := newSite(here.T, here.program)
		role := clusterRole(here.namespace)
		there.deploy("a", here.configMapIn("x"), here.configMapIn("theirs"), role)
		here.found(here.audit(0, "--fail-on=warning"))

		here.deploy("b", "x", role, "--take-ownership")
		contested := []string{"helm-contested x a", "helm-contested " + here.namespace + " a"}
		here.found(here.audit(1), "helm-contested x a")
		d := there.audit(1)
		there.found(d, contested...)
		there.found(there.parse(there.owner(1, "helm-check", "a", "--uninstall", "-o", "json")),
			"helm-deletes-foreign x b", "helm-deletes-foreign "+here.namespace+" b")

		// The remedies work as printed, from any current namespace.
		here.cluster.Delete(here, here.cluster.Get(here, "v1", "ConfigMap", here.namespace, "theirs"), metav1.DeletePropagationBackground)
		for _, f := range d.Findings {
			here.as(here.cluster.Access).owner(0, append(strings.Fields(f.Remedy)[2:], "--settle=0", "--yes")...)
		}
		there.helm(0, "uninstall", "a")
		here.expect("x", "b")
		here.found(here.audit(0, "--fail-on=warning"))
	})
}

func TestRecordsStoredInAThirdNamespace(t *testing.T) {
	t.Parallel()
	s, flux := newSite(t, "helm3"), newSite(t, "helm3")
	s.deploy("stored-elsewhere", "x")
	record := s.cluster.Get(t, "v1", "Secret", s.namespace, "sh.helm.release.v1.stored-elsewhere.v1")
	s.cluster.Delete(t, record, metav1.DeletePropagationBackground)
	record.SetNamespace(flux.namespace)
	record.SetResourceVersion("")
	_, err := s.cluster.Resource(t, "v1", "Secret", flux.namespace).Create(t.Context(), record, metav1.CreateOptions{})
	s.must(err)

	for _, from := range []site{s, flux} {
		from.found(from.audit(0, "--fail-on=warning"))
		from.deletes(from.parse(from.owner(0, "helm-check", "stored-elsewhere", "--uninstall", "-o", "json")), "x")
	}
}

func everything(namespace string) testcluster.Grant {
	return testcluster.Grant{Namespace: namespace, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}}}
}

func forbids(d document, resource string) bool {
	return slices.ContainsFunc(d.Gaps, func(g inventory.Gap) bool { return g.Resource == resource && g.Reason == inventory.Forbidden })
}

func TestRecordsThatMayNotBeReadAreGaps(t *testing.T) {
	t.Parallel()
	s, there := newSite(t, "helm4"), newSite(t, "helm4")
	s.deploy("a", "mine")
	there.deploy("b", s.configMapIn("x"))

	viewer := s.as(s.cluster.User(t, testcluster.Grant{Namespace: s.namespace, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list"}},
	}}))
	tenant := s.as(s.cluster.User(t, everything(s.namespace)))
	for _, d := range []document{
		viewer.audit(3), tenant.audit(3),
		tenant.parse(tenant.owner(3, "helm-check", "a", "--uninstall", "-o", "json")),
	} {
		if s.found(d); !forbids(d, "secrets") {
			t.Errorf("no gap for secrets in %+v", d.Gaps)
		}
	}
	// Where nothing would be deleted, the other releases do not matter.
	tenant.pipe(s.template("a", "mine", "more"), 0, "helm-check", "a", "-f", "-")
	s.says(viewer.owner(2, "helm-check", "a", "--uninstall").Stderr, "forbidden")
	s.says(tenant.owner(2, "transfer", "cm/x", "--to-release", s.id("a"), "--yes").Stderr, "could still delete it")
	tenant.owner(3, "transfer", "cm/mine", "--to-release", s.id("c"), "--yes")
	s.expect("mine", "c")
}

// An operation that falls between two of the scan's lists must not show as a fault.
func TestOperationDuringTheScan(t *testing.T) {
	t.Parallel()
	for name, operation := range map[string]func(s site){
		"install": func(s site) { s.deploy("b", object("ServiceAccount", "new")) },
		"upgrade": func(s site) { s.deploy("a", object("ServiceAccount", "new")) },
		// The deployed revision is as it was listed, and yet its object has gone.
		"unfinished": func(s site) { s.hold("a", object("ServiceAccount", "new")) },
		"uninstall":  func(s site) { s.helm(0, "uninstall", "a") },
	} {
		for _, order := range [][2]string{{"secrets", "serviceaccounts"}, {"serviceaccounts", "secrets"}} {
			t.Run(name+" after the list of "+order[0], func(t *testing.T) {
				t.Parallel()
				s := newSite(t, "helm3")
				s.deploy("a", object("ServiceAccount", "old"))
				proxy := faultproxy.Start(t, s.cluster.In(t, s.namespace))
				listed, seen := make(chan struct{}), map[string]bool{}
				proxy.Inject(func(r faultproxy.Request) faultproxy.Fault {
					if seen[r.Resource] || !slices.Contains(order[:], r.Resource) {
						return nil
					}
					seen[r.Resource] = true
					if r.Resource == order[1] {
						return faultproxy.Before(func() { <-listed; operation(s) })
					}
					return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
						defer close(listed)
						server.ServeHTTP(w, r)
					}
				})
				s.found(s.as(proxy.Access).audit(0, "--fail-on=warning"))
			})
		}
	}
}

// These need a cluster to themselves: one for its controllers, and a corrupt record is a gap for every helm-check.
func TestWithControllers(t *testing.T) {
	t.Parallel()
	cluster := testcluster.New(t)
	cluster.InstallCRDs(t, "testdata/widgets.yaml")
	cluster.StartCollector(t, "deployment")
	for _, program := range []string{"helm3", "helm4"} {
		t.Run(program+"/inherited annotations", func(t *testing.T) { testInheritance(siteOn(t, cluster, program)) })
		t.Run(program+"/cascade", func(t *testing.T) { testCascade(siteOn(t, cluster, program)) })
		t.Run(program+"/adopted custom resource", func(t *testing.T) { testAdoptedCustomResource(siteOn(t, cluster, program)) })
		t.Run(program+"/others' objects", func(t *testing.T) { testOthersObjects(siteOn(t, cluster, program)) })
		t.Run(program+"/unserved kind", func(t *testing.T) { testUnservedKind(siteOn(t, cluster, program)) })
	}
	t.Run("a CRD's contents", func(t *testing.T) { testDefinition(siteOn(t, cluster, "helm4")) })
	t.Run("corrupt record", func(t *testing.T) {
		s := siteOn(t, cluster, "helm3")
		s.deploy("a", "x")
		s.deploy("b", "y")
		s.patch("Secret", "sh.helm.release.v1.b.v1", `{"stringData":{"release":"bm90IGEgcmVsZWFzZQ=="}}`)
		s.found(s.audit(0), "helm-record-unreadable sh.helm.release.v1.b.v1 b")
		s.owner(3, "helm-check", "a", "--uninstall")
		s.says(s.owner(2, "helm-check", "b", "--uninstall").Stderr, "cannot be decoded")
	})
}

func testInheritance(s site) {
	replicaSets := func(want int) {
		testcluster.Eventually(s, func() error {
			list, err := s.cluster.Resource(s, "apps/v1", "ReplicaSet", s.namespace).List(s.Context(), metav1.ListOptions{})
			if err == nil && (len(list.Items) != want || list.Items[0].GetAnnotations()["meta.helm.sh/release-name"] == "") {
				return fmt.Errorf("want %d annotated ReplicaSets, have %d", want, len(list.Items))
			}
			return err
		})
	}
	s.deploy("a", fmt.Sprintf(deployment, "one"))
	replicaSets(1)
	s.deploy("a", fmt.Sprintf(deployment, "two"))
	replicaSets(2)
	s.owner(0, "transfer", "deploy/web", "--to-release", s.id("b"), "--yes")
	s.deploy("b", fmt.Sprintf(deployment, "two"))
	s.helm(0, "uninstall", "a")
	// The first ReplicaSet names a for good.
	s.found(s.audit(0, "--fail-on=warning"))
	if d := s.parse(s.owner(0, "helm-check", "b", "--uninstall", "-o", "json")); len(d.Deletions) != 3 {
		s.Errorf("want the Deployment and its ReplicaSets, got %+v", d.Deletions)
	}
}
