// Demo runs a control plane that holds the shop and the faults in testdata/demo, until it is interrupted.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// controllers turn the shop's workloads into ReplicaSets, Pods and the rest.
var controllers = []string{"deployment", "replicaset", "statefulset", "job", "endpointslice", "serviceaccount"}

const instructions = `The demo cluster is ready. In another terminal:

  export KUBECONFIG=%s
  export PATH=%s:"$PATH"

  kubectl owner audit -A --stuck-after=1s
  kubectl owner tree deployment/web -n shop
  kubectl owner impact statefulset/db -n shop
  kubectl owner why backup/nightly -n shop
  kubectl owner fix -n shop

%s
It has no nodes, so Pods stay Pending. Press Ctrl-C to stop it and remove its files.
`

func main() {
	collect := flag.Bool("collector", false, "run the garbage collector and the workload controllers")
	flag.Parse()
	testcluster.Program(func(t testcluster.T) {
		fmt.Fprintln(os.Stderr, "Starting a control plane on loopback...")
		path := testcluster.RepoPath(t, "bin") + string(os.PathListSeparator) + filepath.Dir(testcluster.Tool(t, "kubectl"))
		cluster := testcluster.New(t)
		populate(t, cluster)
		note := "The garbage collector is off, so the faults stay. `make demo COLLECTOR=1` runs it."
		if *collect {
			cluster.StartCollector(t, controllers...)
			cluster.Settle(t)
			note = "The garbage collector is running, and has taken what it could: only leaks and stuck deletions remain."
		}
		fmt.Printf(instructions, text.Command(cluster.Kubeconfig), text.Command(path), note)
		<-t.Context().Done()
	})
}

// populate lets the controllers build the healthy shop, and stops them before it adds the faults.
func populate(t testcluster.T, cluster *testcluster.Cluster) {
	dir := testcluster.RepoPath(t, "testdata", "demo")
	cluster.LoadFiles(t, filepath.Join(dir, "shop.yaml"))
	cluster.StartCollector(t, controllers...)
	cluster.Settle(t)
	cluster.StopCollector()
	cluster.LoadFiles(t, filepath.Join(dir, "restore.yaml"), filepath.Join(dir, "upgrade.yaml"))
}
