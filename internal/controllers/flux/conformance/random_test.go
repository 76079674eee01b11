//go:build controllers

package conformance

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/livetest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/fluxtest"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var (
	first   = flag.Int("first", 1, "the seed of the first random case")
	deletes = flag.Int("deletes", testcluster.Size(4, 200), "how many random deletes to try")
	syncs   = flag.Int("syncs", testcluster.Size(4, 200), "how many random commits to try")
)

// casesInABatch bounds each kind of case on one cluster, since every answer about a Namespace or a CRD reads all of it.
const casesInABatch = 50

func TestMain(m *testing.M) { testcluster.Main(m) }

func TestFluxConformance(t *testing.T) {
	fluxtest.Prepare(t)
	testcluster.InOwnNetwork(t, func() {
		deleted, synced := &tally{}, &tally{}
		t.Cleanup(func() {
			t.Logf("deletes: %+v", *deleted)
			t.Logf("syncs: %+v", *synced)
			if deleted.cases >= casesInABatch && deleted.unknown*20 >= deleted.reached {
				t.Errorf("%d of the %d objects that the deletes reach are unknown", deleted.unknown, deleted.reached)
			}
		})
		for done := 0; done == 0 || done < max(*deletes, *syncs); done += casesInABatch {
			var trials []*trial
			for i := done; i < done+casesInABatch; i++ {
				if i < *deletes {
					trials = append(trials, &trial{scene: newScene("delete", *first+i), tally: deleted})
				}
				if i < *syncs {
					trials = append(trials, &trial{scene: newScene("sync", *first+i), tally: synced, syncs: true})
				}
			}
			t.Run(fmt.Sprint("from-", *first+done), func(t *testing.T) {
				t.Parallel()
				f := fluxtest.Start(t, testcluster.New(t))
				f.StartControllers(t)
				// Not t.Parallel: these mostly wait, and would start every batch's cluster at once.
				var beside sync.WaitGroup
				for name, fault := range faults {
					if done == 0 {
						beside.Go(func() { t.Run(name, func(t *testing.T) { fault(t, f) }) })
					}
				}
				t.Run("random", func(t *testing.T) { try(t, f, trials) })
				beside.Wait()
			})
		}
	})
}

var tallying sync.Mutex

// A tally counts the objects in the answers. Gone are those that really went.
type tally struct{ cases, incomplete, reached, deleted, kept, unknown, gone int }

// A trial is a scene, and what is done to it.
type trial struct {
	*scene
	tally  *tally
	syncs  bool
	act    func()
	story  string
	answer answer
}

type answer struct {
	Objects []struct {
		Object             inventory.Ref
		Eventually, Reason string
	}
	Gaps     []inventory.Gap
	Callouts []struct{ Hazard string }
}

func ask(t *testing.T, shell *testcluster.Shell, args ...string) (a answer) {
	t.Helper()
	result := shell.Run(t, "kubectl-owner", append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(result.Stdout), &a); err != nil || result.Code == 2 {
		t.Fatalf("%v: exit code %d: %v\n%s", args, result.Code, err, result.Stderr)
	}
	return a
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// try runs the trials side by side: it installs all, asks about each, does each for real, and compares every object in the cluster.
func try(t *testing.T, f *fluxtest.Flux, trials []*trial) {
	for _, c := range trials {
		c.install(t, f)
	}
	start := time.Now()
	progress := func(step string) { t.Logf("%s after %s", step, time.Since(start).Round(time.Second)) }
	f.Await(t)
	f.AwaitReady(t, "delete-", "sync-")
	progress("installed")
	for _, c := range trials {
		c.disturb(t, f)
	}
	f.Settle(t)
	progress("settled")
	before := livetest.Read(t, f.Cluster)
	shell := f.Shell(t)
	for _, c := range trials {
		if c.syncs {
			c.previewCommit(t, f, shell)
		} else {
			c.predictDelete(t, f, shell)
		}
	}
	progress("predicted")
	for _, c := range trials {
		c.act()
	}
	f.Settle(t)
	progress("done")
	judge(t, trials, before, livetest.Read(t, f.Cluster))
}

func judge(t *testing.T, trials []*trial, before, after *inventory.Inventory) {
	tallying.Lock()
	defer tallying.Unlock()
	announced, failed := map[types.UID]bool{}, map[*trial]bool{}
	for _, c := range trials {
		if c.tally.cases++; len(c.answer.Gaps) > 0 {
			c.tally.incomplete++
			failed[c] = true
			t.Errorf("%s: the answer has gaps: %v", c.name, c.answer.Gaps)
		}
		for _, o := range c.answer.Objects {
			stays := after.ByUID(o.Object.UID) != nil
			if c.tally.reached++; !stays {
				c.tally.gone++
			}
			announced[o.Object.UID] = o.Eventually != "kept"
			switch o.Eventually {
			case "kept":
				c.tally.kept++
			case "deleted":
				if c.tally.deleted++; stays {
					failed[c] = true
					t.Errorf("%s: %s stays, and was called deleted: %s", c.name, o.Object, o.Reason)
				}
			case "some-deleted":
			default:
				c.tally.unknown++
			}
		}
	}
	for _, o := range before.Objects() {
		if o.Type.Kind == "APIService" {
			continue // the API server's own note that it serves a CRD's group
		}
		if after.ByUID(o.UID) == nil && !announced[o.UID] && !strings.Contains(o.String(), "fault-") && o.Namespace != metav1.NamespaceSystem {
			t.Errorf("%s has gone unannounced", o)
			for _, c := range trials {
				failed[c] = failed[c] || strings.Contains(o.String(), c.name)
			}
		}
	}
	for _, c := range trials {
		if failed[c] {
			t.Logf("%s:\n%s", c.name, c.story)
		}
	}
}

func (s *scene) rendered() map[string]string {
	all := map[string]string{}
	for _, a := range s.apps {
		all[a.name] = s.render(a)
	}
	return all
}

// commit publishes the charts that differ from those given, and the repository.
func (s *scene) commit(t *testing.T, f *fluxtest.Flux, earlier map[string]string) {
	folders := s.rendered()
	for _, a := range s.apps {
		if a.helm && folders[a.name] != earlier[a.name] {
			f.Publish(t, a.name, folders[a.name])
		}
	}
	f.Commit(t, s.name, folders)
}

func (c *trial) install(t *testing.T, f *fluxtest.Flux) {
	manifests := "{apiVersion: v1, kind: Namespace, metadata: {name: " + c.name + "}}\n"
	if c.syncs {
		manifests += "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + c.name + "-next}}\n"
	}
	for _, a := range c.apps {
		if a.account != "" {
			manifests += fmt.Sprintf(`---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s, namespace: %[2]s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: %[2]s}]}
`, a.account, a.namespace)
		}
	}
	c.commit(t, f, nil)
	f.Load(t, manifests+c.manifest(c.apps[0]))
	c.story = c.manifest(c.apps[0])
	for _, a := range c.apps {
		c.story += "# " + a.name + " renders to:\n" + c.render(a)
	}
}

