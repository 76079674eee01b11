//go:build controllers

package conformance

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/managerstest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/fluxtest"
)

// faults run beside the random cases, which pass over any object with "fault-" in its name or namespace.
var faults = map[string]func(*testing.T, *fluxtest.Flux){
	"a HelmRelease is uninstalled": helmReleaseIsUninstalled,
	"a mark that kubectl sets":     markSetByKubectl,
	"a Helm repair under Flux":     helmRepairUnderFlux,
	"a protected object":           protectedObject,
}

func configMap(name, annotations string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", annotations: {" + annotations + "}}}\n"
}

func (a answer) eventually(name string) string {
	for _, o := range a.Objects {
		if o.Object.Name == name {
			return o.Eventually
		}
	}
	return "not reached"
}

func helmReleaseIsUninstalled(t *testing.T, f *fluxtest.Flux) {
	const home, target, chart = "fault-home", "fault-target", "fault-home-fault-web"
	// The storage namespace has a namesake, which helm itself would delete and Flux does not.
	namesake := f.LoadIn(t, home, configMap("settings", ""))[0]
	bystander := f.LoadIn(t, target, configMap("bystander", ""))[0]
	release := f.LoadIn(t, home, `
apiVersion: `+fluxtest.HelmAPI+`
kind: HelmRelease
metadata: {name: fault-web}
spec: {interval: 1h, targetNamespace: `+target+`, install: {disableWait: true},
  chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts, namespace: flux-system}}}}`)[0]
	testcluster.Eventually(t, func() error {
		if f.Get(t, "source.toolkit.fluxcd.io/v1", "HelmChart", fluxtest.Namespace, chart) == nil {
			return errors.New("helm-controller has not made its HelmChart")
		}
		return nil
	})
	f.Publish(t, chart, configMap("settings", "")+configMap("precious", keep)+configMap("bystander", "helm.sh/hook: pre-delete"))
	testcluster.Eventually(t, func() error {
		if failures := f.Await(t, "fault-web"); len(failures) > 0 {
			return errors.New(failures["HelmRelease/"+home+"/fault-web"])
		}
		return nil
	})

	shell := f.In(t, home).Shell(t)
	snapshot := shell.Exits(t, 0, "kubectl-owner", "snapshot", "-A", "--settle=0").Stdout
	must(t, os.WriteFile(filepath.Join(shell.Home, "snapshot.json"), []byte(snapshot), 0o600))
	const record = "sh.helm.release.v1.fault-target-fault-web.v1"
	for _, command := range []string{"impact helmrelease/fault-web", "impact helmrelease/fault-web -f snapshot.json -n " + home} {
		got := ask(t, shell, strings.Fields(command)...)
		for name, want := range map[string]string{"settings": "deleted", "bystander": "deleted", "precious": "kept", record: "deleted", chart: "deleted"} {
			if got.eventually(name) != want || len(got.Objects) != 6 || len(got.Gaps) > 0 {
				t.Errorf("%s: want %s %s among six objects, and no gap; got %+v", command, name, want, got)
			}
		}
	}
	settings := f.Get(t, "v1", "ConfigMap", target, "settings")
	f.Delete(t, release, metav1.DeletePropagationBackground)
	f.AwaitGone(t, release, settings, bystander)
	if f.Current(t, namesake) == nil || f.Get(t, "v1", "ConfigMap", target, "precious") == nil || f.Get(t, "v1", "Secret", home, record) != nil ||
		f.Get(t, "source.toolkit.fluxcd.io/v1", "HelmChart", fluxtest.Namespace, chart) != nil {
		t.Error("helm-controller did otherwise")
	}
}

