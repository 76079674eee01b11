package testcluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A collector is a running kube-controller-manager.
type collector struct {
	*Server
	flags []string
	url   string
}

// StartCollector runs the garbage collector and the namespace controller until t ends, and returns
// once the collector has deleted a canary. More controllers may be named, such as "deployment",
// "replicaset", "job" or "endpointslice".
//
// The collector acts on the whole cluster, so a test that starts it must not run in parallel with
// one that needs it off.
func (c *Cluster) StartCollector(t T, controllers ...string) {
	t.Helper()
	t.Cleanup(c.StopCollector)
	c.collectorMu.Lock()
	defer c.collectorMu.Unlock()
	c.launchCollector(t, []string{"--controllers=" + strings.Join(append([]string{"garbagecollector", "namespace"}, controllers...), ",")})
}

// StopCollector stops the controllers and the stand-ins, if they are running.
func (c *Cluster) StopCollector() {
	c.collectorMu.Lock()
	defer c.collectorMu.Unlock()
	if c.collector != nil {
		c.collector.Stop()
		c.collector = nil
	}
	if c.standIns != nil {
		c.standIns.Stop()
		c.standIns = nil
	}
}

// restartCollector tells a running collector of new CRDs, which it looks for only every 30 seconds.
func (c *Cluster) restartCollector(t T) {
	t.Helper()
	c.collectorMu.Lock()
	defer c.collectorMu.Unlock()
	if c.collector != nil {
		c.launchCollector(t, c.collector.flags)
	}
}

func (c *Cluster) launchCollector(t T, flags []string) {
	t.Helper()
	if c.collector != nil {
		c.collector.Stop()
	}
	started := &collector{flags: flags}
	started.Server = StartServer(ownedBy{t, c.owner}, func() *exec.Cmd {
		port := FreePort(t)
		started.url = fmt.Sprintf("https://127.0.0.1:%d", port)
		return toolCommand(t, "kube-controller-manager", append(slices.Concat(c.servingFlags(port), flags),
			"--kubeconfig="+c.Kubeconfig,
			"--leader-elect=false", "--controller-start-interval=0", "--kube-api-qps=2000", "--kube-api-burst=4000",
			"--authorization-always-allow-paths=/healthz,/metrics")...)
	}, func() error { return answers(t, c.http, started.url+"/healthz") })
	c.collector = started
	c.collectCanary(t)
}

// collectCanary gives the collector an object whose owner is absent, and waits until it has gone.
// That costs the collector exactly one write.
func (c *Cluster) collectCanary(t T) {
	t.Helper()
	canary := newObject("v1", "ConfigMap", metav1.NamespaceSystem, uniqueName("canary"))
	canary.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "absent", UID: "absent"}})
	canary, err := c.clientFor(t, canary).Create(t.Context(), canary, metav1.CreateOptions{})
	must(t, err)
	Eventually(t, func() error {
		if !c.collector.running() {
			t.Fatalf("kube-controller-manager has exited:\n%s", c.collector.logTail())
		}
		if c.Current(t, canary) != nil {
			return errors.New("the collector has not deleted its canary:\n" + c.collector.logTail())
		}
		return nil
	})
}

// Settle waits until the collector has done all that it will do, so that what is left is kept or
// stuck. That is when, several times in a row, it collects a canary, empties its queues and writes
// nothing else. Time passes only with the collector's own progress, so load does not shorten the wait.
//
// The namespace controller has made its first pass over each terminating namespace by then, but its
// later passes come after a growing delay: use AwaitGone for a namespace that needs those.
//
// After StartControllers it waits for every controller and the stand-ins, for the namespace
// controller's later passes, and for the Pods of a deleted Node. It does not wait out a back-off, such
// as the ten seconds before a Job replaces a Pod.
func (c *Cluster) Settle(t T) {
	t.Helper()
	const quietRounds, pause = 4, 100 * time.Millisecond
	c.collectorMu.Lock()
	defer c.collectorMu.Unlock()
	if c.collector == nil {
		t.Fatalf("Settle needs a collector: call StartCollector or StartControllers first")
	}
	if c.standIns != nil {
		c.settleControllers(t)
		return
	}
	deadline := time.Now().Add(patience)
	writes := c.writesWhenIdle(t)
	for quiet := 0; quiet < quietRounds; {
		if time.Now().After(deadline) {
			t.Fatalf("the controllers are still writing after %s:\n%s", patience, c.collector.logTail())
		}
		time.Sleep(pause)
		c.collectCanary(t)
		Eventually(t, func() error { return c.namespacesVisited(t) })
		before := writes
		writes = c.writesWhenIdle(t)
		if quiet++; writes != before+1 {
			quiet = 0
		}
	}
}

var conflictLogged = regexp.MustCompile(`Operation cannot be fulfilled on \S+ \\"([^\\]+)\\"`)

// Conflicts lists the names of the objects on which a write of the collector's met a conflict. Settle
// cannot see the retry, which waits in a line that moves ten items a second.
func (c *Cluster) Conflicts(t T) (names []string) {
	t.Helper()
	c.collectorMu.Lock()
	defer c.collectorMu.Unlock()
	log, err := os.ReadFile(c.collector.log)
	must(t, err)
	for _, match := range conflictLogged.FindAllSubmatch(log, -1) {
		names = append(names, string(match[1]))
	}
	return names
}

// namespacesVisited covers the namespace controller's five-second wait, which no queue shows. It
// sets conditions on its first pass.
func (c *Cluster) namespacesVisited(t T) error {
	t.Helper()
	for _, namespace := range c.terminatingNamespaces(t) {
		finalizers, _, _ := unstructured.NestedStringSlice(namespace.Object, "spec", "finalizers")
		conditions, _, _ := unstructured.NestedSlice(namespace.Object, "status", "conditions")
		if slices.Contains(finalizers, "kubernetes") && len(conditions) == 0 {
			return fmt.Errorf("the namespace controller has not visited %s", namespace.GetName())
		}
	}
	return nil
}

var (
	itemsQueued   = regexp.MustCompile(`(?m)^workqueue_adds_total\{name="(?:garbage_collector_\w+|namespace)"\} (\S+)$`)
	itemsFinished = regexp.MustCompile(`(?m)^workqueue_work_duration_seconds_count\{name="(?:garbage_collector_\w+|namespace)"\} (\S+)$`)
	writesMade    = regexp.MustCompile(`(?m)^rest_client_requests_total\{.*method="(?:DELETE|PATCH|POST|PUT)"\} (\S+)$`)
)

// writesWhenIdle waits for a moment when no item is queued or being worked on, and returns the
// number of writes that the controllers had made by then.
func (c *Cluster) writesWhenIdle(t T) (writes float64) {
	t.Helper()
	Eventually(t, func() error {
		metrics, err := httpGet(t.Context(), c.http, c.collector.url+"/metrics")
		if err != nil {
			return err
		}
		if pending := sum(t, itemsQueued, metrics) - sum(t, itemsFinished, metrics); pending != 0 {
			return fmt.Errorf("the collector has %v items to do", pending)
		}
		writes = sum(t, writesMade, metrics)
		return nil
	})
	return writes
}

func sum(t T, series *regexp.Regexp, metrics string) (total float64) {
	t.Helper()
	matches := series.FindAllStringSubmatch(metrics, -1)
	if len(matches) == 0 {
		t.Fatalf("kube-controller-manager has no metric like %s", series)
	}
	for _, match := range matches {
		value, err := strconv.ParseFloat(match[1], 64)
		must(t, err)
		total += value
	}
	return total
}
