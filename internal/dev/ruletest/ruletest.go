// Package ruletest holds a prediction of the built plugin to what real operators then do.
package ruletest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// Trial is one delete, with what was predicted of it.
type Trial struct {
	predict.Impact
	// Gaps are the report's.
	Gaps []inventory.Gap `json:"gaps"`

	cluster   *testcluster.Cluster
	namespace string
	args      []string
	before    []*inventory.Object
}

// Predict asks about a delete whose reach lies in one namespace. The arguments are those of kubectl delete.
func Predict(t *testing.T, c *testcluster.Cluster, namespace string, args ...string) *Trial {
	t.Helper()
	trial := &Trial{cluster: c, namespace: namespace, args: append(args, "-n", namespace)}
	trial.before = trial.read(t).Objects()
	result := c.Shell(t).Run(t, "kubectl-owner", append([]string{"impact", "-o", "json"}, trial.args...)...)
	if err := json.Unmarshal([]byte(result.Stdout), trial); err != nil {
		t.Fatalf("%s: %v\n%s", trial, err, result.Stderr)
	}
	if result.Code != 0 {
		t.Errorf("%s: exit code %d, with the gaps %v and the rules %v", trial, result.Code, trial.Gaps, trial.Rules)
	}
	return trial
}

func (trial *Trial) String() string { return "delete " + strings.Join(trial.args, " ") }

func (trial *Trial) read(t *testing.T) *inventory.Inventory {
	t.Helper()
	client, err := live.Connect(trial.cluster.Config, "")
	if err != nil {
		t.Fatal(err)
	}
	inv, err := client.Read(t.Context(), live.Options{Namespace: trial.namespace, Kinds: func(r *inventory.Resource) bool {
		if trial.before == nil {
			return r.Collected()
		}
		return slices.ContainsFunc(trial.before, func(o *inventory.Object) bool { return o.GroupKind() == r.GroupKind() })
	}})
	if err != nil {
		t.Fatal(err)
	}
	inv.Remove(func(o *inventory.Object) bool {
		return o.Namespace == "" && (o.Type.Kind != "Namespace" || o.Name != trial.namespace)
	})
	return inv
}

// Delete sends the request, and does not wait.
func (trial *Trial) Delete(t *testing.T) *Trial {
	t.Helper()
	trial.cluster.Shell(t).Exits(t, 0, "kubectl", append([]string{"delete", "--wait=false"}, trial.args...)...)
	return trial
}

// Differences lists every object in the namespace that is not now as was predicted. One that is recreated must have a successor of its kind.
func (trial *Trial) Differences(t *testing.T) error {
	t.Helper()
	now, predicted, known := trial.read(t), map[types.UID]predict.Reached{}, map[types.UID]bool{}
	for _, o := range trial.Objects {
		predicted[o.Object.UID] = o
	}
	for _, o := range trial.before {
		known[o.UID] = true
	}
	var differences []error
	for _, o := range trial.before {
		reached, isReached := predicted[o.UID]
		want, got := reached.Eventually, finding.Kept
		if !isReached && o.Terminating() || want == finding.Unknown {
			continue
		} else if !isReached {
			want = finding.Kept
		}
		if current := now.ByUID(o.UID); current == nil {
			got = finding.Deleted
		} else if current.Terminating() {
			got = finding.Stuck
		}
		if got != want {
			differences = append(differences, fmt.Errorf("%s: %s is %s, and was predicted to be %s (%s)", trial, o, got, want, reached.Reason))
		} else if reached.Recreated && !slices.ContainsFunc(now.OfKind(o.GroupKind()), func(next *inventory.Object) bool { return !known[next.UID] }) {
			differences = append(differences, fmt.Errorf("%s: %s has not been recreated", trial, o))
		}
	}
	return errors.Join(differences...)
}

// Words are the outcomes as "Kind outcome", each once, so that a test can show that its case is the one that it means.
func (trial *Trial) Words() (words []string) {
	for _, o := range trial.Objects {
		outcome := string(o.Eventually)
		if o.Recreated {
			outcome = "recreated"
		}
		words = append(words, o.Object.Kind+" "+outcome)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// Expect fails unless the prediction has those Words.
func (trial *Trial) Expect(t *testing.T, words ...string) *Trial {
	t.Helper()
	for _, word := range words {
		if !slices.Contains(trial.Words(), word) {
			t.Errorf("%s: %q is not among %q", trial, word, trial.Words())
		}
	}
	return trial
}

// Judge waits until all that was predicted has happened, calling step meanwhile, and checks that it still holds once the cluster is quiet.
func Judge(t *testing.T, step func(), trials ...*Trial) {
	t.Helper()
	for _, trial := range trials {
		testcluster.Eventually(t, func() error {
			step()
			return trial.Differences(t)
		})
	}
	trials[0].cluster.Settle(t)
	for _, trial := range trials {
		if err := trial.Differences(t); err != nil {
			t.Error(err)
		}
	}
}
