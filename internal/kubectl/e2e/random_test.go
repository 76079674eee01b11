package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/livetest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

var (
	firstCase = flag.Int("first", 0, "the seed of the first random change")
	caseCount = flag.Int("cases", testcluster.Size(8, 200), "the number of random changes")
)

// A trial is a change, and what its preview said.
type trial struct {
	*change
	shell   *testcluster.Shell
	code    int
	preview preview
}

type preview struct {
	predict.Impact
	Gaps []inventory.Gap
}

// tally shows that the comparison had something to compare.
type tally struct{ changes, gone, certain, open, disks, stopped int }

func (counted *tally) String() string {
	return fmt.Sprintf("%d changes deleted, or left terminating, %d objects and destroyed %d disks. %d objects were called deleted, %d were left open, and the gate stopped %d changes.",
		counted.changes, counted.gone, counted.disks, counted.certain, counted.open, counted.stopped)
}

func TestConformanceOfKubectl(t *testing.T) {
	const batchSize = 50
	var counted tally
	for first, end := *firstCase, *firstCase+*caseCount; first < end; first += batchSize {
		t.Run(fmt.Sprint("from change ", first), func(t *testing.T) { runBatch(t, first, min(first+batchSize, end), &counted) })
	}
	t.Log(&counted)
	if counted.changes >= len(commands)-2 && (counted.disks == 0 || counted.open*4 > counted.certain) {
		t.Error("no disk was destroyed, or too many answers are open, which no comparison can refute")
	}
}

func runBatch(t *testing.T, first, end int, counted *tally) {
	cluster := testcluster.New(t)
	cluster.StartControllers(t)
	reader := cluster.User(t, testcluster.Grant{Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}}}})
	cache := "--cache-dir=" + t.TempDir()
	var trials []*trial
	for seed := first; seed < end; seed++ {
		trials = append(trials, &trial{change: newChange(seed), shell: cluster.Shell(t)})
	}
	each(t, trials, func(tr *trial) {
		tr.shell.Env = append(tr.shell.Env, "KUBECTL_APPLYSET=true")
		tr.write(t)
		cluster.LoadIn(t, tr.team, tr.strangers())
		tr.kubectl(t, slices.Concat([]string{"apply", "-R", "-f", "before/objects", "--validate=false", cache}, tr.applyWith)...)
	})
	cluster.Settle(t)
	before, snapshot := livetest.Read(t, cluster), filepath.Join(t.TempDir(), "snapshot.json")
	must(t, os.WriteFile(snapshot, []byte(reader.Shell(t).Exits(t, 0, "kubectl-owner", "snapshot", "-A").Stdout), 0o600))
	each(t, trials, func(tr *trial) {
		tr.code, tr.preview = tr.run(t, "--kubeconfig", reader.Kubeconfig)
		if slices.Contains(tr.command, "--field-selector") || slices.Contains(tr.command, "--force") {
			return
		}
		code, offline := tr.run(t, "--dump", snapshot)
		if diff := cmp.Diff(tr.preview.Objects, offline.Objects); diff != "" || code != tr.code {
			t.Errorf("%s: the cluster gives exit %d, and its snapshot %d %v (-cluster +snapshot):\n%s", tr, tr.code, code, offline.Gaps, diff)
		}
	})
	each(t, trials, func(tr *trial) { tr.kubectl(t, append(tr.command, cache)...) })
	counted.compare(t, cluster, before, trials)
}

// compare waits for all that was called deleted to go, and then looks for a loss that no preview announced.
func (counted *tally) compare(t *testing.T, cluster *testcluster.Cluster, before *inventory.Inventory, trials []*trial) {
	var after *inventory.Inventory
	testcluster.Eventually(t, func() error {
		cluster.Settle(t)
		after = livetest.Read(t, cluster)
		return stillThere(trials, after)
	})
	announced := map[types.UID]*trial{}
	for _, tr := range trials {
		tr.check(t, cluster, counted)
		for _, reached := range tr.preview.Objects {
			if reached.Worst() != finding.Kept {
				announced[reached.Object.UID] = tr
			}
		}
	}
	for _, o := range before.Objects() {
		if now := after.ByUID(o.UID); now == nil || now.Terminating() {
			if counted.gone++; announced[o.UID] == nil {
				t.Errorf("%s went unannounced%s", o, describe(trials, o.Namespace))
			}
		}
	}
}

