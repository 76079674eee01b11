package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// everything is an inventory with each thing that a snapshot carries.
func everything(t testing.TB) *inventory.Inventory {
	inv := mustRead(t, strings.Replace(wholeSecret, "Opaque", "<ü😀>", 1)+"---\n"+
		objectJSON("v1", "Event", "shop", "e")+objectJSON("events.k8s.io/v1", "Event", "shop", "e"), typeDetail.Need)
	secrets := schema.GroupKind{Kind: "Secret"}
	inv.Cluster = &inventory.Cluster{Context: "prod", Server: "https://prod.example.com", UID: "c1"}
	inv.ReadAt, inv.Namespace = time.Date(2026, 2, 3, 4, 5, 6, 7, time.UTC), "shop"
	inv.Catalog.Discovered, inv.Catalog.Failed = true, []schema.GroupVersion{{Group: "metrics.k8s.io", Version: "v1beta1"}}
	inv.Catalog.Add(inventory.Resource{Kind: "Secret", Plural: "secrets", Namespaced: true, Versions: []string{"v1"}, Verbs: []string{"list"}})
	inv.AddGaps(inventory.Gap{Resource: "pods", Namespace: "shop", Reason: inventory.Forbidden, Message: "no"})
	inv.Cover(inventory.Scope{GroupKind: secrets, Namespace: "shop"})
	inv.Cover(inventory.Scope{GroupKind: nodeKind})
	inv.Doubt(inventory.Key{GroupKind: secrets, Namespace: "shop", Name: "late"})
	return inv
}

func snapshotOf(t testing.TB, inv *inventory.Inventory) string {
	var out strings.Builder
	must(t, WriteSnapshot(&out, inv))
	return out.String()
}

func sameInventory(t testing.TB, want, got *inventory.Inventory) {
	t.Helper()
	same(t, want.Cluster, got.Cluster)
	same(t, want.ReadAt, got.ReadAt)
	same(t, want.Namespace, got.Namespace)
	same(t, want.Catalog.Discovered, got.Catalog.Discovered)
	same(t, want.Catalog.Failed, got.Catalog.Failed)
	same(t, want.Catalog.Resources(), got.Catalog.Resources())
	same(t, want.Gaps(), got.Gaps())
	same(t, want.Covered(), got.Covered())
	same(t, want.Doubted(), got.Doubted())
	same(t, want.Aliases(), got.Aliases())
	same(t, want.Objects(), got.Objects())
}

func TestSnapshotRoundTrip(t *testing.T) {
	inv := everything(t)
	same(t, 1, len(inv.Aliases()))
	written := snapshotOf(t, inv)
	if strings.Contains(written, "hunter2") || strings.ContainsFunc(written, func(r rune) bool { return r > '~' }) {
		t.Fatalf("want ASCII with no secret value:\n%s", written)
	}
	var pretty bytes.Buffer
	must(t, json.Indent(&pretty, []byte(written), "", "  "))
	sortedYAML, err := yaml.JSONToYAML([]byte(strings.ReplaceAll(written, `\ud83d\ude00`, "😀")))
	must(t, err)
	sorted, err := yaml.YAMLToJSON(sortedYAML)
	must(t, err)
	for name, saved := range map[string]string{
		"as written": written, "pretty": pretty.String(), "sorted keys": string(sorted), "as YAML": string(sortedYAML),
		"gzip":       gzipped(t, written),
		"PowerShell": utf16Of(t, unicode.LittleEndian, strings.ReplaceAll(written, "\n", "\r\n")),
		"new fields": strings.ReplaceAll(written, `"kind":`, `"future":[1],"kind":`),
	} {
		t.Run(name, func(t *testing.T) { sameInventory(t, inv, mustRead(t, saved)) })
	}
}

func TestVersion1SnapshotStillOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/snapshot-v1.json")
	must(t, err)
	want := everything(t)
	secret := want.Objects()[0]
	recorded := secret.Annotations.Map()
	delete(recorded, inventory.LastApplied) // the first snapshots do not say whether it is there
	secret.Annotations = inventory.PairsOf(recorded)
	sameInventory(t, want, mustRead(t, string(stored)))
}

func TestCutSnapshotIsAnError(t *testing.T) {
	whole := strings.TrimSpace(snapshotOf(t, everything(t)))
	for length := range len(whole) {
		if _, err := readInput(whole[:length]); err == nil {
			t.Fatalf("accepted:\n%s", whole[:length])
		}
	}
}

func TestSnapshotsThatAreRefused(t *testing.T) {
	whole := snapshotOf(t, everything(t))
	for want, input := range map[string]string{
		"format version 2, and this program reads up to 1": strings.Replace(whole, `"formatVersion":1`, `"formatVersion":2`, 1),
		"no formatVersion":         strings.Replace(whole, `"formatVersion":1,`, "", 1),
		"holds 2 of its 3 objects": strings.Replace(whole, `"count":2`, `"count":3`, 1),
		"a second snapshot":        whole + whole,
	} {
		_, err := readInput(input)
		failsWith(t, err, want)
	}
	if _, _, err := walked(whole); !errors.Is(err, ErrSnapshot) {
		t.Errorf("Walk gave %v", err)
	}
}

func TestCompleteDoesNotCloseASnapshotsGaps(t *testing.T) {
	inv := everything(t)
	got, _, err := Read([]string{"-"}, Options{Stdin: strings.NewReader(snapshotOf(t, inv)), Complete: true})
	must(t, err)
	same(t, inv.Covered(), got.Covered())
}

func TestSnapshotReportsAFailedWrite(t *testing.T) {
	readOnly, err := os.Open("testdata/snapshot-v1.json")
	must(t, err)
	defer readOnly.Close()
	failsWith(t, WriteSnapshot(readOnly, everything(t)), "writing the snapshot")
}
