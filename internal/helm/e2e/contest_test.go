package e2e

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
)

// nextSecond lets the next record be seen to be younger, since timestamps have no fractions.
func nextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

// choose holds that fix leaves the object alone, and that the audit's remedy gives it to b.
func (s site) choose(d document) {
	s.Helper()
	s.says(s.owner(1, "fix", "--settle=0", "--yes").Stdout, "choose which release keeps it")
	s.says(d.Findings[0].Message, "'helm upgrade a", "'helm upgrade b")
	s.says(d.Findings[0].Remedy, "--to-release "+s.id("b"))
	s.owner(0, append(strings.Fields(d.Findings[0].Remedy)[2:], "--yes")...)
	s.found(s.audit(0))
}

func TestFixDoesNotConfirmATakingBack(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.deploy("a", "mine", "x")
		nextSecond()
		s.deploy("b", "x", "--take-ownership")
		s.deploy("a", "mine", "x")
		s.expect("x", "a")
		d := s.audit(1)
		s.found(d, "helm-contested x b")
		s.choose(d)
		s.deploy("a", "mine")
		s.deploy("b", "x")
		s.expect("x", "b")
	})
}

// Helm 3 leaves the old release's annotations on it, and Helm 4 does not.
func testAdoptedCustomResource(s site) {
	const widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}"
	s.deploy("a", "mine", widget)
	s.deploy("b", "theirs")
	nextSecond()
	s.deploy("b", "theirs", widget, "--take-ownership")
	w := s.cluster.Get(s, "example.com/v1", "Widget", s.namespace, "w")
	if w.GetAnnotations()["meta.helm.sh/release-name"] == "a" {
		s.choose(s.audit(1))
	} else {
		s.fix()
	}
	s.deploy("a", "mine")
	s.deploy("b", "theirs", widget)
	if s.cluster.Current(s, w) == nil {
		s.Error("the Widget did not survive")
	}
	s.helm(0, "uninstall", "b")
}

func TestContestForAnObjectWithNoAnnotations(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"unrepaired": "gone", "repaired": "b"} {
		t.Run(name, func(t *testing.T) {
			withEachHelm(t, func(s site) {
				s.deploy("a", "mine", "x")
				nextSecond()
				s.deploy("b", "x", "--take-ownership")
				s.patch("ConfigMap", "x", `{"metadata":{"annotations":null}}`)
				d := s.audit(1)
				s.found(d, "helm-contested x a")
				if want == "b" {
					s.choose(d)
				}
				s.deploy("a", "mine")
				s.expect("x", want)
			})
		})
	}
}

func TestUninstalledReleaseWithADeployedRevision(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.deploy("a", "mine", "x")
		s.failToDeploy("a", "mine", "x")
		s.helm(0, "uninstall", "a", "--keep-history")
		s.deploy("b", "x")
		upgrade := append([]string{"upgrade", "a"}, s.chart("mine")...)
		// Later versions supersede the deployed revision when they uninstall.
		if !strings.Contains(s.helm(0, "history", "a", "-o", "json").Stdout, `"status":"deployed"`) {
			s.found(s.audit(0), "helm-rollback-hazard x a")
			s.helm(1, upgrade...)
			s.expect("x", "b")
			return
		}
		s.found(s.audit(1), "helm-contested x a")
		s.gate(s.template("a", "mine"), true, "-f", "-")
		s.helm(0, upgrade...)
		s.expect("x", "gone")
	})
}

func TestHookOfAnOlderRevision(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.deploy("a", "mine", object("ConfigMap", "x", `helm.sh/hook: "pre-install,pre-rollback"`))
		s.deploy("a", "mine")
		s.says(s.owner(0, "transfer", "cm/x", "--to-release", s.id("b"), "--yes").Stderr, "deleted by 'helm rollback a 1")
		s.deploy("b", "x")
		d := s.audit(0)
		s.found(d, "helm-hook-collision x a")
		if f := d.Findings[0]; f.Severity != finding.Info || !strings.Contains(f.Message, "deleted by 'helm rollback a 1") {
			s.Errorf("got %+v", f)
		}
		x := s.cluster.Get(s, "v1", "ConfigMap", s.namespace, "x")
		s.helm(0, "rollback", "a", "1")
		if s.cluster.Current(s, x) != nil {
			s.Error("the hook did not delete x")
		}
	})
}

func TestHookOnAnotherNamespacesObject(t *testing.T) {
	t.Parallel()
	here, there := newSite(t, "helm4"), newSite(t, "helm4")
	there.deploy("b", "x")
	here.deploy("a", "{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: "+there.namespace+", annotations: {helm.sh/hook: pre-upgrade}}}")
	here.found(here.audit(1), "helm-hook-collision x a")
}

func TestPrunedHistoryLeavesTheChoice(t *testing.T) {
	withEachHelm(t, func(s site) {
		const short = "--history-max=2"
		s.deploy("a", "mine", "x")
		s.deploy("b", "x", "--take-ownership")
		for range 2 {
			s.deploy("b", "x", short)
			s.deploy("a", "mine", "x", short)
		}
		s.expect("x", "a")
		s.says(s.owner(1, "fix", "--settle=0", "--yes").Stdout, "choose which release keeps it")
		f := s.audit(1).Findings[0]
		if f.Remedy != "" {
			s.Errorf("it takes a side: %s", f.Remedy)
		}
		_, second, _ := strings.Cut(f.Message, "--to-release "+s.id("a")+"'")
		s.paste(0, s.quoted(second, "kubectl owner transfer"), "--yes")
		s.found(s.audit(0))
		s.deploy("a", "mine")
		s.expect("x", "b")
	})
}

func TestClonedRelease(t *testing.T) {
	withEachHelm(t, func(live site) {
		clone := newSite(live.T, live.program)
		live.deploy("a", live.configMapIn("x"), "local")
		for _, name := range [][2]string{{"Secret", "sh.helm.release.v1.a.v1"}, {"ConfigMap", "x"}, {"ConfigMap", "local"}} {
			o := live.cluster.Get(live, "v1", name[0], live.namespace, name[1])
			o.SetNamespace(clone.namespace)
			o.SetResourceVersion("")
			_, err := live.cluster.Resource(live, "v1", name[0], clone.namespace).Create(live.Context(), o, metav1.CreateOptions{})
			live.must(err)
		}
		live.found(live.audit(1), "helm-contested x a")
		clone.found(clone.audit(1), "helm-contested x a")
		d := clone.check(1, "a", "--uninstall")
		clone.found(d, "helm-deletes-foreign x a")
		clone.deletes(d, "x", "local")

		clone.paste(0, d.Findings[0].Remedy, "--settle=0", "--yes")
		live.found(live.audit(0))
		clone.deletes(clone.check(0, "a", "--uninstall"), "local")
		clone.helm(0, "uninstall", "a")
		clone.expect("local", "gone")
		live.expect("x", "a")
		live.expect("local", "a")
	})
}

func TestWrongAnnotationIsPutRight(t *testing.T) {
	t.Parallel()
	s := newSite(t, "helm4")
	s.deploy("a", "x")
	s.deploy("b", "theirs")
	s.patch("ConfigMap", "x", `{"metadata":{"annotations":{"meta.helm.sh/release-name":"b"}}}`)
	_, instead, _ := strings.Cut(s.owner(1, "fix", "--settle=0").Stderr, "run this instead: ")
	s.paste(0, lines(instead)[0], "--yes")
	s.found(s.audit(0))
	s.deploy("a", "x")
	s.expect("x", "a")
}
