// Command bench seeds a real control plane and measures the goals of docs/performance.md,
// each as a ratio of minima over interleaved runs. It runs the built plugin, as a user would.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// A row is one group of goals, which are measured together.
type row struct {
	name    string
	measure func(*bench)
}

// The first three have clusters of their own, and come before the large one is there to disturb them. The last two add objects.
var rows = []row{
	{"helm", (*bench).helm}, {"preview", (*bench).preview}, {"protect", (*bench).protect},
	{"loopback", (*bench).loopback}, {"link", (*bench).slowLink}, {"namespace", (*bench).oneNamespace},
	{"json", (*bench).jsonDump}, {"yaml", (*bench).yamlDump}, {"snapshot", (*bench).snapshot}, {"findings", (*bench).findings}, {"fix", (*bench).fix},
}

type bench struct {
	testcluster.T
	objects, runs int
	// Each cluster is seeded when a row first needs it. The small one is a tenth of the other.
	cluster, smallCluster func() *testcluster.Cluster
	// files has no cluster; its home holds the dumps.
	files *testcluster.Shell
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == launchArgument {
		launch(os.Args[2:])
		return
	}
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	objects := flag.Int("objects", 100_000, "objects in the cluster, a multiple of 5000")
	runs := flag.Int("runs", 5, "interleaved runs of each command, of which the minimum counts")
	chosen := flag.String("rows", strings.Join(names, ","), "what to measure")
	hold := flag.Bool("hold", false, "measure nothing: seed the cluster and keep it for profiling, until interrupted")
	flag.Parse()

	testcluster.Program(func(t testcluster.T) {
		if *objects <= 0 || *objects%(10*objectsPerNamespace) != 0 || *runs <= 0 {
			t.Fatalf("-objects must be a positive multiple of %d, and -runs positive", 10*objectsPerNamespace)
		}
		for name := range strings.SplitSeq(*chosen, ",") {
			if !slices.Contains(names, name) {
				t.Fatalf("there is no row %q; the rows are %s", name, strings.Join(names, ", "))
			}
		}
		b := &bench{
			T: t, objects: *objects, runs: *runs, files: testcluster.NewShell(t),
			cluster:      sync.OnceValue(func() *testcluster.Cluster { return seed(t, *objects) }),
			smallCluster: sync.OnceValue(func() *testcluster.Cluster { return seed(t, *objects/10) }),
		}
		if *hold {
			fmt.Printf("on loopback:    KUBECONFIG=%s\nover the link:  KUBECONFIG=%s\n", b.cluster().Kubeconfig, b.linkTo(b.cluster()).Kubeconfig)
			<-t.Context().Done()
			return
		}
		for _, r := range rows {
			if slices.Contains(strings.Split(*chosen, ","), r.name) {
				r.measure(b)
			}
		}
	})
}

func progress(format string, count int) { fmt.Fprintf(os.Stderr, format+"\n", count) }

func must(t testcluster.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
