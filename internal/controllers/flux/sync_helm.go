package flux

import (
	"cmp"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// helmReleaseSynced upgrades the release to the manifests, which are what helm template gives.
func helmReleaseSynced(e *controller.Effects, s controller.Sync) {
	o := s.Application
	h, collected := controller.Read(e, helmReleaseDetail, o)
	if !collected || o.Terminating() {
		return
	}
	next := afterCommit(e.View, o, h, readHelmRelease)
	c := commitOf(e.View)
	a := applier{Effects: e, application: o, doubt: c.mayDeleteFirst(e.View, o)}
	if h.Spec.Suspend || next.Spec.Suspend {
		a.doubt = untilResumed
	}
	if a.reinstalls(o, h, next) {
		a.doubt = "the new chart may reach it before its new spec does"
	}
	if h.Spec.KubeConfig != nil {
		e.DeletesElsewhere(o, remoteCluster)
		return
	}
	if next.Reshapes {
		const why = "its manifests lack the patches of its postRenderers, which bear on what is deleted"
		e.Gaps, a.doubt = append(e.Gaps, e.Unmodelled(o, "the upgrade of "+o.String()+" cannot be followed: "+why)), cmp.Or(a.doubt, why)
	}
	installed := h.installed(o)
	release := readRelease(true, e, installed)
	if release == nil {
		return
	}
	r := removal{Effects: e, application: o, cause: "as it leaves the manifests of " + o.String(), doubt: a.doubt}
	manifest, err := helmManifest(s.Manifests)
	var op helm.Operation
	if err == nil {
		op, err = release.UpgradeUnlocked(manifest)
	}
	if err != nil {
		e.Gaps = append(e.Gaps, e.Unmodelled(o, "the upgrade of "+o.String()+" cannot be followed: "+err.Error()))
		return
	}
	ix := releases.Of(e.View)
	op = op.By(client(installed.Namespace, next.Spec.Upgrade.DisableHooks))
	if len(ix.Obstacles(op)) > 0 {
		r.doubt = cmp.Or(r.doubt, "the upgrade fails for as long as a kind in the release is not served")
	}
	deletes, unseen := ix.Deletes(op)
	e.Members(o, unseen, true)
	for _, d := range deletes {
		if d.Reason == helm.ReplacedByHook {
			r.replaceByHook(d.Object)
		} else {
			r.remove(d.Object, "", false)
		}
	}
	r.noteKept(release, manifest, installed.Namespace)
	r.update(op)
	for _, manifest := range c.of[o] {
		if isApplication(manifest.key) {
			a.apply(manifest)
		} else if live, unseen := a.Lookup(manifest.key); unseen != nil {
			a.findInput(manifest.key)
		} else if a.changeInput(manifest, live); live != nil {
			a.Rewrite(controller.Rewritten{Object: live, Body: manifest.Body})
		}
	}
}

// noteKept covers the objects that leave the manifest, and that a live annotation spares.
func (r removal) noteKept(release *helm.Release, next helm.Manifest, namespace string) {
	ix := releases.Of(r.View)
	listed, _ := release.Listed()
	staying := ix.Keys(next, namespace)
	for i, key := range ix.Keys(listed, namespace) {
		live := r.Inventory.Get(key)
		if live == nil || !keptByHelm(live) || slices.Contains(staying, key) {
			continue
		}
		const why = resourcePolicy + " is keep"
		stripped := !listed.Objects[i].Keep && slices.ContainsFunc(commitOf(r.View).renderings[key], func(to rendering) bool {
			return to.by.GroupKind() == kustomizationKind && !keptByHelm(to.Object)
		})
		if stripped {
			r.remove(live, why+", but the Kustomization that it moves to removes that mark if kubectl set it", true)
		} else {
			r.remove(live, why, false)
		}
	}
}

func helmManifest(manifests []controller.Manifest) (helm.Manifest, error) {
	if len(manifests) == 0 {
		return helm.Manifest{}, nil
	}
	rendered := make([]helm.Rendered, len(manifests))
	for i, m := range manifests {
		rendered[i].JSON = m.Body
	}
	return helm.FromRendered(rendered)
}

// hookMachinery are the kinds that a hook's last run leaves behind, and that hold nothing.
var hookMachinery = []string{"Job", "Pod", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}

// replaceByHook is only possible, since manifests do not show whether there is an upgrade at all.
func (r removal) replaceByHook(o *inventory.Object) {
	if o.Annotations.Has("helm.sh/hook") && slices.Contains(hookMachinery, o.Type.Kind) {
		return
	}
	r.cause, r.doubt = "in an upgrade of "+r.application.String(), helm.ReplacedByHook
	r.remove(o, "", false)
	r.Callouts = append(r.Callouts, controller.Callout{
		Object: o.Ref(), Hazard: controller.Replaced,
		Message: o.String() + " is deleted and made again by any upgrade of " + r.application.String() + ", which has a hook of that name.",
	})
}

// update adds the upgrade's changes of specs.
func (r removal) update(op helm.Operation) {
	ix := releases.Of(r.View)
	for _, o := range r.Members(r.application, ix.Updatable(op), true) {
		controller.Read(r.Effects, controller.SpecDetail, o)
	}
	for _, scope := range ix.ClaimScopes(op) {
		r.Requires(scope)
	}
	updates, gaps := ix.Updates(op, nil)
	for _, u := range updates {
		u.Possible = r.doubt != ""
		r.Causes = append(r.Causes, u)
	}
	r.Gaps = append(r.Gaps, gaps...)
}

// reinstalls uninstalls the release if the new spec names another, and reports whether that is certain to be what it does.
func (a applier) reinstalls(o *inventory.Object, h, next helmRelease) bool {
	latest, recorded := h.latest()
	if !recorded {
		return false
	}
	r := removal{Effects: a.Effects, application: o, doubt: a.doubt}
	if h.Spec.Suspend || next.Spec.Suspend {
		r.doubt = untilResumed
	}
	installed, wanted, chart := h.installed(o), next.Spec.target(o), next.Spec.Chart.Spec
	var changed string
	certain := true
	switch {
	case installed.storage != wanted.storage:
		changed = "storage namespace"
	case installed.Namespace != wanted.Namespace:
		changed = "target namespace"
	case installed.Name != wanted.Name:
		changed = "release name"
	case next.Spec.Upgrade.ChartNameChangeStrategy == "InPlaceUpdate":
		return false
	case (chart.Chart == h.Spec.Chart.Spec.Chart || chart.Chart == "" || chart.Chart == latest.ChartName) && !a.mayChangeChart(o, h, next, latest.ChartName):
		return false
	default:
		// Elsewhere than in a Helm repository, spec.chart is a path, and only the chart itself has its name.
		if changed, certain = "chart", chart.SourceRef.Kind == "HelmRepository"; !certain {
			r.doubt = cmp.Or(r.doubt, "it does if the new chart has another name")
		}
	}
	if h.Spec.KubeConfig != nil {
		a.DeletesElsewhere(o, remoteCluster)
		return true
	}
	r.doubt = cmp.Or(r.doubt, commitOf(a.View).parentHeldUp(a.Effects, o))
	r.cause = "as a new " + changed + " makes " + o.String() + " uninstall its release"
	h.Spec = next.Spec
	for _, member := range r.uninstall(h) {
		a.Callouts = append(a.Callouts, controller.Callout{
			Object: member.Ref(), Hazard: controller.Replaced,
			Message: member.String() + " goes, since a new " + changed + " makes " + o.String() + " uninstall its release and install it afresh.",
		})
	}
	return certain
}