func patch(t *testing.T, f *fluxtest.Flux, apiVersion, kind, namespace, name, manager, body string) {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(body))
	must(t, err)
	_, err = f.Resource(t, apiVersion, kind, namespace).Patch(t.Context(), name, types.MergePatchType, encoded, metav1.PatchOptions{FieldManager: manager})
	must(t, err)
}

// disturb does to the installed scene what people do by hand, and puts objects of no application in its Namespaces and CRDs.
func (c *trial) disturb(t *testing.T, f *fluxtest.Flux) {
	for _, a := range c.apps {
		if apiVersion, kind := a.kind(); a.suspended {
			patch(t, f, apiVersion, kind, a.namespace, a.name, "flux", "spec: {suspend: true}")
			c.story += "# " + a.name + " is suspended\n"
		}
		// A sync by an account that has gone fails, as it does for want of rights.
		if a.losesAccount && !c.syncs {
			f.Delete(t, f.Get(t, "v1", "ServiceAccount", a.namespace, a.account), metav1.DeletePropagationBackground)
			c.story += "# " + a.account + " is deleted\n"
		}
		for _, o := range a.objects {
			if o.patch != "" {
				patch(t, f, o.apiVersion(), o.kind, c.name, a.prefix+o.fullName(), o.patchedBy, "metadata: {"+o.patch+"}")
				c.story += "# " + o.patchedBy + " gives " + o.name + " " + o.patch + "\n"
			}
			switch o.kind {
			case "Namespace":
				f.LoadIn(t, o.name, (&object{kind: "PersistentVolumeClaim", name: "stray"}).manifest(""))
			case "CustomResourceDefinition":
				widget := &unstructured.Unstructured{}
				widget.SetGroupVersionKind(schema.GroupVersionKind{Group: o.name + ".example", Version: "v1", Kind: "Widget"})
				widget.SetName("stray")
				testcluster.Eventually(t, func() error {
					widgets := widget.GroupVersionKind().GroupVersion().WithResource("widgets")
					_, err := f.Dynamic.Resource(widgets).Namespace(c.name).Create(t.Context(), widget, metav1.CreateOptions{})
					return err
				})
			}
		}
	}
}

func (c *trial) predictDelete(t *testing.T, f *fluxtest.Flux, shell *testcluster.Shell) {
	a := pick(c.scene, c.apps[0], c.apps[0], c.apps[0], pick(c.scene, c.apps...))
	policy := pick(c.scene, metav1.DeletePropagationBackground, metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan)
	apiVersion, kind := a.kind()
	args := []string{"impact", kind + "/" + a.name, "-n", a.namespace, "--cascade=" + strings.ToLower(string(policy))}
	c.answer, c.story = ask(t, shell, args...), c.story+"# "+strings.Join(args, " ")
	c.act = func() { f.Delete(t, f.Get(t, apiVersion, kind, a.namespace, a.name), policy) }
}

func (c *trial) previewCommit(t *testing.T, f *fluxtest.Flux, shell *testcluster.Shell) {
	earlier := c.rendered()
	for edits := 1 + c.IntN(4); edits > 0 || maps.Equal(earlier, c.rendered()); edits-- {
		c.change()
	}
	folder := filepath.Join(shell.Home, c.name)
	must(t, os.Mkdir(folder, 0o700))
	changed := slices.DeleteFunc(slices.Clone(c.apps), func(a *app) bool { return c.render(a) == earlier[a.name] })
	for _, a := range changed {
		must(t, os.WriteFile(filepath.Join(folder, a.name+".yaml"), []byte(cmp.Or(c.render(a), "\n")), 0o600))
		c.story += "# " + a.name + " then renders to:\n" + c.render(a)
	}
	args := []string{"-f", folder, "--each"}
	if _, kind := changed[0].kind(); len(changed) == 1 {
		args = []string{kind + "/" + changed[0].name, "-n", changed[0].namespace, "-f", filepath.Join(folder, changed[0].name+".yaml")}
	}
	c.answer = ask(t, shell, append([]string{"preview", "sync", "--allow-empty"}, args...)...)
	c.act = func() { c.commit(t, f, earlier) }
}
