package dump

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var secretA = inventory.Key{GroupKind: schema.GroupKind{Kind: "Secret"}, Namespace: "shop", Name: "a"}

// copyOf is Secret a, created on that day of January or, for 0, at no stated time.
func copyOf(uid, version string, day int) string {
	document := secretYAML("a") + fmt.Sprintf("  uid: %q\n  resourceVersion: %q\n", uid, version)
	if day > 0 {
		document += fmt.Sprintf("  creationTimestamp: 2026-01-%02dT00:00:00Z\n", day)
	}
	return document
}

// inEveryOrder reads each rotation of the documents, forwards and backwards, which for up to three is all.
func inEveryOrder(t *testing.T, documents []string, check func(*inventory.Inventory)) {
	t.Helper()
	for i := range documents {
		order := slices.Concat(documents[i:], documents[:i])
		for range 2 {
			inv, _, err := Read([]string{"-"}, Options{Stdin: strings.NewReader(strings.Join(order, "\n---\n")), Complete: true})
			must(t, err)
			check(inv)
			slices.Reverse(order)
		}
	}
}

func TestTheNewerCopyWins(t *testing.T) {
	snapshot := func(document string) string { return snapshotOf(t, mustRead(t, document)) }
	for name, documents := range map[string][]string{
		"one UID":            {copyOf("new", "7", 2), copyOf("new", "10", 2)},
		"recreated":          {copyOf("old", "7", 1), copyOf("new", "10", 2)},
		"in the same second": {copyOf("old", "7", 2), copyOf("new", "10", 2)},
		"with no times":      {copyOf("old", "7", 0), copyOf("new", "10", 0)},
		"one with no time":   {copyOf("old", "7", 1), copyOf("new", "10", 0)},
		"a rebuilt cluster":  {copyOf("old", "900", 1), copyOf("new", "10", 2)},
		"three copies":       {copyOf("new", "8", 2), copyOf("old", "7", 1), copyOf("new", "10", 2)},
		"an old snapshot":    {snapshot(copyOf("old", "7", 1)), copyOf("new", "10", 2)},
		"a new snapshot":     {snapshot(copyOf("new", "10", 2)), copyOf("new", "8", 2), copyOf("old", "7", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			inEveryOrder(t, documents, func(inv *inventory.Inventory) {
				same(t, nil, inv.Gaps())
				same(t, []*inventory.Object{inv.Get(secretA)}, inv.Objects())
				same(t, "10", inv.Get(secretA).ResourceVersion)
				same(t, true, inv.ByUID("new") == inv.Get(secretA) && inv.ByUID("old") == nil)
			})
		})
	}
}

func TestCopiesOfUnknownAgeAreAGap(t *testing.T) {
	inEveryOrder(t, []string{copyOf("one", "", 1), copyOf("other", "", 0)}, func(inv *inventory.Inventory) {
		same(t, nil, inv.Objects())
		same(t, false, inv.ProvesAbsent(secretA))
		same(t, 1, len(inv.Gaps()))
		same(t, true, strings.HasPrefix(inv.Gaps()[0].Message, "Secret shop/a is left out"))
	})
}

func TestAManifestNeverHidesTheStoredObject(t *testing.T) {
	inEveryOrder(t, []string{secretYAML("a"), copyOf("old", "7", 1), copyOf("new", "10", 2)}, func(inv *inventory.Inventory) {
		same(t, types.UID("new"), inv.Get(secretA).UID)
		same(t, 2, len(inv.Objects()))
	})
}

func TestManifestsThatDifferAreNotMerged(t *testing.T) {
	same(t, 2, len(mustRead(t, secretYAML("a")+"---\n"+secretYAML("a")+"  finalizers: [orphan]\n").Objects()))
}
