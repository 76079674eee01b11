package baseline

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/fuzzing"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var lastDay = time.Date(2027, 1, 31, 23, 59, 59, 0, time.UTC)

func storedSource(t testing.TB) string {
	source, err := os.ReadFile("testdata/baseline-v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

func parsed(t *testing.T, source string) *Baseline {
	t.Helper()
	b, err := Parse([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// found reads "check severity apiVersion Kind namespace/name".
func found(brief string) finding.Finding {
	words := strings.Fields(brief)
	namespace, name, _ := strings.Cut(words[4], "/")
	return finding.Finding{
		Check: words[0], Severity: finding.Severity(words[1]),
		Object: inventory.Ref{APIVersion: words[2], Kind: words[3], Namespace: namespace, Name: name},
	}
}

func TestWhichFindingsAreAccepted(t *testing.T) {
	const vendor, migration, prod = "The vendor's operator leaves these.", "Goes with the migration.", "arn:cluster/prod-1"
	for _, c := range []struct {
		context, finding string
		now              time.Time
		want             string
	}{
		{"", "owner-missing error v1 Secret vendor-a/web-tls", lastDay, vendor},
		{"", "owner-recreated error v1 Secret vendor-a/web-tls", lastDay, ""},
		{"", "owner-missing error v1 ConfigMap vendor-a/web-tls", lastDay, ""},
		{"", "owner-missing error v1 Secret shop/web-tls", lastDay, ""},
		{"", "owner-missing error v1 Secret vendor-a/web-tls-2", lastDay, ""},
		{prod, "owner-kind-unknown warning apps/v1 Deployment shop/2024", lastDay, migration},
		{prod, "owner-kind-unknown info apps/v2 Deployment other/2024", lastDay, migration},
		{prod, "owner-kind-unknown warning apps/v1 Deployment shop/2024", lastDay.Add(time.Second), ""},
		{prod, "owner-kind-unknown error apps/v1 Deployment shop/2024", lastDay, ""},
		{prod, "owner-kind-unknown warning example.com/v1 Deployment shop/2024", lastDay, ""},
		{"staging", "owner-kind-unknown warning apps/v1 Deployment shop/2024", lastDay, ""},
	} {
		for _, source := range []string{storedSource(t), "---\n" + strings.ReplaceAll(storedSource(t), "\n", " \r\n") + "---\n"} {
			findings := []finding.Finding{found(c.finding)}
			parsed(t, source).Apply([]Audit{{Context: c.context, Findings: findings}}, c.now)
			if findings[0].Accepted != c.want {
				t.Errorf("%s on %q at %s: accepted for %q, want %q", c.finding, c.context, c.now, findings[0].Accepted, c.want)
			}
		}
	}
}

func TestWhichGapsAreAccepted(t *testing.T) {
	b := parsed(t, storedSource(t)+"  - {resource: '*', cause: unavailable, reason: Anything.}\n")
	for gap, want := range map[inventory.Gap]string{
		{Resource: "widgets.example.com", Namespace: "shop", Reason: inventory.Forbidden}: "Not ours to read.",
		{Resource: "widgets.example.com", Reason: inventory.Timeout}:                      "",
		{Resource: "secrets", Reason: inventory.Forbidden}:                                "",
		{Resource: "secrets", Reason: inventory.Unavailable}:                              "Anything.",
		{Resource: "*", Reason: inventory.Unavailable}:                                    "",
	} {
		gaps := []inventory.Gap{gap}
		if b.Apply([]Audit{{Gaps: gaps}}, lastDay); gaps[0].Accepted != want {
			t.Errorf("%v: accepted for %q, want %q", gap, gaps[0].Accepted, want)
		}
	}
}

func TestAnEntryIsUnusedOnlyIfTheRunLookedForIt(t *testing.T) {
	down := Audit{Context: "x/prod-2", Gaps: []inventory.Gap{{Resource: "*", Reason: inventory.Forbidden}}}
	vendors := Audit{Findings: []finding.Finding{found("owner-missing error v1 Secret vendor-a/web-tls")}}
	for name, c := range map[string]struct {
		audits []Audit
		lines  []int
	}{
		"all":                 {[]Audit{{Context: "x/prod-1"}}, []int{4, 9, 19}},
		"another context":     {[]Audit{{Context: "staging"}}, []int{4, 19}},
		"used in one cluster": {[]Audit{{Context: "staging"}, vendors}, []int{19}},
		"a check skipped":     {[]Audit{{Skipped: []string{"owner-missing"}}}, []int{19}},
		"one namespace":       {[]Audit{{Namespace: "vendor-a"}}, nil},
		"some objects":        {[]Audit{{Narrowed: true}}, nil},
		"a cluster down":      {[]Audit{{Context: "x/prod-1"}, down}, nil},
	} {
		var lines []int
		for _, entry := range parsed(t, storedSource(t)).Apply(c.audits, lastDay).Unused {
			lines = append(lines, entry.Line)
		}
		if !slices.Equal(lines, c.lines) {
			t.Errorf("%s: unused lines %v, want %v", name, lines, c.lines)
		}
	}
}

func TestExpiredEntriesAreReported(t *testing.T) {
	want := []finding.BaselineEntry{{
		Line: 9, Matches: "owner-kind-unknown Deployment.apps/2024 on */prod-?", Reason: "Goes with the migration.", Expires: "2027-01-31",
	}}
	if diff := cmp.Diff(want, parsed(t, storedSource(t)).Apply(nil, lastDay.Add(time.Second)).Expired); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for _, c := range []struct{ old, typed, want string }{
		{"namespace:", "namespce:", `line 6: unknown field "namespce"`},
		{"namespace: vendor-*", "namespace:", "line 6: namespace has no value"},
		{"namespace: vendor-*", "namespace: [a, b]", "line 6: namespace must be one value"},
		{"namespace: vendor-*", "namespace: a[", "not a valid glob"},
		{`"*-tls"`, "*-tls", "in quotes"},
		{`"*-tls"`, "*", "in quotes"},
		{"    reason: Not ours to read.\n", "", "line 19: the entry has no reason"},
		{"  - check: owner-kind", "    check: owner-kind", "line 9: check appears twice"},
		{"2027-01-31", "01/02/2027", `line 17: expires "01/02/2027" must be a date`},
		{"2027-01-31", "2027-02-30", "must be a date"},
		{"warning", "warn", "severity \"warn\" must be one of"},
		{"forbidden", "denied", "cause \"denied\" must be one of"},
		{"formatVersion: 1", "formatVersion: 2\nnews: 1", "format version 2"},
		{"formatVersion: 1", "", "not a baseline"},
		{"gaps:\n  -", "gaps:\n   ", "gaps must be a list"},
		{"gaps:", "---\ngaps:", "a second document"},
		{"gaps:", strings.Repeat("#", maxSize), "limit of 4.0 MiB"},
	} {
		_, err := Parse([]byte(strings.Replace(storedSource(t), c.old, c.typed, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30q: got %v, want %q", c.typed, err, c.want)
		}
	}
}

func TestExtendAddsOnlyWhatIsNew(t *testing.T) {
	audits := []Audit{{
		Context: "x/prod-1",
		Findings: []finding.Finding{
			found("owner-missing error v1 Secret vendor-a/web-tls"),
			found("owner-kind-unknown warning apps/v1 Deployment shop/2024"),
			found("owner-cycle warning example.com/v1 Role /odd*name"),
			found("owner-cycle warning example.com/v1 Role /odd*name"),
			found("owner-cycle warning v1 Secret null/null"),
		},
		Gaps: []inventory.Gap{
			{Resource: "*.metrics.k8s.io", Reason: inventory.Unavailable},
			{Resource: "pods", Reason: inventory.Timeout},
			{Resource: "*", Reason: inventory.Unavailable},
		},
	}}
	now := lastDay.Add(time.Hour)
	extended, added, err := parsed(t, storedSource(t)).Extend(audits, true, now)
	if err != nil || added != 3 {
		t.Fatalf("added %d: %v", added, err)
	}
	for _, kept := range []string{"# Reviewed each quarter.", "# ticket 12", "name: 2024\n", "expires: 2027-01-31\n", "context: x/prod-1\n"} {
		if !strings.Contains(string(extended.Source()), kept) {
			t.Errorf("%q is not in:\n%s", kept, extended.Source())
		}
	}
	if again, added, _ := extended.Extend(audits, true, now); again != extended || added != 0 {
		t.Errorf("a second run added %d", added)
	}

	audits[0].Findings = append(audits[0].Findings, found("owner-cycle warning example.com/v1 Role /odd-other-name"))
	extended.Apply(audits, now)
	var accepted []bool
	for _, f := range audits[0].Findings {
		accepted = append(accepted, f.Accepted != "")
	}
	for _, gap := range audits[0].Gaps {
		accepted = append(accepted, gap.Accepted != "")
	}
	if diff := cmp.Diff([]bool{true, false, true, true, true, false, true, false, false}, accepted); diff != "" {
		t.Error(diff)
	}
}

// FuzzExtend holds that adding to any valid file keeps its entries, and accepts the new finding.
func FuzzExtend(f *testing.F) {
	corpus := []string{storedSource(f), blank, blank + "findings:\ngaps: []\n", `{"formatVersion": 1, "findings": []}`}
	fuzzing.Run(f, corpus, func(t *testing.T, source string) {
		b, err := Parse([]byte(source))
		if err != nil {
			return
		}
		audits := []Audit{{Findings: []finding.Finding{found("new error v1 Secret a/b")}}}
		extended, added, err := b.Extend(audits, false, lastDay)
		if err != nil {
			t.Fatal(err)
		}
		if len(extended.entries) != len(b.entries)+added || len(extended.forFinding("", audits[0].Findings[0])) == 0 {
			t.Fatalf("got:\n%s", extended.Source())
		}
	})
}
