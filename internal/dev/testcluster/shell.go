package testcluster

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

var (
	pluginsMu sync.Mutex
	plugins   = map[string]string{}
)

// Plugin returns the path of a binary built from cmd/NAME, such as "kubectl-owner". It is built once
// in a test process. TestMain must call Main.
func Plugin(t T, name string) string {
	t.Helper()
	pluginsMu.Lock()
	defer pluginsMu.Unlock()
	if plugins[name] == "" {
		path := filepath.Join(tempDir(untilExit{t}), name)
		// Linking without debug information takes half the time.
		build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", path, "./cmd/"+name)
		build.Dir, build.Env = RepoPath(t), startEnv
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("building %s: %v\n%s", name, err, out)
		}
		plugins[name] = path
	}
	return plugins[name]
}

// startEnv is the environment before any test changed HOME, and with it Go's caches.
var startEnv = os.Environ()

// programPath finds a plugin of ours or a tool. An absolute path stands for itself.
func programPath(t T, name string) string {
	t.Helper()
	if filepath.IsAbs(name) {
		return name
	}
	if _, err := os.Stat(RepoPath(t, "cmd", name)); err == nil {
		return Plugin(t, name)
	}
	return Tool(t, name)
}

// isolatedEnv is all that a program under test inherits: none of the user's clusters, clouds or state.
func isolatedEnv(home string) []string {
	return []string{
		"PATH=" + filepath.Join(home, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + home,
		"XDG_STATE_HOME=" + filepath.Join(home, ".local", "state"),
		"KUBECONFIG=" + filepath.Join(home, "no-kubeconfig"),
		// With no kubeconfig, client-go would otherwise try whatever listens on localhost:8080.
		"KUBERNETES_MASTER=http://127.0.0.1:0",
		"AWS_EC2_METADATA_DISABLED=true",
		"CLUSTERCTL_DISABLE_VERSIONCHECK=true",
	}
}

// link puts programs on the PATH of isolatedEnv.
func link(t T, home string, programs []string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Join(home, "bin"), 0o750))
	for _, name := range programs {
		if err := os.Symlink(programPath(t, name), filepath.Join(home, "bin", filepath.Base(name))); !errors.Is(err, os.ErrExist) {
			must(t, err)
		}
	}
}

// A Shell runs programs as one user would, in a home folder that starts empty and lasts between runs.
type Shell struct {
	// Home is HOME and the working folder. XDG_STATE_HOME is .local/state in it.
	Home string
	// Env is the whole environment. Append to it; the last value of a variable wins.
	Env []string
}

// NewShell returns a Shell that has no cluster. The named plugins and tools are put on its PATH, which
// matters only to programs that run others, as kubectl runs a plugin.
func NewShell(t T, onPath ...string) *Shell {
	t.Helper()
	home := tempDir(t)
	link(t, home, onPath)
	return &Shell{Home: home, Env: isolatedEnv(home)}
}

// Shell is NewShell with this user's kubeconfig.
func (a Access) Shell(t T, onPath ...string) *Shell {
	t.Helper()
	shell := NewShell(t, onPath...)
	shell.Env = append(shell.Env, "KUBECONFIG="+a.Kubeconfig)
	return shell
}

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Command prepares a plugin ("kubectl-owner"), a tool ("kubectl", "helm4") or an absolute path, for a
// test that must feed or signal it.
func (s *Shell) Command(t T, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), programPath(t, program), args...)
	cmd.Dir, cmd.Env = s.Home, slices.Clone(s.Env)
	return cmd
}

// Run runs a program to its end, with no standard input.
func (s *Shell) Run(t T, program string, args ...string) Result {
	t.Helper()
	return Capture(t, s.Command(t, program, args...))
}

// Exits is Run, and fails unless the program exits with code.
func (s *Shell) Exits(t T, code int, program string, args ...string) Result {
	t.Helper()
	result := s.Run(t, program, args...)
	if result.Code != code {
		t.Fatalf("%s %s: exit code %d, want %d\nstdout:\n%s\nstderr:\n%s",
			program, strings.Join(args, " "), result.Code, code, result.Stdout, result.Stderr)
	}
	return result
}

// Capture runs a command to its end.
func Capture(t T, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		must(t, err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}
