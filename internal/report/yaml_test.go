package report

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var awkwardText = []string{
	"a", "yes", "n", "null", "~", "010", "1e3", "1:30", "2026-01-02", "<<", "=", "---", "...", "- ", ": ", " #", "?", "|", "'", `"`, `\`,
	" ", "\t", "\n", "\n\n", "\r", "\x1b", "\u0085", "\u00a0", "\u2028", "\u202e", "\ufeff", "é", "😀", strings.Repeat("long ", 30),
}

func randomText(random *rand.Rand) (text string) {
	for range random.IntN(4) {
		text += awkwardText[random.IntN(len(awkwardText))]
	}
	return text
}

func randomValue(random *rand.Rand, depth int) any {
	switch choice := random.IntN(5); {
	case depth > 0 && choice < 2:
		fields := map[string]any{}
		for range random.IntN(4) {
			fields[randomText(random)] = randomValue(random, depth-1)
		}
		return fields
	case depth > 0 && choice < 4:
		items := make([]any, random.IntN(4))
		for i := range items {
			items[i] = randomValue(random, depth-1)
		}
		return items
	case random.IntN(4) == 0:
		return []any{nil, true, 7.0, -0.5}[random.IntN(4)]
	default:
		return randomText(random)
	}
}

// The reader is kubectl's, since fix -f prints manifests for it.
func TestYAMLReadsBackTheSameHoweverItIsSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var want any = map[string]any{"value": randomValue(random, 4)}
		for _, pieceSize := range []int{len("[]"), 60, math.MaxInt} {
			var out strings.Builder
			if err := yamlInPieces(&out, want, pieceSize); err != nil {
				t.Fatal(err)
			}
			var got any
			converted, err := yaml.YAMLToJSON([]byte(out.String()))
			if err == nil {
				err = json.Unmarshal(converted, &got)
			}
			if err != nil || !cmp.Equal(want, got) || strings.ContainsFunc(out.String(), hidden) {
				t.Fatalf("in pieces of %d: %v\n%+q\n%s", pieceSize, err, &out, cmp.Diff(want, got))
			}
		}
	}
}

func largeReport(findings int) *Report {
	r := &Report{APIVersion: APIVersion, Kind: "Report"}
	for i := range findings {
		ref := inventory.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: fmt.Sprint("login-", i), UID: types.UID(fmt.Sprintf("%036d", i))}
		r.Findings = append(r.Findings, finding.Finding{
			Check: "owner-recreated", Severity: finding.Error, Object: ref, Owner: &ref, Affects: []finding.Affected{{Object: ref}},
			Message: ref.String() + " will be deleted: its owner, StatefulSet db, was recreated with a new UID.",
		})
	}
	return r
}

func TestSplittingDoesNotShowInTheYAML(t *testing.T) {
	var whole, split strings.Builder
	list := map[string]any{"items": []*Report{largeReport(3), largeReport(0)}}
	if err := yamlInPieces(&whole, list, math.MaxInt); err != nil {
		t.Fatal(err)
	}
	if err := yamlInPieces(&split, list, 20); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(whole.String(), split.String()); diff != "" {
		t.Error(diff)
	}
}

// heapAtFirstWrite is what a format holds when its output starts.
type heapAtFirstWrite struct{ bytes uint64 }

func (h *heapAtFirstWrite) Write(p []byte) (int, error) {
	if h.bytes == 0 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		h.bytes = stats.HeapAlloc
	}
	return len(p), nil
}

func BenchmarkDocument(b *testing.B) {
	document := largeReport(20_000)
	for name, write := range map[string]func(io.Writer, any) error{
		"json": JSON, "yaml": YAML,
		"yaml in one call": func(w io.Writer, document any) error { return yamlInPieces(w, document, math.MaxInt) },
	} {
		b.Run(name, func(b *testing.B) {
			var heap heapAtFirstWrite
			for b.Loop() {
				heap.bytes = 0
				runtime.GC()
				if err := write(&heap, document); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(heap.bytes)/1e6, "heap-MB")
		})
	}
}
