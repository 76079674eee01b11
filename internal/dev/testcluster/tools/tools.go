// Package tools finds, installs or builds the programs that tests and the Makefile run. It keeps
// them in the user's cache folder, and imports nothing of the product.
package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"
	"k8s.io/apimachinery/pkg/util/version"
)

// Names lists the tools that Path knows.
func Names() []string { return slices.Sorted(maps.Keys(table)) }

// Path returns the absolute path of a tool. It takes the first of: the cache, a suitable version on
// PATH, an install with micromamba, a build from the module under tools/ that pins it.
func Path(name string) (string, error) {
	t, known := table[name]
	if !known {
		return "", fmt.Errorf("unknown tool %q: choose from %s", name, strings.Join(Names(), ", "))
	}
	t.program = cmp.Or(t.program, name)
	if chosen := os.Getenv("KUBERNETES_VERSION"); chosen != "" && t.controlPlane {
		if versionPattern.FindString(chosen) != strings.TrimPrefix(chosen, "v") {
			return "", fmt.Errorf("KUBERNETES_VERSION is %q: give a whole version, such as %s", chosen, condaKubernetes)
		}
		t = t.at(chosen)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	installs := t.installs(filepath.Join(cache, "kubectl-owner", "tools"))
	for _, in := range installs {
		if in.finished() {
			return in.path(), nil
		}
	}
	onPath, errOnPath := exec.LookPath(t.program)
	if errOnPath == nil && t.oldest != "" && t.suitable(onPath) {
		return onPath, nil
	}
	var failures []error
	for _, in := range installs {
		err := in.runOnce()
		if err == nil {
			return in.path(), nil
		}
		failures = append(failures, err)
	}
	if errOnPath == nil && t.oldest == "" {
		return onPath, nil
	}
	return "", fmt.Errorf("cannot get %s; put a current %s on PATH: %w", name, t.program, errors.Join(append(failures, errOnPath)...))
}

var versionPattern = regexp.MustCompile(`\d+\.\d+\.\d+`)

func (t tool) suitable(path string) bool {
	cmd := exec.CommandContext(context.Background(), path, t.versionArgs...)
	cmd.Env = append(os.Environ(), "CLUSTERCTL_DISABLE_VERSIONCHECK=true")
	out, err := cmd.Output()
	if err != nil {
		return false
	}
	if t.exactly != "" {
		return string(versionPattern.Find(out)) == t.exactly
	}
	found, err := version.ParseGeneric(string(versionPattern.Find(out)))
	oldest := version.MustParseGeneric(t.oldest)
	return err == nil && found.AtLeast(oldest) && found.Major() == oldest.Major()
}

// An install fills a folder of the cache, so that it has bin/PROGRAM.
type install struct {
	dir, program string
	fill         func(dir string) error
}

func (t tool) installs(cache string) []install {
	var all []install
	if len(t.conda) > 0 {
		all = append(all, install{filepath.Join(cache, strings.ReplaceAll(t.conda[0], "=", "-")), t.program, t.fromConda})
	}
	if t.source != nil {
		all = append(all, install{filepath.Join(cache, t.program+"-"+t.source.version), t.program, t.fromSource})
	}
	return all
}

func (in install) path() string { return filepath.Join(in.dir, "bin", in.program) }

// marker is written last. A conda prefix cannot be filled elsewhere and renamed into place.
func (in install) marker() string { return filepath.Join(in.dir, "finished") }

func (in install) finished() bool {
	_, err := os.Stat(in.marker())
	return err == nil
}

// runOnce holds a file lock, since go test runs packages in parallel processes.
func (in install) runOnce() error {
	if err := os.MkdirAll(filepath.Dir(in.dir), 0o750); err != nil {
		return err
	}
	unlock, err := lockedfile.MutexAt(in.dir + ".lock").Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if in.finished() {
		return nil
	}
	if err := os.RemoveAll(in.dir); err != nil {
		return err
	}
	if err := in.fill(in.dir); err != nil {
		return err
	}
	if _, err := os.Stat(in.path()); err != nil {
		return err
	}
	return os.WriteFile(in.marker(), nil, 0o600)
}

func (t tool) fromConda(dir string) error {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return fmt.Errorf("conda-forge has %s, but: %w", t.conda[0], err)
	}
	fmt.Fprintf(os.Stderr, "Installing %s into %s\n", t.conda[0], dir)
	args := []string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
	return run("", nil, micromamba, append(args, t.conda...)...)
}

func (t tool) fromSource(dir string) error {
	root, err := RepoRoot()
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Building %s %s into %s; this takes minutes, once\n", t.program, t.source.version, dir)
	ldflags := "-s -w"
	for _, variable := range t.source.stamp {
		ldflags += " -X " + variable + "=" + t.source.version
	}
	args := []string{"build", "-ldflags", ldflags, "-o", filepath.Join(dir, "bin", t.program)}
	if t.source.hurried {
		args = append(args, "-gcflags=all=-l -dwarf=false")
	}
	env := []string{"CGO_ENABLED=0", "GOWORK=off"}
	if t.source.toolchain != "" {
		env = append(env, "GOTOOLCHAIN="+t.source.toolchain)
	}
	return run(filepath.Join(root, "tools", t.source.module), env, "go", append(args, t.source.pkg)...)
}

func run(dir string, env []string, program string, args ...string) error {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// Tests change directory, so the search for the checkout starts from where the process began.
var startDir, errStartDir = os.Getwd()

// RepoRoot returns the top folder of the checkout.
func RepoRoot() (string, error) {
	if errStartDir != nil {
		return "", errStartDir
	}
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("no go.mod at or above %s: run this inside the checkout", startDir)
}
