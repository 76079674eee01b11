package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func floodAndThreeOthers() []finding.Finding {
	var findings []finding.Finding
	add := func(check string, severity finding.Severity, kind, name string) {
		findings = append(findings, finding.Finding{
			Check: check, Severity: severity, Object: inventory.Ref{Kind: kind, Namespace: "shop", Name: name},
			Message: strings.Repeat("A long sentence. ", 10),
		})
	}
	for i := range 5000 {
		add("owner-missing", finding.Error, "Pod", fmt.Sprint("flood-", i))
	}
	add("owner-missing", finding.Error, "Secret", "first-"+strings.Repeat("x", 200))
	add("owner-recreated", finding.Error, "Pod", "second")
	add("owner-cycle", finding.Warning, "Pod", "third")
	return finding.Sort(findings)
}

func written(page Page, findings []finding.Finding) string {
	var out strings.Builder
	page.Out = &out
	page.Findings(findings)
	return out.String()
}

func TestAlikeFindingsDoNotBuryTheRest(t *testing.T) {
	for _, colour := range []bool{false, true} {
		out := written(Page{Width: 80, Colour: colour}, floodAndThreeOthers())
		for _, want := range []string{"Secret/first-", "Pod/second", "Pod/third", "4,998 more alike in shop"} {
			if !strings.Contains(out, want) {
				t.Errorf("no %q in:\n%s", want, out)
			}
		}
		if strings.Count(out, "\n") > 30 || strings.Contains(out, "\x1b") != colour {
			t.Errorf("with colour %v:\n%s", colour, out)
		}
		for line := range strings.Lines(out) {
			if twwidth.Width(strings.TrimSuffix(line, "\n")) > 80 {
				t.Errorf("wider than the terminal: %q", line)
			}
		}
	}
}

func TestWideAndHeaderlessListEveryFindingUncut(t *testing.T) {
	for _, page := range []Page{{Width: 80, Wide: true}, {Width: 80, NoHeaders: true}} {
		out := written(page, floodAndThreeOthers())
		if rows := strings.Count(out, " shop "); rows != 5003 || strings.Contains(out, "…") {
			t.Errorf("%+v: %d rows, or one was cut", page, rows)
		}
	}
}

func TestTableLeadsWithTheWorseFate(t *testing.T) {
	outcome := finding.Outcome{Fate: finding.Kept, Eventually: finding.Deleted}
	if out := written(Page{}, []finding.Finding{{Outcome: outcome}}); !strings.Contains(out, " deleted  ") || !strings.Contains(out, "It stays for now. Once") {
		t.Errorf("got:\n%s", out)
	}
}
