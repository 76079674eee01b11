package compat

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/dmmigrate"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/owner"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/peerpodgc"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/pivotprepare"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/awstest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

const recorded = "testdata/first-release"

var (
	record  = flag.String("record", "", "rewrite "+recorded+" from this checkout, with its plugins built into bin/")
	plugins = map[string]cli.Plugin{"owner": owner.New, "pivot-prepare": pivotprepare.New, "dm-migrate": dmmigrate.New, "peerpod-gc": peerpodgc.New}
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// user runs the plugins: this build's or, with -record, the release's.
type user struct {
	*testing.T
	// files is a copy of what was recorded, and $FILES in a command line.
	files string
}

// newUser takes a nil cluster for one who has none.
func newUser(t *testing.T, cluster *testcluster.Cluster) user {
	u := user{t, t.TempDir()}
	must(t, os.CopyFS(u.files, os.DirFS(recorded)))
	awstest.Isolate(t)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("KUBECONFIG", filepath.Join(u.files, "no-kubeconfig"))
	if cluster != nil {
		t.Setenv("KUBECONFIG", cluster.Kubeconfig)
	}
	return u
}

// run takes what follows "kubectl", split at spaces, and then further arguments as they are.
func (u user) run(line string, further ...string) testcluster.Result {
	u.Helper()
	words := strings.Fields(line)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "$FILES", u.files)
	}
	plugin, args := words[0], slices.Concat(words[1:], further)
	if *record != "" {
		shell := testcluster.Shell{Env: os.Environ()}
		return shell.Run(u, filepath.Join(*record, "bin", "kubectl-"+strings.ReplaceAll(plugin, "-", "_")), args...)
	}
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	code := cli.Run(u.Context(), plugins[plugin], streams, args)
	return testcluster.Result{Stdout: out.String(), Stderr: errOut.String(), Code: int(code)}
}

// report runs a command with -o json, and fails if the run does.
func report[Document any](u user, line string, further ...string) (document Document) {
	u.Helper()
	result := u.run(line+" -o json", further...)
	if err := json.Unmarshal([]byte(result.Stdout), &document); err != nil || result.Code == int(cli.ExitFailed) {
		u.Fatalf("%s: exit code %d, %v\n%s%s", line, result.Code, err, result.Stdout, result.Stderr)
	}
	return document
}

// stillHolds fails for each line of the recorded list that is not among today's.
func stillHolds(t *testing.T, list string, today []string) {
	t.Helper()
	today = slices.Compact(slices.Sorted(slices.Values(today)))
	if *record != "" {
		write(t, list, strings.Join(today, "\n")+"\n")
	}
	for line := range strings.SplitSeq(strings.TrimSpace(read(t, recorded, list)), "\n") {
		if _, found := slices.BinarySearch(today, line); !found {
			t.Errorf("gone from %s: %s", list, line)
		}
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

func write(t *testing.T, name, content string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(recorded, name), []byte(content), 0o600))
}

func decode[Document any](t *testing.T, encoded string) (document Document) {
	t.Helper()
	must(t, json.Unmarshal([]byte(encoded), &document))
	return document
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
