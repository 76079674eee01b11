package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// snapshotQuestions depend, between them, on the details that a snapshot keeps beside the metadata.
var snapshotQuestions = []string{
	"owner audit --stuck-after=1ms",
	"owner impact statefulset/ledger -n billing",
	"owner impact statefulset/db -n shop",
	"owner impact pvc/archive -n billing",
	"owner impact application/storefront -n argocd",
	"owner impact kustomization/checkout -n flux-system",
	"owner why backup/nightly -n shop",
	"owner tree deployment/web -n shop",
	"pivot-prepare -n metal3 --check",
}

func testSnapshot(t *testing.T) {
	u := newUser(t, nil)
	const snapshot = " $FILES/snapshot.json"
	stored := decode[struct {
		Objects []metav1.PartialObjectMetadata
	}](t, read(t, recorded, "snapshot.json")).Objects
	audit := report[struct{ Summary struct{ Objects int } }](u, "owner audit -f"+snapshot)
	if audit.Summary.Objects != len(stored) {
		t.Errorf("the audit covers %d of %d objects", audit.Summary.Objects, len(stored))
	}

	today := mentions("helm-check", report[any](u, "owner helm-check invoices -n billing --uninstall --dump"+snapshot))
	for _, question := range snapshotQuestions {
		today = append(today, mentions(question, report[any](u, question+" -f"+snapshot))...)
	}
	stillHolds(t, "snapshot-answers.txt", today)
}

// mentions lists the objects in a report, and what it says is lost. A later release may find more.
func mentions(question string, document any) (lines []string) {
	walk("", document, func(path string, value any) {
		entry, _ := value.(map[string]any)
		object, named := entry["object"].(map[string]any)
		if !named {
			return
		}
		line := fmt.Sprintf("%s: %s %s %s %v", question, path, object["kind"], object["name"], object["uid"])
		lines = append(lines, line)
		for _, field := range []string{"check", "volume", "reclaimPolicy", "state", "moves"} {
			if entry[field] != nil {
				lines = append(lines, fmt.Sprintf("%s %s=%v", line, field, entry[field]))
			}
		}
		if entry["eventually"] == "deleted" {
			lines = append(lines, line+" deleted")
		}
	})
	return lines
}

func testBaseline(t *testing.T, cluster *testcluster.Cluster) {
	var entries struct{ Findings []json.RawMessage }
	must(t, yaml.Unmarshal([]byte(read(t, recorded, "baseline.yaml")), &entries))
	audit := report[struct {
		Summary  struct{ Accepted int }
		Baseline struct{ Expired, Unused []json.RawMessage }
	}](newUser(t, cluster), "owner audit -A --settle=0 --stuck-after=1ms --baseline $FILES/baseline.yaml")
	if len(entries.Findings) == 0 || audit.Summary.Accepted < len(entries.Findings) || len(audit.Baseline.Expired)+len(audit.Baseline.Unused) > 0 {
		t.Errorf("%d entries accept %d findings; expired %s, unused %s",
			len(entries.Findings), audit.Summary.Accepted, audit.Baseline.Expired, audit.Baseline.Unused)
	}
}

// The target has all that the list names but one host's Secret and the Rack, and --verify must tell so.
func testPivotList(t *testing.T, source *testcluster.Cluster) {
	lost := []string{"blade-b-bmc", "rack-1"}
	target := restore(t, slices.DeleteFunc(savedObjects(t, "cluster-after.jsonl"), func(o *unstructured.Unstructured) bool {
		return o.GetName() == metav1.NamespaceSystem || slices.Contains(lost, o.GetName())
	}))
	type named struct{ Name string }
	type arrival struct {
		Object              named
		OnTarget            bool
		Needs, NeedsArrived int
	}
	list := decode[struct {
		Hosts []struct {
			Object named
			Needs  []struct{ Object named }
		}
	}](t, read(t, recorded, "pivot-list.json"))
	var want []arrival
	for _, host := range list.Hosts {
		arrived := slices.DeleteFunc(slices.Clone(host.Needs), func(need struct{ Object named }) bool { return slices.Contains(lost, need.Object.Name) })
		want = append(want, arrival{host.Object, true, len(host.Needs), len(arrived)})
	}

	u := newUser(t, source)
	document := string(report[json.RawMessage](u, "pivot-prepare --verify --expected $FILES/pivot-list.json", "--to-kubeconfig", target.Kubeconfig))
	got := decode[struct {
		Hosts    []arrival
		Findings json.RawMessage
	}](t, document)
	if diff := cmp.Diff(want, got.Hosts); diff != "" || len(want) == 0 {
		t.Errorf("hosts (-want +got):\n%s", diff)
	}
	for _, name := range lost {
		if !strings.Contains(string(got.Findings), name) {
			t.Errorf("%s is not missed in:\n%s", name, got.Findings)
		}
	}
	check := report[any](u, "pivot-prepare -n metal3 --check", "--to-kubeconfig", target.Kubeconfig)
	stillHolds(t, "fields-with-target.txt", append(fields("pivot-prepare --verify", decode[any](t, document)), fields("pivot-prepare --check", check)...))
}

// Every write of every run is taken back or, if it was irreversible, named; and the cluster is then as before.
func testJournals(t *testing.T, cluster *testcluster.Cluster) {
	u := newUser(t, cluster)
	const folder = " --journal-dir $FILES/journals"
	type run struct {
		ID, Command, State, Undoes string
		Planned, Written           int
	}
	runs := report[struct{ Runs []run }](u, "owner history"+folder).Runs
	files, err := os.ReadDir(filepath.Join(recorded, "journals"))
	must(t, err)
	if len(runs) != len(files) {
		t.Fatalf("history lists %d of %d runs", len(runs), len(files))
	}

	var today []string
	for _, r := range slices.Backward(runs) {
		today = append(today, fmt.Sprintf("%+v", r))
		if r.Undoes != "" || r.State == "undone" {
			continue
		}
		undo := report[struct {
			Changes   []struct{ Status string }
			LeftAlone []struct{ Reason string }
		}](u, "owner undo --yes --allow-deletion "+r.ID+folder)
		accounted := 0
		for _, change := range undo.Changes {
			if change.Status == "done" {
				accounted++
			}
		}
		irreversible := strings.Count(read(t, recorded, "journals", r.ID+".jsonl"), `"irreversible":`)
		if accounted+irreversible != r.Written || len(undo.LeftAlone) != irreversible {
			t.Errorf("undoing %+v, of which %d writes are irreversible: %+v", r, irreversible, undo)
		}
	}
	stillHolds(t, "history.txt", today)

	for _, was := range savedObjects(t, "cluster-before.jsonl") {
		now := cluster.Get(t, was.GetAPIVersion(), was.GetKind(), was.GetNamespace(), was.GetName())
		if now == nil {
			t.Errorf("%s %s is not back", was.GetKind(), was.GetName())
		} else if diff := cmp.Diff(undoable(was), undoable(now), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s %s (-before +after undo):\n%s", was.GetKind(), was.GetName(), diff)
		}
	}
}

// undoable is what the recorded runs change and undo restores.
func undoable(o *unstructured.Unstructured) []any {
	return []any{o.GetLabels(), o.GetAnnotations(), o.GetOwnerReferences(), o.Object["data"]}
}
