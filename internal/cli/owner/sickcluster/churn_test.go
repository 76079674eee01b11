package sickcluster_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: 2
  selector: {matchLabels: {app: %[1]s}}
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: example}]}}
`

const job = `
apiVersion: batch/v1
kind: Job
metadata: {name: %[1]s}
spec:
  parallelism: 2
  template: {metadata: {labels: {app: %[1]s}}, spec: {restartPolicy: Never, containers: [{name: main, image: example}]}}
`

// awaitPods returns the two Pods of a workload, once its controllers have made them.
func awaitPods(t *testing.T, c *testcluster.Cluster, namespace, app string) (pods testcluster.Objects) {
	testcluster.Eventually(t, func() error {
		list, err := c.Resource(t, "v1", "Pod", namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app=" + app})
		if err != nil || len(list.Items) != 2 {
			return fmt.Errorf("%s does not have two Pods: %w", app, err)
		}
		pods = testcluster.Objects{&list.Items[0], &list.Items[1]}
		return nil
	})
	return pods
}

func TestAHealthyClusterUnderChurnGivesNoFindingConformance(t *testing.T) {
	c := cluster(t)
	c.StartCollector(t, "deployment", "replicaset", "job")
	namespace := c.Namespace(t)
	workload := func(manifest, name string) func() testcluster.Objects {
		return func() testcluster.Objects {
			return append(c.LoadIn(t, namespace, fmt.Sprintf(manifest, name)), awaitPods(t, c, namespace, name)...)
		}
	}
	workload(deployment, "steady")()
	// Each family is made and deleted again and again, under the same names. Its head comes first.
	families := []func() testcluster.Objects{workload(deployment, "web"), workload(job, "report"), func() testcluster.Objects {
		head, child := widget("head"), configMap("child")
		return c.LoadIn(t, namespace, manifests(head, child.ownedBy(head.asOwner()), widget("grandchild").ownedBy(child.asOwner())))
	}}
	lives := make([]atomic.Int64, len(families))
	for i, create := range families {
		defer repeat(func() {
			defer lives[i].Add(1)
			family := create()
			policies := []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground}
			c.Delete(t, family[0], policies[lives[i].Load()%2])
			c.AwaitGone(t, family...)
		})()
	}

	// The proxy pulls the lists apart in time. In place of --settle, which a loaded machine could outlast,
	// it holds each second look until the collector has ended the lives that the lists saw.
	proxy := faultproxy.Start(t, c.Access)
	seen := make([]atomic.Int64, len(families))
	random := rand.New(rand.NewPCG(1, 1))
	proxy.Inject(func(r faultproxy.Request) faultproxy.Fault {
		if r.Name != "" {
			return faultproxy.Before(func() {
				for i := range lives {
					for lives[i].Load() <= seen[i].Load() && !t.Failed() {
						time.Sleep(10 * time.Millisecond)
					}
				}
			})
		}
		delay := time.Duration(random.IntN(100)) * time.Millisecond
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			time.Sleep(delay)
			server.ServeHTTP(w, r)
			for i := range lives {
				seen[i].Store(lives[i].Load())
			}
		}
	})
	// Only an audit that had a suspect shows anything.
	for audits, withSuspects := 0, 0; withSuspects < testcluster.Size(8, 100); audits++ {
		if audits > 50*(withSuspects+1) {
			t.Fatalf("only %d of %d audits had a suspect", withSuspects, audits)
		}
		before := len(proxy.Requests())
		got := run(t, proxy.Access, "audit", "-n", namespace, "--settle=0", "--fail-on=warning")
		if got.code != cli.ExitClean {
			t.Fatal(got)
		}
		if slices.ContainsFunc(proxy.Requests()[before:], func(r faultproxy.Request) bool { return r.Name != "" && r.MetadataOnly }) {
			withSuspects++
		}
	}
}

func TestDependentsOrphanedDuringTheScanAreNotStripped(t *testing.T) {
	c := cluster(t)
	c.StartCollector(t, "deployment", "replicaset")
	namespace := c.Namespace(t)
	parent := c.LoadIn(t, namespace, fmt.Sprintf(deployment, "web"))[0]
	awaitPods(t, c, namespace, "web")
	c.Settle(t)

	proxy := faultproxy.Start(t, c.Access)
	orphaned := make(chan struct{})
	orphan := sync.OnceFunc(func() {
		defer close(orphaned)
		c.Delete(t, parent, metav1.DeletePropagationOrphan)
		c.AwaitGone(t, parent)
	})
	proxy.Inject(func(r faultproxy.Request) faultproxy.Fault {
		switch r.Resource {
		case "deployments.apps":
			return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				server.ServeHTTP(w, r)
				orphan()
			}
		case "replicasets.apps":
			return faultproxy.Before(func() { <-orphaned })
		}
		return nil
	})
	if got := run(t, proxy.Access, "audit", "-n", namespace, "--settle=0", "--fail-on=warning"); got.code != cli.ExitClean {
		t.Error(got)
	}
}
