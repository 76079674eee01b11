package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

var findingHeaders = []string{"SEVERITY", "NAMESPACE", "OBJECT", "CHECK", "FATE"}

func findingCells(i int) []string {
	return []string{"warning", "monitoring", fmt.Sprintf("Secret/prometheus-kube-prometheus-stack-prometheus-tls-assets-%05d", i), "owner-recreated", "deleted"}
}

func TestATableIsFittedByCuttingItsWidestColumn(t *testing.T) {
	var out strings.Builder
	page := Page{Out: &out, Width: 80}
	page.Table(findingHeaders, []Row{{Cells: Cells(findingCells(1)...)}, {Cells: Cells("error", "", "Role/日本語", "owner-cycle", "kept")}})
	const want = `SEVERITY  NAMESPACE   OBJECT                            CHECK            FATE
warning   monitoring  Secret/prometheus-kube-promethe…  owner-recreated  deleted
error     -           Role/日本語                       owner-cycle      kept
`
	if out.String() != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}

// BenchmarkTable fits findings to 80 columns, as Table does and with each of tablewriter's own limits.
// It logs a row, and counts the cells that are cut with an ellipsis: only the object's name has to be.
func BenchmarkTable(b *testing.B) {
	const findings, width = 2000, 80
	for name, write := range map[string]func(*strings.Builder) error{
		"Table": func(out *strings.Builder) error {
			rows := make([]Row, findings)
			for i := range rows {
				rows[i].Cells = Cells(findingCells(i)...)
			}
			page := Page{Out: out, Width: width}
			page.Table(findingHeaders, rows)
			return page.Err()
		},
		"WithMaxWidth": func(out *strings.Builder) error {
			return fittedByLibrary(out, findings, tablewriter.WithMaxWidth(width))
		},
		"WithColumnMax": func(out *strings.Builder) error {
			return fittedByLibrary(out, findings, tablewriter.WithColumnMax(width))
		},
	} {
		b.Run(name, func(b *testing.B) {
			var out strings.Builder
			for b.Loop() {
				out.Reset()
				if err := write(&out); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(strings.Count(out.String(), "…"))/findings, "cuts/row")
			b.Log("\n" + strings.Join(strings.SplitN(out.String(), "\n", 3)[:2], "\n"))
		})
	}
}

func fittedByLibrary(out *strings.Builder, findings int, limit tablewriter.Option) error {
	table := tablewriter.NewTable(out,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders: tw.BorderNone, Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: gutter, Overwrite: true}),
		tablewriter.WithRowAutoWrap(tw.WrapTruncate),
		limit,
	)
	table.Header(findingHeaders)
	for i := range findings {
		if err := table.Append(findingCells(i)); err != nil {
			return err
		}
	}
	return table.Render()
}
