package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func (s site) deletes(d document, want ...string) {
	s.Helper()
	var got []string
	for _, deletion := range d.Deletions {
		got = append(got, deletion.Object.Name)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		s.Fatalf("deletions (-want +got):\n%s", diff)
	}
}

func TestGateListsWhatHelmDeletes(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.deploy("a", "stays", "dropped", "becomes-hook", "bare", object("ConfigMap", "kept", "helm.sh/resource-policy: keep"))
		s.patch("ConfigMap", "bare", `{"metadata":{"annotations":null,"labels":null}}`)
		next := []string{"stays", "new", object("ConfigMap", "becomes-hook", "helm.sh/hook: test")}
		rendered := s.template("a", next...)

		s.deletes(s.parse(s.pipe(rendered, 0, "helm-check", "a", "-f", "-", "-o", "json", "--protect", "pvc")), "dropped", "becomes-hook", "bare")
		s.found(s.parse(s.pipe(rendered, 1, "helm-check", "a", "-f", "-", "-o", "json", "--protect", "pvc,cm")),
			"helm-deletes-protected dropped a", "helm-deletes-protected becomes-hook a", "helm-deletes-protected bare a")
		s.says(s.pipe(rendered, 0, "helm-check", "a", "-f", "-").Stdout, "the next manifest lacks it", "Nothing that goes is someone else's")
		s.says(s.pipe(rendered, 1, "helm-check", "a", "-f", "-", "--max-deletions", "2", "-o", "markdown").Stdout, "### Do not run it", "| **Too many deletions** |")
		s.deploy("a", next...)
		for name, want := range map[string]string{"stays": "a", "kept": "a", "dropped": "gone", "becomes-hook": "gone", "bare": "gone"} {
			s.expect(name, want)
		}
		s.deletes(s.parse(s.owner(0, "helm-check", "a", "--rollback", "0", "-o", "json")), "new")

		// The object is a's own, but b lists it too.
		s.deploy("b", "stays", "--take-ownership")
		s.deploy("a", "stays")
		d := s.check(1, "a", "--uninstall")
		s.found(d, "helm-deletes-foreign stays b")
		s.paste(0, d.Findings[0].Remedy, "--yes")
		s.deletes(s.check(0, "a", "--uninstall"))
		s.helm(0, "uninstall", "a")
		s.expect("stays", "b")
	})
}

// The flags are those that docs/helm.md gives helm template.
func TestGateSeesWhatOnlyAnInstallRenders(t *testing.T) {
	withEachHelm(t, func(s site) {
		once := []string{"mine", "--set=once=true"}
		s.deploy("a", once...)
		s.deploy("b", "on-install", "if-absent", "--take-ownership")
		rendered := s.template("a", append(once, "--is-upgrade", "--dry-run=server")...)
		s.found(s.parse(s.pipe(rendered, 1, "helm-check", "a", "-f", "-", "-o", "json")),
			"helm-deletes-foreign on-install b", "helm-deletes-foreign if-absent b")
		s.found(s.checkChart(1, "a", once...), "helm-deletes-foreign on-install b", "helm-deletes-foreign if-absent b")
		// Plain helm template renders both, and must not pass.
		s.says(s.pipe(s.template("a", once...), 3, "helm-check", "a", "-f", "-").Stdout, "on-install is in the input", "if-absent is in the input")
		s.deploy("a", once...)
		s.expect("on-install", "gone")
		s.expect("if-absent", "gone")
	})
}

func TestGateWarnsThatAFailedAdoptionDeletes(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.deploy("a", "x")
		s.deploy("b", "theirs")
		if quiet := s.pipe(s.template("b", "theirs", "new"), 0, "helm-check", "b", "-f", "-"); quiet.Stderr != "" {
			s.Errorf("nothing is adopted, but: %s", quiet.Stderr)
		}
		warns := func() {
			s.says(s.pipe(s.template("b", "theirs", "x"), 0, "helm-check", "b", "-f", "-").Stderr, "already: ConfigMap "+s.id("x"), "--atomic")
		}
		warns()
		s.found(s.checkChart(1, "b", "theirs", "x", "--take-ownership", "--atomic"), "helm-failure-deletes x b")
		s.found(s.checkChart(0, "b", "theirs", "x", "--take-ownership"))
		s.failToDeploy("b", "theirs", "x", "--take-ownership")
		warns()
		s.failToDeploy("b", "theirs", "x", "--take-ownership", "--atomic")
		s.expect("x", "gone")
	})
}

func TestGateRefusesWhatItCannotJudge(t *testing.T) {
	t.Parallel()
	s := newSite(t, "helm4")
	s.deploy("a", "x")
	rendered := s.template("a", "x")
	for _, test := range []struct{ stdin, args, want string }{
		{"", "a -f -", "holds no objects"},
		{s.template("a"), "a -f -", "holds no objects"},
		{"a: b: c", "a -f -", "standard input, document 1"},
		{"password: *" + password, "a -f -", "in quotes"},
		{rendered, "typo -f -", "--install"},
		{rendered, "a -f - --protect nonsense", `"nonsense"`},
		{"", "a", "--uninstall"},
		{"", "a --uninstall --rollback 1", "--uninstall"},
		{"", "a --rollback 7", "no revision 7"},
		{"", "a --rollback -1", "--rollback"},
		{"", "a --uninstall --allow pvc", "TYPE/NAME"},
		{"", "a --uninstall --helm-version new", "not a version"},
		{"", "a ./chart -- --dry-run=none", "leave --dry-run out"},
		{"", "a ./chart --helm ./absent", "cannot run helm"},
		{"", "a ./absent --helm " + testcluster.Tool(t, "helm4"), "dry run failed"},
	} {
		s.says(s.pipe(test.stdin, 2, append([]string{"helm-check"}, strings.Fields(test.args)...)...).Stderr, test.want)
	}
	s.pipe(rendered, 0, "helm-check", "first", "-f", "-", "--install")
}

func testCascade(s site) {
	inner := s.namespace + "-inner"
	s.deploy("a", "parent", object("Namespace", inner))
	parent := s.cluster.Get(s, "v1", "ConfigMap", s.namespace, "parent")
	s.deploy("b",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: inside, namespace: "+inner+"}}",
		fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: child, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: parent, uid: %s}]}}",
			parent.GetUID()))
	inside, child := s.cluster.Get(s, "v1", "ConfigMap", inner, "inside"), s.cluster.Get(s, "v1", "ConfigMap", s.namespace, "child")

	d := s.parse(s.pipe(s.template("a", "other"), 1, "helm-check", "a", "-f", "-", "-o", "json"))
	s.found(d, "helm-deletes-foreign inside b", "helm-deletes-foreign child b")
	s.deletes(d, "parent", "child", inner, "inside")
	s.deploy("a", "other")
	s.cluster.AwaitGone(s, inside, child)
}

func testDefinition(s site) {
	crd, err := os.ReadFile("testdata/widgets.yaml")
	s.must(err)
	s.owner(0, "transfer", "crd/widgets.example.com", "--to-release", s.id("operator"), "--yes")
	s.deploy("operator", string(crd))
	tenant := siteOn(s.T, s.cluster, s.program)
	tenant.deploy("app", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}")
	s.found(s.parse(s.owner(1, "helm-check", "operator", "--uninstall", "-o", "json")), "helm-deletes-foreign w app")
	s.helm(0, "uninstall", "operator", "--wait")
	tenant.found(tenant.audit(1), "helm-kind-unserved sh.helm.release.v1.app.v1 app")
}
