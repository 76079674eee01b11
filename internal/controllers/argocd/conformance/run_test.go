//go:build controllers

package conformance

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/argotest"
)

var (
	first   = flag.Int("first", 0, "the first seed")
	cases   = flag.Int("cases", testcluster.Size(2, 200), "how many random deletes, and how many random commits")
	only    = flag.String("only", "", "run only the trials whose ids are listed, such as d17,s4,stale")
	explain = flag.Bool("explain", false, "log why each unknown object is so")
)

var tallying sync.Mutex

func TestMain(m *testing.M) { testcluster.Main(m) }

// TestArgoCDConformance predicts with the built plugin, then deletes or commits for real, and compares every object.
func TestArgoCDConformance(t *testing.T) {
	argotest.Prepare(t)
	testcluster.InOwnNetwork(t, func() {
		testcluster.Plugin(t, "kubectl-owner")
		trials := ruleTrials()
		for seed := *first; seed < *first+*cases; seed++ {
			trials = append(trials, randomTrial("delete", seed), randomTrial("sync", seed))
		}
		if *only != "" {
			trials = slices.DeleteFunc(trials, func(c *trial) bool { return !slices.Contains(strings.Split(*only, ","), c.id) })
		}
		tallies := map[string]*tally{"delete": {}, "sync": {}}
		// What a batch leaves would slow the next down, so each has a cluster of its own.
		t.Run("batches", func(t *testing.T) {
			for chunk := range slices.Chunk(trials, 110) {
				t.Run("from "+chunk[0].id, func(t *testing.T) {
					t.Parallel()
					b := newBatch(t, chunk)
					if b.run(tallies); chunk[0] == trials[0] {
						betweenManagers(t, b.Host)
					}
				})
			}
		})
		if deletes := tallies["delete"]; deletes.Trials >= 200 && deletes.Unknown*20 >= deletes.Reached {
			t.Errorf("%d of the %d objects that deletes reach are unknown, which is not under 5%%", deletes.Unknown, deletes.Reached)
		}
	})
}

// A batch is trials that run side by side.
type batch struct {
	*argotest.Host
	t      *testing.T
	trials []*trial
	// Each kind of trial has a repository, so that a commit is none of a delete's business.
	repositories map[string]*argotest.Repository
	shell        *testcluster.Shell
}

func newBatch(t *testing.T, trials []*trial) *batch {
	c := testcluster.New(t)
	b := &batch{Host: argotest.Start(t, c), t: t, trials: trials, shell: c.Shell(t)}
	b.repositories = map[string]*argotest.Repository{"delete": argotest.NewRepository(t), "sync": argotest.NewRepository(t)}
	b.Install(t, byAnnotation)
	b.Install(t, byLabel)
	c.StartControllers(t)
	return b
}

func (b *batch) run(tallies map[string]*tally) {
	t := b.t
	start := time.Now()
	reached := func(step string) { t.Logf("%s after %s", step, time.Since(start).Round(time.Second)) }
	b.deploy()
	reached("deployed")
	before := b.observe()
	snapshot := b.shell.Exits(t, 0, "kubectl-owner", "snapshot", "-A", "--settle=0").Stdout
	b.write("snapshot.json", snapshot)
	predictions := map[*trial]prediction{}
	for _, c := range b.trials {
		if c.commit != nil {
			c.commit()
		}
		predictions[c] = b.predict(c)
	}
	reached("predicted")
	b.act(predictions, before)
	reached("settled")
	after := b.observe()
	tallying.Lock()
	defer tallying.Unlock()
	for _, c := range b.trials {
		b.compare(c, predictions[c], before, after, tallies[c.kind()])
	}
	t.Logf("so far, random deletes: %+v; random commits: %+v", *tallies["delete"], *tallies["sync"])
}

func (b *batch) write(path, content string) {
	path = filepath.Join(b.shell.Home, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		b.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		b.t.Fatal(err)
	}
}

// commit commits the manifests of one kind of trial, and returns the names of their Applications.
func (b *batch) commit(kind string) (names []string) {
	r, folders := b.repositories[kind], map[string]string{}
	for _, c := range b.trials {
		for _, a := range c.root.all() {
			if c.kind() == kind {
				folders[a.name], names = a.render(r), append(names, a.name)
			}
		}
	}
	r.Commit(b.t, folders)
	return names
}

