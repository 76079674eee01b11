//go:build release

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const testVersion = "v0.9.9"

var plugins = []string{"owner", "pivot-prepare", "dm-migrate", "peerpod-gc"}

func TestMain(m *testing.M) { testcluster.Main(m) }

// run runs a program in the developer's own environment, where Go's caches are.
func run(t *testing.T, env []string, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = testcluster.RepoPath(t), append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
}

// userWith is a shell with only kubectl and that folder on its PATH.
func userWith(t *testing.T, bin string) *testcluster.Shell {
	sh := testcluster.NewShell(t)
	sh.Env = append(sh.Env, "PATH="+bin+string(os.PathListSeparator)+filepath.Dir(testcluster.Tool(t, "kubectl")))
	return sh
}

func runsEachPlugin(t *testing.T, sh *testcluster.Shell) {
	t.Helper()
	sh.Exits(t, 0, "kubectl", "dm-migrate", "--install-completion")
	for _, plugin := range plugins {
		if out := sh.Exits(t, 0, "kubectl", plugin, "--version").Stdout; out != "kubectl "+plugin+" version "+testVersion+"\n" {
			t.Errorf("--version printed %q", out)
		}
		if out := sh.Exits(t, 0, "kubectl", "__complete", plugin, "--kubec").Stdout; !strings.Contains(out, "--kubeconfig") {
			t.Errorf("%s completed %q", plugin, out)
		}
	}
	sh.Exits(t, 1, "kubectl", "owner", "audit", "-f", testcluster.RepoPath(t, "testdata", "example-dump"))
}

func TestKrewValidatesAndInstallsTheRelease(t *testing.T) {
	dist := filepath.Join(t.TempDir(), "dist")
	downloads := httptest.NewServer(http.FileServer(http.Dir(dist)))
	defer downloads.Close()
	run(t, nil, "make", "dist", "DIST="+dist, "VERSION="+testVersion, "DOWNLOAD_URL="+downloads.URL)

	// The validator installs through `kubectl krew`, with an environment of its own.
	tools, root := t.TempDir(), t.TempDir()
	for name, tool := range map[string]string{"kubectl": "kubectl", "kubectl-krew": "krew"} {
		script := "#!/bin/sh\nKREW_NO_UPGRADE_CHECK=1 exec " + text.Command(testcluster.Tool(t, tool)) + ` "$@"`
		if err := os.WriteFile(filepath.Join(tools, name), []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	env := []string{"KREW_ROOT=" + root, "KREW_NO_UPGRADE_CHECK=1", "PATH=" + tools + string(os.PathListSeparator) + os.Getenv("PATH")}
	for _, plugin := range plugins {
		manifest := filepath.Join(dist, "krew", plugin+".yaml")
		run(t, env, testcluster.Tool(t, "validate-krew-manifest"), "-manifest", manifest)
		run(t, env, filepath.Join(tools, "kubectl"), "krew", "install", "--manifest", manifest)
	}
	runsEachPlugin(t, userWith(t, filepath.Join(root, "bin")))

	// This replaces what is installed, for which krew wants an index; an empty one will do.
	run(t, nil, "git", "init", "--quiet", filepath.Join(root, "index", "default"))
	run(t, env, "make", "krew-install", "DIST="+dist, "VERSION="+testVersion)
	runsEachPlugin(t, userWith(t, filepath.Join(root, "bin")))
}

func TestCloneInstalls(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	run(t, nil, "git", "clone", "--quiet", ".", clone)
	run(t, []string{"GOBIN=" + bin}, "make", "-C", clone, "install", "VERSION="+testVersion)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	runsEachPlugin(t, userWith(t, bin))
}

func TestWorkflowsPassActionlint(t *testing.T) { run(t, nil, testcluster.Tool(t, "actionlint")) }
