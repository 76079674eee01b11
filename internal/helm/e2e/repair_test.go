package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func (s site) record(driver, revision string) map[string]string {
	s.Helper()
	data, _, err := unstructured.NestedStringMap(s.cluster.Get(s, "v1", driver, s.namespace, "sh.helm.release.v1."+revision).Object, "data")
	s.must(err)
	return data
}

func TestRepairAndUndo(t *testing.T) {
	t.Parallel()
	for _, driver := range []string{"Secret", "ConfigMap"} {
		t.Run(driver, func(t *testing.T) {
			withEachHelm(t, func(s site) {
				s.shell.Env = append(s.shell.Env, "HELM_DRIVER="+strings.ToLower(driver))
				const list = "apiVersion: v1\nkind: List\nitems:\n"
				x, mine := "- "+object("Secret", "x")+"\n", "- "+object("ConfigMap", "mine")+"\n"
				s.deploy("a", list+x+mine)
				s.deploy("a", "more", list+x+mine)
				s.deploy("b", object("Secret", "x"), "--take-ownership")
				before, all := s.record(driver, "a.v1"), s.helm(0, "get", "all", "a").Stdout

				s.says(s.owner(1, "fix", "--settle=0").Stdout, "take Secret "+s.id("x")+" out of the manifest")
				s.owner(1, "fix", "--settle=0", "--dry-run=server")
				s.says(s.owner(0, "fix", "secret/x", "--settle=0", "--yes").Stderr, "out of the chart", "Undo works only")
				got, want := s.helm(0, "get", "manifest", "a").Stdout, "items:\n"+mine
				s.says(got, want)
				s.expectNoValuesInJournals()

				s.owner(0, "undo", "--yes")
				if diff := cmp.Diff(before, s.record(driver, "a.v1")); diff != "" || s.helm(0, "get", "all", "a").Stdout != all {
					s.Fatalf("undo did not restore the records:\n%s", diff)
				}

				// Helm drops the old text from the record that it supersedes.
				s.fix()
				repaired := s.record(driver, "a.v1")
				s.deploy("a", list+mine)
				s.says(s.owner(1, "undo", "--yes").Stdout, "has lost the old text")
				if !cmp.Equal(repaired, s.record(driver, "a.v1")) {
					s.Error("undo restored a part of the release")
				}
			})
		})
	}
}

func (s site) expectNoValuesInJournals() {
	journals := 0
	s.must(filepath.WalkDir(filepath.Join(s.shell.Home, ".local", "state"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		journals++
		content, err := os.ReadFile(path)
		if showsValues(string(content)) {
			s.Errorf("%s holds values", path)
		}
		return err
	}))
	if journals == 0 {
		s.Error("there is no journal")
	}
}

// hold starts an upgrade that stays pending until it is killed or the test ends, since nothing runs its hook.
func (s site) hold(release string, contents ...string) (kill func()) {
	const hook = `{apiVersion: v1, kind: Pod, metadata: {name: hook, annotations: {helm.sh/hook: "post-install,post-upgrade"}},
  spec: {automountServiceAccountToken: false, containers: [{name: c, image: c}]}}`
	if s.cluster.Get(s, "v1", "ServiceAccount", s.namespace, "default") == nil {
		s.cluster.LoadIn(s, s.namespace, object("ServiceAccount", "default"))
	}
	cmd := s.shell.Command(s, s.program, s.deployArgs(release, append(contents, hook)...)...)
	s.must(cmd.Start())
	s.Cleanup(func() { _ = cmd.Wait() }) // the test's context kills it
	testcluster.Eventually(s, func() error {
		if s.cluster.Get(s, "v1", "Pod", s.namespace, "hook") == nil {
			return fs.ErrNotExist
		}
		return nil
	})
	return func() { s.must(cmd.Process.Kill()) }
}

func TestPendingOperationIsLeftAlone(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.adopt()
		s.keep("x")
		s.hold("a", "other")
		// The deployed revision lists "mine", which the upgrade has deleted by now.
		s.expect("mine", "gone")
		s.found(s.audit(1), "helm-contested x a")
		s.says(s.owner(1, "fix", "--settle=0", "--yes").Stdout, "operation pending")
		s.says(s.owner(2, "transfer", "cm/x", "--to-release", s.id("c"), "--yes").Stderr, "operation pending")
		s.says(s.pipe(s.template("a", "other"), 2, "helm-check", "a", "-f", "-").Stderr, "operation pending")
		if len(s.record("Secret", "a.v2")) != 1 {
			s.Error("a record was changed")
		}
	})
}

func TestOperationThatStartsAfterThePlanStopsTheRepair(t *testing.T) {
	t.Parallel()
	s := newSite(t, "helm4")
	s.adopt()
	proxy := faultproxy.Start(t, s.cluster.In(t, s.namespace))
	started := false
	proxy.Inject(func(r faultproxy.Request) faultproxy.Fault {
		if started || r.Name != "sh.helm.release.v1.a.v3" {
			return nil
		}
		started = true
		return faultproxy.Before(func() { s.cluster.LoadIn(t, s.namespace, object("Secret", r.Name)) })
	})
	s.says(s.as(proxy.Access).owner(1, "fix", "--settle=0", "--yes").Stdout, "has gained a revision")
	if len(s.record("Secret", "a.v2")) != 1 {
		t.Error("a record was changed")
	}
}

func TestRecordWithNoRoomForItsOldText(t *testing.T) {
	t.Parallel()
	s := newSite(t, "helm3")
	noise := make([]byte, 300<<10)
	_, _ = rand.Read(noise)
	s.deploy("a", "x", "{apiVersion: v1, kind: Secret, metadata: {name: big}, data: {a: "+base64.StdEncoding.EncodeToString(noise)+"}}")
	s.deploy("b", "x", "--take-ownership")
	result := s.owner(0, "fix", "--settle=0", "--yes")
	s.says(result.Stdout+result.Stderr, "no room to keep its old text")
	s.helm(0, "uninstall", "a")
	s.expect("x", "b")
}
