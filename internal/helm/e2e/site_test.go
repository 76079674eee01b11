// Package e2e judges the Helm commands by real Helm 3 and Helm 4, on a real API server.
package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/shlex"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// password is in the chart's values, and so in every record.
const password = "hunter2"

// site is one namespace, and a user of one version of Helm in it.
type site struct {
	*testing.T
	cluster   *testcluster.Cluster
	namespace string
	shell     *testcluster.Shell
	program   string
}

func newSite(t *testing.T, program string) site {
	return siteOn(t, testcluster.Shared(t), program)
}

func siteOn(t *testing.T, cluster *testcluster.Cluster, program string) site {
	namespace := cluster.Namespace(t)
	return site{t, cluster, namespace, cluster.In(t, namespace).Shell(t), program}
}

func withEachHelm(t *testing.T, test func(s site)) {
	t.Parallel()
	for _, program := range []string{"helm3", "helm4"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, program))
		})
	}
}

// as is the same namespace for another user, or through a proxy.
func (s site) as(access testcluster.Access) site {
	s.shell = access.Shell(s)
	return s
}

func (s site) id(release string) string { return s.namespace + "/" + release }

var versions sync.Map // by program

func (s site) version() *version.Version {
	known, asked := versions.Load(s.program)
	if !asked {
		known = version.MustParseGeneric(strings.TrimSpace(s.helm(0, "version", "--short").Stdout))
		versions.Store(s.program, known)
	}
	return known.(*version.Version)
}

// chart is what a release renders: ConfigMaps by name, any other YAML, and flags for helm.
func (s site) chart(contents ...string) []string {
	var values struct {
		Maps  []string `json:"maps,omitempty"`
		Extra string   `json:"extra"`
	}
	args := []string{testcluster.RepoPath(s, "internal", "helm", "e2e", "testdata", "chart")}
	for _, content := range contents {
		switch {
		case strings.HasPrefix(content, "--"):
			args = append(args, content)
		case strings.Contains(content, ":"):
			values.Extra += content + "\n---\n"
		default:
			values.Maps = append(values.Maps, content)
		}
	}
	encoded, err := json.Marshal(values)
	s.must(err)
	return append(args, "-f", s.file("values.json", string(encoded)))
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) file(name, content string) string {
	path := filepath.Join(s.shell.Home, name)
	s.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s site) helm(code int, args ...string) testcluster.Result {
	s.Helper()
	return s.shell.Exits(s, code, s.program, args...)
}

func (s site) deployArgs(release string, contents ...string) []string {
	return slices.Concat([]string{"upgrade", "--install", "--disable-openapi-validation", release}, s.chart(contents...))
}

// deploy installs or upgrades.
func (s site) deploy(release string, contents ...string) {
	s.Helper()
	s.helm(0, s.deployArgs(release, contents...)...)
}

// failToDeploy leaves a failed revision, since the API server refuses one of its objects.
func (s site) failToDeploy(release string, contents ...string) {
	s.Helper()
	const refused = "{apiVersion: v1, kind: Service, metadata: {name: refused}, spec: {type: Nonsense}}"
	s.helm(1, s.deployArgs(release, append(contents, refused)...)...)
}

func (s site) template(release string, contents ...string) string {
	s.Helper()
	return s.helm(0, append([]string{"template", release}, s.chart(contents...)...)...).Stdout
}

// adopt sets up the hazard: revision 2 of a lists x, which b has taken.
func (s site) adopt() {
	s.Helper()
	s.deploy("a", "mine")
	s.deploy("a", "mine", "x")
	s.deploy("b", "x", "--take-ownership")
}

// owner runs the plugin, which must never show a value.
func (s site) owner(code int, args ...string) testcluster.Result {
	s.Helper()
	return s.pipe("", code, args...)
}

func (s site) pipe(stdin string, code int, args ...string) testcluster.Result {
	s.Helper()
	cmd := s.shell.Command(s, "kubectl-owner", args...)
	cmd.Stdin = strings.NewReader(stdin)
	result := testcluster.Capture(s, cmd)
	if output := result.Stdout + result.Stderr; result.Code != code || showsValues(output) {
		s.Fatalf("kubectl owner %s: exit code %d, want %d and no values:\n%s", strings.Join(args, " "), result.Code, code, output)
	}
	return result
}

