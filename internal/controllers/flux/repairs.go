package flux

import (
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// HelmReleaseNeed is what Veto reads, of every HelmRelease.
var HelmReleaseNeed = helmReleaseDetail.Need

// HelmReleaseNamespace is where the object's labels say that its HelmRelease is, or "".
func HelmReleaseNamespace(o *inventory.Object) string { return labelled(helmReleaseKind, o).Namespace }

// Veto refuses to edit the current record of a release that helm-controller manages, or may. That answers with an upgrade,
// which adopts the object again. If the upgrade fails and is rolled back, or the chart then drops the object, it is deleted.
func Veto(inv *inventory.Inventory) helm.Veto {
	managed, unread := map[helm.Store]*inventory.Object{}, map[string]bool{}
	for o := range inv.EachOfKind(helmReleaseKind) {
		if h, collected := helmReleaseDetail.Of(o); !collected {
			unread[o.Namespace] = true
		} else if h.Spec.KubeConfig == nil {
			for _, t := range []target{h.installed(o), h.Spec.target(o)} {
				managed[helm.Store{Driver: graph.Secret, Namespace: t.storage, Name: t.Name}] = o
			}
		}
	}
	served := inv.Catalog.Resource(helmReleaseKind) != nil || inv.Catalog.GroupFailed(helmGroup)
	return func(release *helm.Release, o *inventory.Object) (reason, remedy string) {
		if by := managed[release.Store]; by != nil {
			keep := text.Command(slices.Concat([]string{"kubectl", "annotate", "--overwrite"}, o.Ref().Args(), []string{"helm.sh/resource-policy=keep"})...)
			return fmt.Sprintf("release %s is managed by %s, and helm-controller answers an edit of its record with an upgrade that takes the object back. "+
				"Instead, mark the object with helm.sh/resource-policy=keep, then commit a change that takes it out of that release's chart, "+
				"and once Flux has upgraded the release run this again", release, by), keep
		}
		for _, namespace := range []string{release.Store.Namespace, HelmReleaseNamespace(o)} {
			if served && release.Store.Driver == graph.Secret && namespace != "" &&
				(unread[namespace] || !inv.Covers(inventory.Scope{GroupKind: helmReleaseKind, Namespace: namespace})) {
				return fmt.Sprintf("the HelmReleases in namespace %s could not be read, and Flux would undo the edit if one of them manages release %s", namespace, release), ""
			}
		}
		return "", ""
	}
}
