// Package testcluster runs a real control plane on loopback (etcd, kube-apiserver and, on request,
// kube-controller-manager) and the built plugins against it. Tests, the benchmark and the demo use
// it. It imports nothing of the product, and the product never imports it.
package testcluster

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/tools"
)

// T is the part of testing.TB that this package needs. *rapid.T has it too, and Program gives one
// to code that is not a test.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

// patience bounds every wait. It is long so that a loaded machine is slow rather than wrong.
const patience = 4 * time.Minute

// Eventually calls check until it returns nil, and fails with its last error if it never does.
func Eventually(t T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still, after %s: %v", patience, err)
		}
		must(t, t.Context().Err())
		time.Sleep(pause)
	}
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// cleanups is a stack of functions to run at the end.
type cleanups struct {
	mu    sync.Mutex
	stack []func()
}

func (c *cleanups) Cleanup(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stack = append(c.stack, f)
}

func (c *cleanups) run() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range slices.Backward(c.stack) {
		f()
	}
	c.stack = nil
}

// atExit holds what outlives a test: the shared cluster and the built plugins.
var atExit cleanups

// untilExit is a T whose cleanups wait for the end of the process.
type untilExit struct{ T }

func (untilExit) Cleanup(f func()) { atExit.Cleanup(f) }

// Main is the body of TestMain in a package that uses Shared, Plugin, a Shell or Scripts. It starts
// nothing itself, so tests that need no cluster pay for none.
func Main(m *testing.M) {
	defer atExit.run()
	m.Run()
}

// Program runs body as the main function of a program. An interrupt cancels its context. Cleanups
// run when it returns or fails, and a failure exits with 1.
func Program(body func(T)) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer atExit.run()
	body(program{&atExit, ctx})
}

type program struct {
	*cleanups
	ctx context.Context
}

func (program) Helper() {}

func (p program) Context() context.Context { return p.ctx }

func (program) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "error: "+format+"\n", args...)
	atExit.run()
	os.Exit(1)
}

func tempDir(t T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "testcluster-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Tool returns the path of a program that the tools package knows, such as kubectl or helm4.
func Tool(t T, name string) string {
	t.Helper()
	path, err := tools.Path(name)
	must(t, err)
	return path
}

// RepoPath returns the absolute path of a file in the checkout; with no elements, of its top folder.
func RepoPath(t T, elem ...string) string {
	t.Helper()
	root, err := tools.RepoRoot()
	must(t, err)
	return filepath.Join(root, filepath.Join(elem...))
}

// UpstreamCRDs returns a path under the folder that UPSTREAM_CRDS names, or "" if that is not set.
func UpstreamCRDs(elem ...string) string { return under("UPSTREAM_CRDS", elem) }

// UpstreamSamples returns a path under the folder that UPSTREAM_SAMPLES names, or "" if that is not set.
func UpstreamSamples(elem ...string) string { return under("UPSTREAM_SAMPLES", elem) }

func under(variable string, elem []string) string {
	dir := os.Getenv(variable)
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

// Size chooses how large a seeded test is: the second value with CONFORMANCE=1, else the first.
func Size(ci, conformance int) int {
	if os.Getenv("CONFORMANCE") == "1" {
		return conformance
	}
	return ci
}
