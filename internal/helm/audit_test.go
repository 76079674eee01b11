package helm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func summarise(findings []finding.Finding, gaps []inventory.Gap) []string {
	var lines []string
	for _, f := range finding.Sort(findings) {
		lines = append(lines, fmt.Sprintf("%s %s %s by %s/%s", f.Severity, f.Check, f.Object, f.Owner.Namespace, f.Owner.Name))
	}
	for _, gap := range inventory.SortGaps(gaps) {
		lines = append(lines, fmt.Sprintf("gap %s %s", gap.Resource, gap.Reason))
	}
	return lines
}

func TestAudit(t *testing.T) {
	const contested = "error helm-contested ConfigMap shop/x by shop/a"
	for _, test := range []struct {
		name        string
		namespace   string
		dump        bool
		build       func(w world)
		want        []string
		says, omits []string
	}{
		{name: "healthy", build: func(w world) {
			w.revision("shop/a", 1, "superseded", "ConfigMap old")
			w.revision("shop/a", 2, "deployed", "ConfigMap x", "ClusterRole ignored/reader", "Job done", "Pod done")
			w.object("ConfigMap shop/x", "shop/a")
			w.object("ClusterRole reader", "shop/a")
		}},
		{
			name: "adopted", build: func(w world) { w.adopted() }, want: []string{contested},
			says: []string{"shop/a", "shop/b", "'helm upgrade a -n shop'", "'helm rollback a 1 -n shop'", "'helm uninstall a -n shop'"},
		},
		{name: "keep on the object does not stop an uninstall", build: func(w world) {
			w.revision("shop/a", 1, "superseded")
			w.revision("shop/a", 2, "deployed", "ConfigMap x")
			w.revision("shop/b", 1, "deployed", "ConfigMap x")
			w.object("ConfigMap shop/x keep", "shop/b")
		}, want: []string{contested}, says: []string{"helm uninstall"}, omits: []string{"helm upgrade", "helm rollback"}},
		{name: "keep in the manifest stops only an uninstall", build: func(w world) {
			w.revision("shop/a", 1, "deployed", "ConfigMap x keep")
			w.revision("shop/b", 1, "deployed", "ConfigMap x")
			w.object("ConfigMap shop/x", "shop/b")
		}, want: []string{contested}, says: []string{"helm upgrade"}, omits: []string{"helm uninstall", "helm rollback"}},
		{name: "only a failed last revision lists it", build: func(w world) {
			w.revision("shop/a", 9, "deployed")
			w.revision("shop/a", 10, "failed", "ConfigMap x")
			w.revision("shop/b", 1, "deployed", "ConfigMap x")
			w.object("ConfigMap shop/x", "shop/b")
		}, want: []string{contested}, says: []string{"helm rollback a 9", "helm uninstall"}, omits: []string{"helm upgrade"}},
		{name: "only the revision before a failed one lists it", build: func(w world) {
			w.adopted()
			w.revision("shop/a", 3, "failed")
		}, want: []string{contested}, says: []string{"helm upgrade"}, omits: []string{"helm uninstall", "helm rollback"}},
		{name: "the same name in another namespace is another release", build: func(w world) {
			w.revision("one/a", 1, "deployed", "ClusterRole one/reader")
			w.revision("two/a", 1, "deployed", "ClusterRole reader")
			w.object("ClusterRole reader", "two/a")
		}, want: []string{"error helm-contested ClusterRole reader by one/a"}},
		{name: "the ConfigMap driver, stored elsewhere", build: func(w world) {
			w.store("ConfigMap", "flux", newWritten(id("shop/a"), 1, "deployed", manifestOf("ConfigMap x", "Service own")))
			w.revision("shop/b", 1, "deployed", "ConfigMap x")
			w.object("ConfigMap shop/x", "shop/b")
			w.object("Service shop/own", "shop/a")
		}, want: []string{contested}, says: []string{"'HELM_DRIVER=configmap helm uninstall a -n flux'"}},
		{name: "history", build: func(w world) {
			w.revision("shop/a", 1, "superseded", "ConfigMap x")
			w.revision("shop/a", 2, "deployed")
			w.revision("shop/b", 1, "deployed", "ConfigMap x")
			w.object("ConfigMap shop/x", "shop/b")
		}, want: []string{"info helm-rollback-hazard ConfigMap shop/x by shop/a"}, says: []string{"taken back by 'helm rollback a 1 -n shop'"}},
		{name: "an uninstalled release's history", build: func(w world) {
			w.revision("shop/a", 1, "superseded")
			w.revision("shop/a", 2, "uninstalled", "ConfigMap x", "Service deleted")
			w.revision("shop/b", 1, "deployed", "ConfigMap x")
			w.object("ConfigMap shop/x", "shop/b")
		}, want: []string{"info helm-rollback-hazard ConfigMap shop/x by shop/a"}, says: []string{"deleted by 'helm rollback a 1 -n shop'"}},
		{name: "an uninstall that left a deployed revision", build: func(w world) {
			w.revision("shop/a", 1, "deployed", "ConfigMap x", "Service deleted")
			w.revision("shop/a", 2, "uninstalled", "ConfigMap x", "Service deleted")
			w.revision("shop/b", 1, "deployed", "ConfigMap x")
			w.object("ConfigMap shop/x", "shop/b")
		}, want: []string{contested}, says: []string{"helm upgrade"}, omits: []string{"helm uninstall"}},
		{name: "an unannotated object that one release lists", build: func(w world) {
			w.revision("shop/a", 1, "deployed", "ConfigMap x")
			w.object("ConfigMap shop/x", "")
		}},
		{name: "the adoption of an unannotated object, under way", build: func(w world) {
			w.revision("shop/a", 1, "deployed", "ConfigMap x")
			w.revision("shop/b", 1, "pending-install", "ConfigMap x").Created = now.Unix()
			w.object("ConfigMap shop/x", "")
		}},
		{name: "an adoption under way", build: func(w world) {
			w.revision("shop/b", 1, "deployed", "ConfigMap x")
			w.revision("shop/a", 1, "pending-install", "ConfigMap x", "Service soon").Created = now.Add(-time.Minute).Unix()
			w.object("ConfigMap shop/x", "shop/b")
		}},
		{name: "an adoption that is stuck", build: func(w world) {
			w.revision("shop/b", 1, "deployed", "ConfigMap x")
			w.revision("shop/a", 1, "pending-install", "ConfigMap x", "Service soon")
			w.object("ConfigMap shop/x", "shop/b")
		}, want: []string{contested}},
		{name: "an operation under way does not hide an older claim", build: func(w world) {
			w.adopted()
			w.revision("shop/a", 3, "pending-upgrade", "ConfigMap x").Created = now.Unix()
		}, want: []string{contested}},
		{name: "a hook", build: func(w world) {
			w.hooked("shop/a", 1, "deployed", "pre-upgrade", "ConfigMap x")
			w.hooked("other/c", 1, "deployed", "pre-upgrade", "ConfigMap x")
			w.hooked("shop/d", 1, "uninstalled", "pre-upgrade", "ConfigMap x")
			w.revision("shop/b", 1, "deployed", "ConfigMap x")
			w.object("ConfigMap shop/x", "shop/b")
		}, want: []string{"error helm-hook-collision ConfigMap shop/x by shop/a"}, says: []string{"shop/b", "'helm upgrade a -n shop'"}},
		{name: "of older hooks, only a rollback's can run", build: func(w world) {
			w.hooked("shop/a", 1, "superseded", "pre-rollback", "ConfigMap x")
			w.revision("shop/a", 2, "deployed")
			w.hooked("shop/c", 1, "superseded", "pre-upgrade", "ConfigMap x")
			w.revision("shop/c", 2, "deployed")
			w.revision("shop/b", 1, "deployed", "ConfigMap x")
			w.object("ConfigMap shop/x", "shop/b")
		}, want: []string{"info helm-hook-collision ConfigMap shop/x by shop/a"}, says: []string{"'helm rollback a 1 -n shop'"}},
		{name: "a release that is gone", build: func(w world) {
			w.revision("other/gone", 1, "deployed")
			w.object("ConfigMap shop/x", "shop/gone")
			w.object("ConfigMap shop/y keep", "shop/gone")
		}, want: []string{
			"warning helm-release-gone ConfigMap shop/x by shop/gone", "info helm-release-gone ConfigMap shop/y by shop/gone",
		}},
		{
			name: "no records at all", build: func(w world) { w.object("ConfigMap shop/x", "shop/sql") },
			want: []string{"gap secrets not-collected"},
		},
		{name: "records not listed everywhere", namespace: "shop", build: func(w world) {
			w.revision("shop/a", 1, "deployed")
			w.object("ConfigMap shop/x", "shop/flux")
		}, want: []string{"gap configmaps not-collected", "gap secrets not-collected"}},
		{name: "a record that may be the release's", build: func(w world) {
			w.revision("flux/a", 1, "deployed").Details = nil
			w.object("ConfigMap shop/x", "shop/a")
		}, want: []string{"gap secrets not-collected"}},
		{name: "one namespace ignores the others' cluster-scoped objects", namespace: "shop", build: func(w world) {
			w.revision("shop/a", 1, "deployed", "ConfigMap other/x")
			w.object("ClusterRole reader", "other/b")
		}},
		{name: "inherited annotations and helm template", build: func(w world) {
			w.revision("shop/b", 1, "deployed", "Deployment web")
			w.revision("shop/c", 1, "deployed", "Secret made")
			web := w.object("Deployment shop/web", "shop/b")
			w.object("ReplicaSet shop/web-old", "shop/gone", web)
			w.object("Secret shop/made", "shop/b", web)
			w.object("Service shop/templated", "").Labels = inventory.PairsOf(map[string]string{managedByLabel: "Helm"})
			argo := w.object("Service shop/argo", "shop/templated")
			argo.Annotations = argo.Annotations.With("argocd.argoproj.io/tracking-id", "a")
		}},
		{name: "an owner does not hide a contest", build: func(w world) {
			w.revision("shop/a", 1, "deployed", "ConfigMap x")
			w.revision("shop/b", 1, "deployed", "ConfigMap x", "Deployment web")
			w.object("ConfigMap shop/x", "shop/b", w.object("Deployment shop/web", "shop/b"))
		}, want: []string{contested}},
		{name: "missing, also with its CRD", build: func(w world) {
			w.revision("shop/a", 1, "deployed", "ConfigMap x", "ConfigMap x", "Widget w")
		}, want: []string{
			"error helm-kind-unserved Secret shop/sh.helm.release.v1.a.v1 by shop/a", "warning helm-object-missing ConfigMap shop/x by shop/a",
		}},
		{name: "not missing while or after an upgrade drops it", build: func(w world) {
			w.revision("shop/a", 1, "deployed", "ConfigMap x")
			w.revision("shop/a", 2, "pending-upgrade", "ConfigMap x")
			w.revision("shop/b", 1, "deployed", "ConfigMap y")
			w.revision("shop/b", 2, "failed")
			w.revision("shop/c", 1, "uninstalling", "ConfigMap z")
		}},
		{name: "a namespace that is being emptied", build: func(w world) {
			w.object("Namespace shop", "").Deleted = &now
			w.revision("shop/a", 1, "deployed", "ConfigMap x")
			w.object("Service shop/left", "shop/purged")
		}},
		{name: "nothing is said of what could not be confirmed", build: func(w world) {
			w.inv.Doubt(w.adopted().Key())
		}, want: []string{"gap configmaps not-collected"}},
		{name: "a corrupt record hides no older one", build: func(w world) {
			w.adopted()
			w.fill(w.revision("shop/a", 3, "failed"), []byte("%%%"))
		}, want: []string{contested, "warning helm-record-unreadable Secret shop/sh.helm.release.v1.a.v3 by shop/a"}},
		{name: "a dump proves no absence", dump: true, build: func(w world) {
			w.revision("shop/a", 1, "deployed", "ClusterRole reader", "Service absent")
			w.revision("shop/b", 1, "deployed")
			w.object("ClusterRole reader", "shop/b")
		}, want: []string{"error helm-contested ClusterRole reader by shop/a", "gap services not-in-dump"}},
		{name: "a redacted dump", dump: true, build: func(w world) {
			w.fill(w.revision("shop/a", 1, "deployed"), nil)
		}, want: []string{"gap secrets not-collected"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, test.namespace)
			if test.dump {
				w = newDump(t)
			}
			test.build(w)
			findings, gaps := NewIndex(w.inv).Audit()
			if diff := cmp.Diff(test.want, summarise(findings, gaps), cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("(-want +got):\n%s", diff)
			}
			for _, phrase := range slices.Concat(test.says, test.omits) {
				if strings.Contains(findings[0].Message, phrase) != slices.Contains(test.says, phrase) {
					t.Errorf("wrong about %q: %s", phrase, findings[0].Message)
				}
			}
		})
	}
}
