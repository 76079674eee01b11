package testcluster

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/standin"
)

const nodeAndClasses = `
{apiVersion: v1, kind: Node, metadata: {name: node-1}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: ` + standin.Driver + `
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: retain}
provisioner: ` + standin.Driver + `
reclaimPolicy: Retain
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: first-consumer}
provisioner: ` + standin.Driver + `
volumeBindingMode: WaitForFirstConsumer
`

// StartControllers runs every controller of kube-controller-manager that kubeadm does, and the
// stand-ins for the scheduler, the kubelets and a CSI driver, until t ends or StopCollector is called.
// Pods then run, or end at once if their command is true or false, and claims get volumes. The
// controllers have the API server's feature gates.
//
// It adds the Node node-1 and three StorageClasses: standard (the default; Delete), retain, and
// first-consumer (Delete, WaitForFirstConsumer). These stay, so use a cluster of the test's own.
func (c *Cluster) StartControllers(t T) {
	t.Helper()
	t.Cleanup(c.StopCollector)
	c.StopCollector()
	for _, object := range Parse(t, nodeAndClasses) {
		if c.Get(t, object.GetAPIVersion(), object.GetKind(), "", object.GetName()) == nil {
			c.load(t, "", Objects{object})
		}
	}
	c.collectorMu.Lock()
	defer c.collectorMu.Unlock()
	var err error
	c.standIns, err = standin.Start(c.Config, &c.Disks)
	must(t, err)
	gates := slices.DeleteFunc(slices.Clone(c.flags), func(flag string) bool { return !strings.HasPrefix(flag, "--feature-gates=") })
	c.launchCollector(t, append(gates,
		"--controllers=*,bootstrapsigner,tokencleaner",
		"--service-account-private-key-file="+c.file("signing.key"), "--root-ca-file="+c.file("server.crt"),
		"--flex-volume-plugin-dir="+c.file("flex"),
		// The stand-in kubelets send no heartbeats.
		"--node-monitor-grace-period=24h", "--node-startup-grace-period=24h",
		"--pvclaimbinder-sync-period=2s",
	))
}

const (
	// quietPeriod outlasts the delays that no queue shows: the Job controller's batches of one second,
	// and the volume binder's resync.
	quietPeriod = 2500 * time.Millisecond
	// namespaceRetry outlasts the namespace controller's wait between passes, which is half the grace
	// period of the Pods in it, and a second. Pods have 30 seconds unless they say otherwise.
	namespaceRetry = 17 * time.Second
)

// settleControllers waits until nothing has been stored for a while, during which the controllers
// were seen idle several times.
func (c *Cluster) settleControllers(t T) {
	t.Helper()
	const quietRounds, pause = 4, 400 * time.Millisecond
	writes := c.watchWrites(t)
	defer writes.stop()
	// A large batch takes long on a loaded machine, and is not stuck while it writes.
	deadline := time.Now().Add(5 * patience)
	for quiet, last := 0, writes.last(t); ; quiet++ {
		time.Sleep(pause)
		c.collectCanary(t)
		if now := writes.last(t); now != last {
			if quiet, last = 0, now; time.Now().After(deadline) {
				t.Fatalf("the controllers are still writing, last to %s:\n%s", last.key, c.collector.logTail())
			}
			continue
		}
		Eventually(t, func() error { return errors.Join(c.standIns.Idle(), c.queuesEmpty(t)) })
		if quiet < quietRounds || time.Since(last.at) < quietPeriod {
			continue
		}
		if time.Since(last.at) < namespaceRetry && len(c.terminatingNamespaces(t)) > 0 {
			continue
		}
		Eventually(t, func() error { return errors.Join(c.namespacesVisited(t), c.strandedPodsCollected(t)) })
		if writes.last(t) == last {
			return
		}
	}
}

var (
	anyQueued   = regexp.MustCompile(`(?m)^workqueue_adds_total\{.*\} (\S+)$`)
	anyFinished = regexp.MustCompile(`(?m)^workqueue_work_duration_seconds_count\{.*\} (\S+)$`)
	// Kubernetes 1.29 fills the queues of a cloud's service controller, which it does not run without a cloud.
	neverServed = regexp.MustCompile(`(?m)^workqueue_\w+\{name="(?:node|service)"\}`)
)

func (c *Cluster) queuesEmpty(t T) error {
	t.Helper()
	metrics, err := httpGet(t.Context(), c.http, c.collector.url+"/metrics")
	if err != nil {
		return err
	}
	metrics = neverServed.ReplaceAllString(metrics, "")
	if pending := sum(t, anyQueued, metrics) - sum(t, anyFinished, metrics); pending != 0 {
		return fmt.Errorf("the controllers have %v items to do", pending)
	}
	return nil
}

// strandedPodsCollected covers the Pod garbage collector, which waits about a minute for a missing
// Node to come back before it deletes the Pods on it.
func (c *Cluster) strandedPodsCollected(t T) error {
	t.Helper()
	if pod := c.standIns.StrandedPod(); pod != nil {
		return fmt.Errorf("the Node of Pod %s/%s has gone, and the Pod is not deleted", pod.Namespace, pod.Name)
	}
	return nil
}

func (c *Cluster) terminatingNamespaces(t T) []unstructured.Unstructured {
	t.Helper()
	terminating, err := c.Resource(t, "v1", "Namespace", "").List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Terminating"})
	must(t, err)
	return terminating.Items
}
