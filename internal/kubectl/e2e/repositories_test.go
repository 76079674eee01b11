//go:build repositories

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/livetest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/argotest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/fluxtest"
)

// These tests deploy public repositories, which are not committed, through the real controllers. docs/preview.md says how to get them.

// checkout copies a repository, so that a test can drop a folder from it.
func checkout(t *testing.T, name string) string {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(filepath.Join(os.Getenv("UPSTREAM_REPOSITORIES"), name))); err != nil {
		t.Fatalf("UPSTREAM_REPOSITORIES must name a folder with a clone of %s: %v", name, err)
	}
	return folder
}

func output(t *testing.T, program string, args ...string) string {
	return testcluster.NewShell(t).Exits(t, 0, program, args...).Stdout
}

// previewCommit checks that the renders as they are change nothing, and then holds the preview of the next ones to what commit does.
func previewCommit(t *testing.T, cluster *testcluster.Cluster, now, next map[string]string, commit func()) {
	preview := func(renders map[string]string) *trial {
		folder := t.TempDir()
		tr := &trial{change: &change{command: []string{"sync", "-f", folder, "--each"}}, shell: cluster.Shell(t)}
		for name, render := range renders {
			must(t, os.WriteFile(filepath.Join(folder, name+".yaml"), []byte(render), 0o600))
		}
		tr.code, tr.preview = tr.run(t)
		return tr
	}
	if same := preview(now); same.code != 0 || len(same.preview.Objects) > 0 {
		t.Errorf("unchanged renders exit with %d, and reach %v", same.code, same.preview.Objects)
	}
	before, dropped := livetest.Read(t, cluster), preview(next)
	t.Log(dropped.shell.Run(t, "kubectl-owner", append([]string{"preview"}, dropped.command...)...).Stdout)
	commit()
	var counted tally
	counted.compare(t, cluster, before, []*trial{dropped})
	if t.Log(&counted); counted.gone == 0 {
		t.Error("the commit deleted nothing")
	}
}

func TestArgoCDExampleApps(t *testing.T) {
	argotest.Prepare(t)
	testcluster.Tool(t, "helm4")
	testcluster.InOwnNetwork(t, func() {
		source, cluster, repository := checkout(t, "argocd-example-apps"), testcluster.New(t), argotest.NewRepository(t)
		cluster.StartControllers(t)
		argo := argotest.Start(t, cluster)
		argo.Install(t, argotest.Installation{Namespace: "argocd"})
		root := func(children ...string) string {
			return output(t, "helm4", "template", source+"/apps", "--set", "config.spec.source.repoURL="+repository.URL+",config.spec.source.targetRevision=main",
				"--set-json", `applications=[{"name":"`+strings.Join(children, `"},{"name":"`)+`"}]`)
		}
		children := []string{"helm-guestbook", "kustomize-guestbook", "sock-shop"}
		folders := map[string]string{
			"root": root(children...), "helm-guestbook": output(t, "helm4", "template", "guestbook", source+"/helm-guestbook"),
			"kustomize-guestbook": output(t, "kubectl", "kustomize", source+"/kustomize-guestbook"), "sock-shop": output(t, "kubectl", "kustomize", source+"/sock-shop"),
		}
		repository.Commit(t, folders)
		cluster.Load(t, repository.Application("argocd", "root", "argocd", "", "syncPolicy: {automated: {prune: true}}"))
		now := map[string]string{"root": folders["root"]}
		argo.Sync(t, repository, argotest.SyncOptions{}, "root")
		for _, child := range children {
			now["example."+child] = folders[child]
			argo.Sync(t, repository, argotest.SyncOptions{}, "example."+child)
		}
		cluster.Settle(t)
		next := map[string]string{"root": root(children[:2]...)}
		previewCommit(t, cluster, now, next, func() {
			repository.Commit(t, next)
			argo.Sync(t, repository, argotest.SyncOptions{}, "root")
		})
	})
}

func TestFluxRepositories(t *testing.T) {
	fluxtest.Run(t, func(f *fluxtest.Flux) {
		f.StartControllers(t)
		f.Load(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: helmrepositories.source.toolkit.fluxcd.io},
  spec: {group: source.toolkit.fluxcd.io, scope: Namespaced, names: {kind: HelmRepository, plural: helmrepositories},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
		for _, repository := range []struct{ name, overlay, dropped, other string }{
			{"podinfo", "deploy/overlays/production", "../../bases/database", "deploy/overlays/staging"},
			{"flux2-kustomize-helm-example", "infrastructure/controllers", "cert-manager.yaml", "apps/production"},
		} {
			t.Run(repository.name, func(t *testing.T) {
				source, changed, other := checkout(t, repository.name), repository.name+"-changed", repository.name+"-other"
				render := func() map[string]string {
					return map[string]string{
						changed: output(t, "kubectl", "kustomize", filepath.Join(source, repository.overlay)),
						other:   output(t, "kubectl", "kustomize", filepath.Join(source, repository.other)),
					}
				}
				commit := func(renders map[string]string) {
					f.Commit(t, repository.name, renders)
					f.AwaitReady(t, changed, other)
				}
				now := render()
				f.Commit(t, repository.name, now)
				f.Load(t, fluxtest.Kustomization(changed, repository.name, changed, "prune: true")+fluxtest.Kustomization(other, repository.name, other, "prune: true"))
				f.AwaitReady(t, changed, other)
				f.Cluster.Settle(t)

				path := filepath.Join(source, repository.overlay, "kustomization.yaml")
				listed, err := os.ReadFile(path)
				must(t, err)
				lines := slices.DeleteFunc(strings.Split(string(listed), "\n"), func(line string) bool { return strings.HasSuffix(line, repository.dropped) })
				must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
				next := render()
				previewCommit(t, f.Cluster, now, next, func() { commit(next) })
			})
		}
	})
}
