package owner_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

func auditReport(t *testing.T, sh *testcluster.Shell, code int, args ...string) report.Report {
	t.Helper()
	var r report.Report
	out := sh.Exits(t, code, "kubectl-owner", append([]string{"audit", "-o", "json"}, args...)...).Stdout
	if err := json.Unmarshal([]byte(out), &r); err != nil {
		t.Fatalf("%v in:\n%s", err, out)
	}
	return r
}

func briefFindings(r report.Report, namespacePrefix string) []string {
	var lines []string
	for _, f := range r.Findings {
		if strings.HasPrefix(f.Object.Namespace+f.Object.Name, namespacePrefix) {
			lines = append(lines, fmt.Sprintf("%s/%s %s %s %s %s", f.Object.Kind, f.Object.Name, f.Check, f.Severity, f.Fate, f.Eventually))
		}
	}
	slices.Sort(lines)
	return lines
}

// commentsIn returns the submatches of a pattern in a folder's YAML files.
func commentsIn(t *testing.T, dir, pattern string) (matches [][]string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "*.yaml"))
	for _, path := range paths {
		body, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		matches = append(matches, regexp.MustCompile(pattern).FindAllStringSubmatch(string(body), -1)...)
	}
	if len(matches) == 0 {
		t.Fatalf("nothing in %s matches %s", dir, pattern)
	}
	return matches
}

// reportedFates is what a report says of each object that it names.
func reportedFates(r report.Report) func(types.UID) finding.Fate {
	fates := map[types.UID]finding.Fate{}
	for _, f := range r.Findings {
		fates[f.Object.UID] = f.Fate
		for _, affected := range f.Affects {
			fates[affected.Object.UID] = affected.Fate
		}
	}
	return func(uid types.UID) finding.Fate {
		if fate, named := fates[uid]; named {
			return fate
		}
		return finding.Kept
	}
}

func TestCollectorBearsTheAuditOut(t *testing.T) {
	const cases = "testdata/fates"
	c := testcluster.New(t)
	sh := c.Shell(t)
	own := c.LoadFiles(t, cases)
	all := own
	samples := testcluster.UpstreamSamples("owner")
	if samples != "" {
		all = slices.Concat(own, c.LoadFiles(t, samples))
	}

	r := auditReport(t, sh, 1, "-A", "--stuck-after=0", "--settle=0")
	var expected []string
	for _, match := range commentsIn(t, cases, `# expect: (.*)`) {
		expected = append(expected, match[1])
	}
	slices.Sort(expected)
	if diff := cmp.Diff(expected, briefFindings(r, "fates-")); diff != "" {
		t.Errorf("findings (-expected +got):\n%s", diff)
	}
	if len(r.Gaps) > 0 {
		t.Errorf("gaps: %v", r.Gaps)
	}
	if samples != "" {
		checkSamples(t, samples, all[len(own):], r)
	}
	t.Run("a snapshot gives the same findings", func(t *testing.T) { checkSnapshot(t, sh, r) })
	t.Run("one namespace gives its share of them", func(t *testing.T) { checkNamespaces(t, sh, r) })

	c.StartCollector(t)
	c.Settle(t)
	predicted := reportedFates(r)
	for _, object := range all {
		happened := finding.Kept
		if now := c.Current(t, object); now == nil {
			happened = finding.Deleted
		} else if now.GetDeletionTimestamp() != nil {
			happened = finding.Stuck
		}
		if said := predicted(object.GetUID()); said != happened {
			t.Errorf("%s %s/%s: predicted %s, and it was %s", object.GetKind(), object.GetNamespace(), object.GetName(), said, happened)
		}
	}
	for _, match := range commentsIn(t, cases, `# owners: (\S+) (\d+)`) {
		if left := c.Current(t, own.Get(t, match[1])).GetOwnerReferences(); strconv.Itoa(len(left)) != match[2] {
			t.Errorf("%s is left with %v, not %s references", match[1], left, match[2])
		}
	}
}

// checkSamples holds the report to lines such as "#   kept  Secret a, ConfigMap ns/b   owner-missing; …".
func checkSamples(t *testing.T, dir string, objects testcluster.Objects, r report.Report) {
	t.Helper()
	predicted := reportedFates(r)
	expected := map[types.UID][]string{}
	for _, match := range commentsIn(t, dir, `(?m)^#   (kept|deleted|stuck) +(\w+ [\w/-]+(?:, \w+ [\w/-]+)*)(.*)`) {
		for name := range strings.SplitSeq(match[2], ", ") {
			uid := objects.Get(t, strings.Replace(name, " ", "/", 1)).GetUID()
			if fate := predicted(uid); string(fate) != match[1] {
				t.Errorf("%s: predicted %s, and the sample says %s", name, fate, match[1])
			}
			expected[uid] = slices.DeleteFunc(audit.CheckNames(), func(check string) bool { return !strings.Contains(match[3], check) })
		}
	}
	for _, f := range r.Findings {
		checks, named := expected[f.Object.UID]
		expected[f.Object.UID] = slices.DeleteFunc(checks, func(check string) bool { return check == f.Check })
		if !named && slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetUID() == f.Object.UID }) {
			t.Errorf("false alarm: %s", f.Message)
		}
	}
	for uid, checks := range expected {
		if len(checks) > 0 {
			t.Errorf("%s lacks the findings %v", uid, checks)
		}
	}
}

func checkSnapshot(t *testing.T, sh *testcluster.Shell, liveReport report.Report) {
	path := filepath.Join(t.TempDir(), "snapshot.json")
	if err := os.WriteFile(path, []byte(sh.Exits(t, 0, "kubectl-owner", "snapshot", "-A", "--settle=0").Stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	offline := auditReport(t, testcluster.NewShell(t), 1, "-f", path, "--stuck-after=0")
	age := regexp.MustCompile(`terminating for \w+`)
	ageless := cmp.Transformer("ageless", func(s string) []byte { return age.ReplaceAll([]byte(s), nil) })
	if diff := cmp.Diff(liveReport.Findings, offline.Findings, ageless); diff != "" {
		t.Errorf("(-live +snapshot):\n%s", diff)
	}
}

func checkNamespaces(t *testing.T, sh *testcluster.Shell, whole report.Report) {
	// In the first the owner is elsewhere; the second has the owner of a cluster-scoped object.
	for _, namespace := range []string{"fates-elsewhere", "fates-unresolvable"} {
		share := whole
		share.Findings = slices.DeleteFunc(slices.Clone(whole.Findings), func(f finding.Finding) bool {
			return f.Object.Namespace != namespace && (f.Object.Namespace != "" || f.Owner.Namespace != namespace)
		})
		narrowed := auditReport(t, sh, 1, "-n", namespace, "--stuck-after=0", "--settle=0")
		if diff := cmp.Diff(briefFindings(share, ""), briefFindings(narrowed, "")); diff != "" || len(narrowed.Gaps) > 0 {
			t.Errorf("-n %s has the gaps %v, and (-whole +narrowed):\n%s", namespace, narrowed.Gaps, diff)
		}
	}
}