func helmRepairUnderFlux(t *testing.T, f *fluxtest.Flux) {
	const namespace = "fault-repair"
	shell := f.In(t, namespace).Shell(t)
	for _, name := range []string{"fault-old", "fault-new"} {
		f.Publish(t, name, configMap("shared", "")+configMap(name, ""))
		f.Load(t, fluxtest.HelmRelease(namespace, name, "maxHistory: 5"))
		f.AwaitReady(t, name)
	}
	shared := f.Get(t, "v1", "ConfigMap", namespace, "shared")
	record := f.Get(t, "v1", "Secret", namespace, "sh.helm.release.v1.fault-old.v1")

	const step = "kubectl annotate --overwrite configmap/shared -n " + namespace + " helm.sh/resource-policy=keep"
	transfer := []string{"transfer", "configmap/shared", "--to-release", namespace + "/fault-new", "--yes"}
	for code, command := range map[int][]string{1: {"fix", "--settle=0", "--yes"}, 2: transfer} {
		result := shell.Exits(t, code, "kubectl-owner", command...)
		if said := strings.Join(strings.Fields(result.Stdout+result.Stderr), " "); !strings.Contains(said, step) || !strings.Contains(said, "HelmRelease "+namespace+"/fault-old") {
			t.Errorf("%s does not give the steps:\n%s", command[0], said)
		}
	}
	if f.Current(t, record).GetResourceVersion() != record.GetResourceVersion() {
		t.Fatal("the record was edited")
	}

	// The steps work, and what is then left to repair is history, which helm-controller lets be.
	shell.Exits(t, 0, "kubectl", strings.Fields(step)[1:]...)
	f.Publish(t, "fault-old", configMap("fault-old", ""))
	f.AwaitReady(t, "fault-old")
	shell.Exits(t, 0, "kubectl-owner", transfer...)
	patch(t, f, fluxtest.HelmAPI, "HelmRelease", namespace, "fault-old", "flux", "spec: {maxHistory: 6}")
	f.AwaitReady(t, "fault-old")
	if f.Get(t, "v1", "Secret", namespace, "sh.helm.release.v1.fault-old.v3") != nil {
		t.Error("the edit of an old record made helm-controller upgrade")
	}
	shell.Exits(t, 0, "kubectl-owner", "audit", "--settle=0", "--fail-on=warning")
	old := f.Get(t, fluxtest.HelmAPI, "HelmRelease", namespace, "fault-old")
	f.Delete(t, old, metav1.DeletePropagationBackground)
	f.AwaitGone(t, old)
	if now := f.Current(t, shared); now == nil || now.GetAnnotations()["meta.helm.sh/release-name"] != "fault-new" {
		t.Errorf("the object is now %v", now)
	}
}

func markSetByKubectl(t *testing.T, f *fluxtest.Flux) {
	const name, mark = "fault-marks", kustomize + "prune"
	f.LoadIn(t, name, configMap("other", ""))
	commit := func() {
		f.Commit(t, name, map[string]string{"app": configMap("fleeting", "") + configMap("lasting", "")})
	}
	commit()
	f.Load(t, fluxtest.Kustomization(name, name, "app", "prune: true, targetNamespace: "+name))
	f.AwaitReady(t, name)
	shell := f.In(t, name).Shell(t)
	shell.Exits(t, 0, "kubectl", "annotate", "configmap/fleeting", mark+"=disabled")
	shell.Exits(t, 0, "kubectl", "annotate", "configmap/lasting", mark+"=disabled", "--field-manager=flux-client-side-apply")
	got := ask(t, shell, "preview", "sync", "kustomization/"+name, "-n", fluxtest.Namespace, "--allow-empty", "-f", "-")
	if got.eventually("fleeting") != "unknown" || got.eventually("lasting") != "kept" {
		t.Errorf("got %+v", got)
	}
	for object, protects := range map[string]bool{"fleeting": true, "lasting": false} {
		steps := shell.Exits(t, 1, "kubectl-owner", "transfer", "configmap/"+object, "--to-kustomization", fluxtest.Namespace+"/fault-heir").Stdout
		if strings.Contains(steps, "Commit: add the annotation") != protects {
			t.Errorf("the steps that move %s are:\n%s", object, steps)
		}
	}
	commit()
	f.AwaitReady(t, name)
	for object, want := range map[string]string{"fleeting": "", "lasting": "disabled"} {
		if got := f.Get(t, "v1", "ConfigMap", name, object).GetAnnotations()[mark]; got != want {
			t.Errorf("after a reconciliation, the mark of %s is %q", object, got)
		}
	}
}

func protectedObject(t *testing.T, f *fluxtest.Flux) {
	const name = "fault-guarded"
	u := managerstest.NewUser(t, f.Cluster, name)
	commit := func(manifests string) { f.Commit(t, name, map[string]string{"app": manifests}) }
	commit(configMap("staying", ""))
	f.Load(t, fluxtest.Kustomization(name, name, "app", "prune: true, targetNamespace: "+name))
	managerstest.Guards(u, "kustomizations", func(manifests string) { commit(manifests); f.AwaitReady(t, name) }, commit)
}