func (tr *trial) String() string { return tr.team + ": kubectl " + strings.Join(tr.command, " ") }

func describe(trials []*trial, namespace string) string {
	for _, tr := range trials {
		if tr.team == namespace || tr.otherNamespace() == namespace {
			return fmt.Sprintf(" by %s\nbefore: %v\nafter:  %v", tr, tr.before, tr.after)
		}
	}
	return ""
}

func (tr *trial) write(t *testing.T) {
	files := tr.repository("before", tr.before)
	maps.Copy(files, tr.repository("after", tr.after))
	for name, content := range files {
		path := filepath.Join(tr.shell.Home, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
}

// kubectl must succeed, unless --force gives up waiting for a claim that is in use.
func (tr *trial) kubectl(t *testing.T, args ...string) {
	if result := tr.shell.Run(t, "kubectl", args...); result.Code != 0 && !slices.Contains(args, "--force") {
		t.Errorf("%s: kubectl %v failed:\n%s", tr.team, args, result.Stderr)
	}
}

func (tr *trial) run(t *testing.T, flags ...string) (code int, p preview) {
	result := tr.shell.Run(t, "kubectl-owner", slices.Concat([]string{"preview"}, tr.command, flags, []string{"-o", "json"})...)
	if err := json.Unmarshal([]byte(result.Stdout), &p); err != nil || len(p.Gaps) > 0 {
		t.Errorf("%s: the preview with %v exited with %d: %s %v", tr, flags, result.Code, result.Stderr, p.Gaps)
	}
	return result.Code, p
}

// stillThere names what was called certainly deleted, and has not gone.
func stillThere(trials []*trial, after *inventory.Inventory) error {
	var left []string
	for _, tr := range trials {
		for _, reached := range tr.preview.Objects {
			if reached.Eventually == finding.Deleted && after.ByUID(reached.Object.UID) != nil {
				left = append(left, fmt.Sprintf("%s stays, and was called deleted (%s)%s", reached.Object, reached.Reason, describe(trials, tr.team)))
			}
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("%s", strings.Join(left, "\n"))
	}
	return nil
}

// check holds the gate and the verdict on data to what became of the volumes.
func (tr *trial) check(t *testing.T, cluster *testcluster.Cluster, counted *tally) {
	counted.changes++
	if tr.code == 1 {
		counted.stopped++
	}
	for _, reached := range tr.preview.Objects {
		switch reached.Eventually {
		case finding.Deleted:
			counted.certain++
		case finding.Unknown:
			counted.open++
		}
		if reached.Object.Kind != "PersistentVolume" {
			continue
		}
		at := slices.IndexFunc(tr.preview.Outside, func(loss controller.Outside) bool { return loss.Object == reached.Object })
		destroyed := cluster.Disks.Destroyed(reached.Object.Name)
		if destroyed {
			counted.disks++
		}
		if destroyed && (at < 0 || tr.code != 1) || !destroyed && at >= 0 && !tr.preview.Outside[at].Uncertain {
			t.Errorf("%s: the disk of %s is destroyed: %t; the preview exited with %d, and named %v", tr, reached.Object, destroyed, tr.code, tr.preview.Outside)
		}
	}
}

func each(t *testing.T, trials []*trial, do func(*trial)) {
	var group errgroup.Group
	group.SetLimit(4)
	for _, tr := range trials {
		group.Go(func() error { do(tr); return nil })
	}
	must(t, group.Wait())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