// showsValues also knows how a record starts, in a ConfigMap and in a Secret.
func showsValues(output string) bool {
	return strings.Contains(output, password) || strings.Contains(output, "H4sI") || strings.Contains(output, "SDRzSU")
}

type document struct {
	Findings  []finding.Finding  `json:"findings"`
	Gaps      []inventory.Gap    `json:"gaps"`
	Changes   []report.Change    `json:"changes"`
	Deletions []finding.Affected `json:"objects"`
	Hooks     []helm.RunningHook `json:"hooks"`
}

func (s site) parse(result testcluster.Result) (d document) {
	s.Helper()
	s.must(json.Unmarshal([]byte(result.Stdout), &d))
	return d
}

// found checks a report's findings, each as "CHECK OBJECT RELEASE".
func (s site) found(d document, want ...string) {
	s.Helper()
	var got []string
	for _, f := range d.Findings {
		got = append(got, fmt.Sprintf("%s %s %s", f.Check, f.Object.Name, f.Owner.Name))
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		s.Fatalf("findings (-want +got):\n%s", diff)
	}
}

func (s site) audit(code int, args ...string) document {
	s.Helper()
	return s.parse(s.owner(code, append([]string{"audit", "--settle=0", "-o", "json"}, args...)...))
}

// check runs helm-check with this site's helm.
func (s site) check(code int, args ...string) document {
	s.Helper()
	return s.parse(s.owner(code, append([]string{"helm-check", "-o", "json", "--helm", testcluster.Tool(s, s.program)}, args...)...))
}

// checkChart is helm-check of what deploy would do.
func (s site) checkChart(code int, release string, contents ...string) document {
	s.Helper()
	chart := s.chart(contents...)
	flags, values := chart[1:len(chart)-2], chart[len(chart)-2:]
	return s.check(code, slices.Concat([]string{release, chart[0], "--install"}, values, []string{"--", "--disable-openapi-validation"}, flags)...)
}

// paste runs a command that the product has printed.
func (s site) paste(code int, command string, more ...string) testcluster.Result {
	s.Helper()
	words, err := shlex.Split(command)
	s.must(err)
	switch words = append(words, more...); {
	case len(words) < 2:
		s.Fatalf("%q is no command", command)
	case words[0] == "helm":
		return s.helm(code, words[1:]...)
	case words[1] == "owner":
		return s.owner(code, words[2:]...)
	}
	return s.shell.Exits(s, code, words[0], words[1:]...)
}

// quoted finds the command in a message that starts so.
func (s site) quoted(message, start string) string {
	s.Helper()
	_, rest, found := strings.Cut(message, "'"+start)
	if !found {
		s.Fatalf("no command %q in: %s", start, message)
	}
	rest, _, _ = strings.Cut(rest, "'")
	return start + rest
}

func (s site) fix() {
	s.Helper()
	s.owner(0, "fix", "--settle=0", "--yes")
}

// state is "gone", or the release that a ConfigMap names.
func (s site) state(name string) string {
	o := s.cluster.Get(s, "v1", "ConfigMap", s.namespace, name)
	if o == nil {
		return "gone"
	}
	return o.GetAnnotations()["meta.helm.sh/release-name"]
}

func (s site) expect(name, want string) {
	s.Helper()
	if got := s.state(name); got != want {
		s.Fatalf("ConfigMap %s is %q, want %q", name, got, want)
	}
}

func (s site) says(output string, phrases ...string) {
	s.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			s.Errorf("no %q in:\n%s", phrase, output)
		}
	}
}

func (s site) patch(kind, name, patch string) {
	s.Helper()
	_, err := s.cluster.Resource(s, "v1", kind, s.namespace).
		Patch(s.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	s.must(err)
}

func (s site) keep(name string) {
	s.patch("ConfigMap", name, `{"metadata":{"annotations":{"helm.sh/resource-policy":"keep"}}}`)
}

func object(kind, name string, annotations ...string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, annotations: {%s}}}", kind, name, strings.Join(annotations, ", "))
}