func (b *batch) deploy() {
	t := b.t
	manifests, extras := namespace(byAnnotation.Tenants).String()+namespace(byLabel.Tenants).String(), ""
	for _, c := range b.trials {
		manifests += namespace(c.id + "-far").String()
		for _, a := range c.root.all() {
			manifests += namespace(a.name).String()
		}
	}
	for _, c := range b.trials {
		manifests, extras = manifests+c.before+c.rootManifest(b.repositories[c.kind()]), extras+c.extras
	}
	names := map[string][]string{"delete": b.commit("delete"), "sync": b.commit("sync")}
	b.Load(t, manifests)
	for kind, r := range b.repositories {
		b.Sync(t, r, argotest.SyncOptions{}, names[kind]...)
	}
	// Under load Argo CD can sync on a stale cache, and then fails to create what Replace=true has just made.
	for attempt := 1; ; attempt++ {
		failed, applications := 0, b.Applications(t)
		for kind, r := range b.repositories {
			for _, name := range names[kind] {
				app := applications[name]
				if app.Status.OperationState.Phase == "Succeeded" || app.Status.Sync.Status == "Synced" {
					continue
				}
				if failed++; attempt == 4 {
					t.Fatalf("%s was not deployed: %+v", name, app.Status)
				}
				t.Logf("syncing %s again: %s", name, app.Status.OperationState.Message)
				b.Resync(t, r, app)
			}
		}
		if failed == 0 {
			break
		}
	}
	b.Load(t, extras)
	b.Settle(t)
}

// predict asks the cluster about the rules' trials and every ninth seed, and a snapshot about the rest, which is quicker.
func (b *batch) predict(c *trial) (p prediction) {
	t, root := b.t, c.root
	args, dump := []string{"impact", "application/" + root.name, "-n", root.home}, "--filename"
	switch {
	case c.set != nil:
		args[1] = "applicationset/" + c.id + "-set"
	case c.commit != nil:
		for _, a := range root.all() {
			b.write(c.id+"/"+a.home+"_"+a.name+".yaml", a.render(b.repositories["sync"]))
		}
		args, dump = []string{"preview", "sync", "--allow-empty", "--each", "-f", c.id}, "--dump"
		if len(root.children) == 0 {
			args = []string{"preview", "sync", "--allow-empty", "application/" + root.name, "-n", root.home, "-f", c.id + "/" + root.home + "_" + root.name + ".yaml"}
		}
	}
	if c.seed%9 != 0 {
		args = append(args, dump, "snapshot.json")
	}
	if c.staleStatus {
		b.Patch(t, b.Applications(t)[root.name], `{"status":{"resources":null}}`)
	}
	result := b.shell.Run(t, "kubectl-owner", append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(result.Stdout), &p); err != nil || len(p.Gaps) > 0 || result.Code != 0 && (result.Code != 1 || c.commit == nil) {
		t.Errorf("%s: %v exits %d, with the gaps %v\n%s", c.id, args, result.Code, p.Gaps, result.Stderr)
	}
	if c.staleStatus && len(b.Applications(t)[root.name].Status.Resources) > 0 {
		t.Errorf("%s: the status was written again before the prediction was over", c.id)
	}
	return p
}

// act makes every trial's change, and waits until all that follows from it is over.
func (b *batch) act(predictions map[*trial]prediction, before state) {
	t := b.t
	apps := b.Applications(t)
	for _, c := range b.trials {
		switch {
		case c.set != nil:
			b.Delete(t, b.Get(t, "argoproj.io/v1alpha1", "ApplicationSet", c.root.home, c.id+"-set"), metav1.DeletePropagationBackground)
		case c.commit == nil:
			b.Delete(t, b.Get(t, "argoproj.io/v1alpha1", "Application", c.root.home, c.root.name), metav1.DeletePropagationBackground)
		default:
			for name, app := range apps {
				if strings.HasPrefix(name, c.id+"-") {
					b.Confirm(t, app)
				}
			}
		}
	}
	b.Sync(t, b.repositories["sync"], argotest.SyncOptions{Prune: true, MayBeGone: true}, b.commit("sync")...)
	b.await(predictions, before, false)
	b.confirm()
	b.await(predictions, before, true)
	b.Settle(t)
}

// confirm holds that Argo CD has deleted nothing of an Application that waits for a person, and then approves.
func (b *batch) confirm() {
	t := b.t
	for name, app := range b.Applications(t) {
		if name == "confirm-app" && b.Get(t, "v1", "ConfigMap", name, "b") == nil {
			t.Error("confirm: a ConfigMap went before the deletion was confirmed")
		}
		if app.DeletionTimestamp != nil || strings.HasPrefix(name, "d") {
			b.Confirm(t, app)
		}
	}
}
