package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestSourcesMatchTheirModules(t *testing.T) {
	root, err := RepoRoot()
	if err != nil {
		t.Fatal(err)
	}
	for name, tool := range table {
		if tool.source == nil {
			continue
		}
		goMod, err := os.ReadFile(filepath.Join(root, "tools", tool.source.module, "go.mod"))
		if err != nil {
			t.Fatal(err)
		}
		if !pins(string(goMod), tool.source) {
			t.Errorf("%s: tools/%s/go.mod does not pin %s at %s", name, tool.source.module, tool.source.pkg, tool.source.version)
		}
	}
}

func pins(goMod string, s *source) bool {
	if strings.HasPrefix(s.pkg, "tools/"+s.module+"/") {
		return strings.Contains(goMod, s.pkg+"\n")
	}
	for module := s.pkg; module != "."; module = filepath.Dir(module) {
		if pin := "\t" + module + " " + s.version; strings.Contains(goMod, pin+" ") || strings.Contains(goMod, pin+"\n") {
			return strings.Contains(goMod, s.pkg+"\n")
		}
	}
	return false
}

// onlyOnPath gives a test an empty cache, and a PATH of nothing but the given shell scripts.
func onlyOnPath(t *testing.T, scripts map[string]string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for _, variable := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(variable, dir)
	}
	for name, body := range scripts {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestPathTakesOnlyASuitableVersion(t *testing.T) {
	for _, c := range []struct {
		name, prints string
		taken        bool
	}{
		{"helm3", "v3.19.0+g3d8990f", true},
		{"helm3", "v3.18.6", false},
		{"helm3", "v4.2.0", false},
		{"helm4", "v4.10.1", true},
		{"helm4", "no version", false},
	} {
		dir := onlyOnPath(t, map[string]string{"helm": "echo " + c.prints})
		path, err := Path(c.name)
		if taken := err == nil && path == filepath.Join(dir, "helm"); taken != c.taken {
			t.Errorf("Path(%s) with %s on PATH = %q, %v", c.name, c.prints, path, err)
		}
	}
}

func TestKubernetesVersionChoosesTheControlPlane(t *testing.T) {
	dir := onlyOnPath(t, map[string]string{
		"kube-apiserver": "echo Kubernetes v1.35.1",
		"micromamba":     `/bin/mkdir -p "$5/bin"; echo "$9" >"$5/bin/kube-apiserver"`,
	})
	t.Setenv("KUBERNETES_VERSION", "v1.35.1")
	if path, err := Path("kube-apiserver"); path != filepath.Join(dir, "kube-apiserver") {
		t.Errorf("with that version on PATH: %q, %v", path, err)
	}
	t.Setenv("KUBERNETES_VERSION", "1.29.4")
	path, err := Path("kube-apiserver")
	if installed, _ := os.ReadFile(path); string(installed) != "kubernetes-server=1.29.4\n" {
		t.Errorf("with another version on PATH: %q holds %q, %v", path, installed, err)
	}
	t.Setenv("KUBERNETES_VERSION", "1.29")
	if path, err := Path("kube-apiserver"); err == nil {
		t.Errorf("half a version gave %s", path)
	}
}

func TestAFailedInstallIsRepeatedAndAGoodOneIsNot(t *testing.T) {
	dir := onlyOnPath(t, map[string]string{
		"micromamba": `echo ran >>"$HOME/runs"; /bin/mkdir -p "$5/bin"; [ "$BROKEN" ] || echo >"$5/bin/moto_server"`,
	})
	t.Setenv("BROKEN", "1")
	if path, err := Path("moto_server"); err == nil {
		t.Fatalf("an install without the program gave %s", path)
	}
	t.Setenv("BROKEN", "")
	var callers errgroup.Group
	for range 8 {
		callers.Go(func() error { _, err := Path("moto_server"); return err })
	}
	if err := callers.Wait(); err != nil {
		t.Fatal(err)
	}
	if runs, err := os.ReadFile(filepath.Join(dir, "runs")); err != nil || string(runs) != "ran\nran\n" {
		t.Errorf("micromamba's runs: %q, %v; want two", runs, err)
	}
}
