package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// database is a StatefulSet whose claims go with a scale-down, with those further fields in its spec.
func database(fields string) string {
	return `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {` + fields + `
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: example.com/db}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`
}

func web(replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: example.com/web}]}}}}`, replicas)
}

func TestGateFollowsControllers(t *testing.T) {
	t.Parallel()
	cluster := testcluster.New(t)
	cluster.StartControllers(t)
	t.Run("rollout", func(t *testing.T) { testRolloutLetsGoOfADeletedClaim(t, cluster) })
	for _, program := range []string{"helm3", "helm4"} {
		t.Run(program, func(t *testing.T) {
			s := siteOn(t, cluster, program)
			claims := func(want int) {
				t.Helper()
				cluster.Settle(t)
				list, err := cluster.Resource(t, "v1", "PersistentVolumeClaim", s.namespace).List(t.Context(), metav1.ListOptions{})
				if s.must(err); len(list.Items) != want {
					t.Fatalf("there are %d claims, want %d", len(list.Items), want)
				}
			}
			check := func(code int, contents ...string) string {
				t.Helper()
				return s.pipe(s.template("a", contents...), code, "helm-check", "a", "-f", "-", "--protect", "pvc,pv").Stdout
			}
			s.deploy("a", database("replicas: 3,"), web(5))
			claims(3)
			s.says(check(0, database("replicas: 4,"), web(6)), "would delete nothing", "No data is destroyed.")
			s.says(check(0, database("replicas: 3,"), web(3)), "2 of these 5 deleted", "No data is destroyed.")

			fewer := []string{database("replicas: 2,"), web(5)}
			s.says(check(1, fewer...), "data-db-2", "whenScaled policy", "Data is destroyed: 1 disk.")
			s.file("snapshot.json", s.owner(0, "snapshot", "-A", "--settle=0").Stdout)
			s.says(s.pipe(s.template("a", fewer...), 1, "helm-check", "a", "-f", "-", "-n", s.namespace, "--protect", "pvc", "--dump", "snapshot.json").Stdout, "data-db-2")
			s.deploy("a", fewer...)
			claims(2)

			// A chart that stops setting replicas, as for an autoscaler, sets them to 1.
			s.says(check(1, database(""), web(5)), "data-db-1", "scaled to 1 replica")
			s.deploy("a", database(""), web(5))
			claims(1)

			s.deploy("a", database("replicas: 2,"), web(5))
			claims(2)
			s.says(s.owner(1, "helm-check", "a", "--rollback", "0", "--protect", "pvc").Stdout, "data-db-1")
			s.helm(0, "rollback", "a")
			claims(1)
		})
		t.Run(program+"/data", func(t *testing.T) { testDataLoss(siteOn(t, cluster, program)) })
	}
}

func testRolloutLetsGoOfADeletedClaim(t *testing.T, cluster *testcluster.Cluster) {
	s := siteOn(t, cluster, "helm4")
	claims := cluster.Resource(t, "v1", "PersistentVolumeClaim", s.namespace)
	claim := func() (*unstructured.Unstructured, error) {
		cluster.Settle(t)
		return claims.Get(t.Context(), "data-db-0", metav1.GetOptions{})
	}
	newer := strings.Replace(database(""), "example.com/db", "example.com/db:2", 1)
	s.deploy("a", database(""))
	old, err := claim()
	s.must(err)
	s.says(s.pipe(s.template("a", newer), 0, "helm-check", "a", "-f", "-").Stdout, "would delete nothing")

	s.must(claims.Delete(t.Context(), old.GetName(), metav1.DeleteOptions{}))
	if _, err := claim(); err != nil {
		t.Fatalf("its Pod does not hold the claim: %v", err)
	}
	s.says(s.pipe(s.template("a", newer), 1, "helm-check", "a", "-f", "-").Stdout, "a rollout of StatefulSet", "data-db-0", "1 disk")
	s.deploy("a", newer)
	if now, err := claim(); err == nil && now.GetUID() == old.GetUID() {
		t.Error("the rollout has kept the claim")
	}
}

func TestGateJudgesAUserByItsNextManifest(t *testing.T) {
	t.Parallel()
	s := newSite(t, "helm4")
	mounts := func(name string) string {
		return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: example.com/web}], volumes: [{name: v, configMap: {name: ` + name + `}}]}}}}`
	}
	s.deploy("a", "old", mounts("old"))
	check := func(contents ...string) string {
		return s.pipe(s.template("a", contents...), 0, "helm-check", "a", "-f", "-").Stdout
	}
	s.says(check("new", mounts("old")), "Deployment "+s.id("web")+" mounts this ConfigMap, and its next Pod will not start")
	if out := check("new", mounts("new")); strings.Contains(out, "mounts") {
		t.Errorf("the upgrade points it at the new one, but:\n%s", out)
	}
}
