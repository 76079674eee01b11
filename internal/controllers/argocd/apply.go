package argocd

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file is what a sync deletes by applying manifests, rather than by pruning.

// appliedDetail has the fields of a Spec that were last applied, which go back to their defaults if a manifest drops them.
var appliedDetail = inventory.NewDetail(
	inventory.Need{Name: "argocd-applied", Kinds: controller.SpecDetail.Kinds, Filter: func(o *inventory.Object) bool { return len(o.Owners) == 0 }},
	func(body []byte) (controller.Spec, error) {
		managers := controller.FieldManagersOf(body)
		serverSide := func(m controller.FieldManager) bool {
			return m.Manager == "argocd-controller" && m.Operation == string(metav1.ManagedFieldsOperationApply)
		}
		if slices.ContainsFunc(managers, serverSide) {
			return controller.OwnedSpec(body, managers, serverSide)
		}
		applied, _ := controller.SpecOf(controller.LastApplied(body)) // empty if there is none
		return applied, nil
	})

// forcedDetail is collected only of an object with Force=true.
var forcedDetail = inventory.NewDetail(
	inventory.Need{Name: "argocd-forced", Kinds: controller.ImmutableKinds, Filter: func(o *inventory.Object) bool { return optionsOf(o).has("Force=true") }},
	controller.ForcedOf)

// ignoredFields is an entry of ignoreDifferences.
type ignoredFields struct {
	Group       string   `json:"group,omitempty"`
	Kind        string   `json:"kind"`
	Namespace   string   `json:"namespace,omitempty"`
	Name        string   `json:"name,omitempty"`
	Pointers    []string `json:"jsonPointers,omitempty"`
	Expressions []string `json:"jqPathExpressions,omitempty"`
}

func (a *application) ignoresReplicas(o *inventory.Object) bool {
	return slices.ContainsFunc(a.Spec.IgnoreDifferences, func(f ignoredFields) bool {
		return min(matches(f.Group, o.Type.Group), matches(f.Kind, o.Type.Kind)) == yes &&
			cmp.Or(f.Name, o.Name) == o.Name && cmp.Or(f.Namespace, o.Namespace) == o.Namespace &&
			(slices.Contains(f.Pointers, "/spec/replicas") || slices.Contains(f.Expressions, ".spec.replicas"))
	})
}

// noteChanges looks for a manifest that is new, or whose Spec differs from the one that was last applied.
func (s *sync) noteChanges() {
	for key, manifest := range s.targets {
		live, unseen := s.e.Lookup(key)
		if live == nil {
			s.changes = s.changes || unseen == nil && !skipped(manifest.Object)
		} else if applied, collected := appliedDetail.Of(live); collected && applied.Replicas != nil && !s.ignoresReplicas(live) {
			next, _ := controller.SpecOf(manifest.Body) // update reports a manifest that cannot be read
			s.changes = s.changes || !reflect.DeepEqual(applied.Replicas, next.Replicas)
		}
	}
}

func (s *sync) apply() {
	for _, key := range sortedKeys(s.targets) {
		manifest := s.targets[key]
		if skipped(manifest.Object) || key.Name == "" {
			continue
		}
		live := s.e.Find(key)
		if live != nil && s.replace(live, manifest) {
			continue
		}
		switch {
		case slices.Contains(controller.SpecDetail.Kinds, key.GroupKind):
			s.update(key, live, manifest)
		case live != nil && key.GroupKind == applicationKind:
			childRewritten(s.e, live, manifest)
		case live != nil && key.GroupKind == setKind:
			setRewritten(s.e, live, manifest)
		case live != nil:
			s.e.Rewrite(controller.Rewritten{
				Object: live, Body: manifest.Body, KeepsReplicas: s.ignoresReplicas(live) && s.Spec.SyncPolicy.SyncOptions.has("RespectIgnoreDifferences=true"),
			})
		}
	}
	for _, key := range sortedKeys(s.hooks) {
		if key.Name == "" { // a generated name is new each time
			continue
		}
		if live := s.e.Find(key); live != nil {
			s.rerun(live, s.hooks[key])
		}
	}
}

func (s *sync) replaces(own syncOptions) bool {
	return own.has("Replace=true") || s.Spec.SyncPolicy.SyncOptions.has("Replace=true")
}

// replace follows Force=true, and reports whether the object is certain to be made anew.
func (s *sync) replace(live *inventory.Object, manifest controller.Manifest) bool {
	own, inherited := optionsOf(manifest.Object), s.Spec.SyncPolicy.SyncOptions
	onLive := slices.DeleteFunc(optionsOf(live), func(option string) bool { return option != "Force=true" && option != "Replace=true" || own.has(option) })
	if honoured := s.argo.atLeast(version.MajorMinor(3, 3)); len(onLive) > 0 && honoured != no {
		if own = append(own, onLive...); honoured == maybe {
			doubting := *s
			doubting.obstacle, s = cmp.Or(s.obstacle, "if Argo CD is 3.3 or later, and so takes the option from the live object"), &doubting
		}
	}
	replaces := s.replaces(own)
	serverSide := own.has("ServerSideApply=true") || inherited.has("ServerSideApply=true") && !own.has("ServerSideApply=false")
	switch {
	case !own.has("Force=true"):
	case !replaces && !serverSide:
		return s.force(live, manifest)
	case !replaces, live.GroupKind() == graph.CRD, live.GroupKind() == graph.Namespace:
	case inherited.has("ApplyOutOfSyncOnly=true"):
		s.recreate(live, "has the sync options Replace=true and Force=true", "if its manifest has changed")
	default:
		return s.recreate(live, "has the sync options Replace=true and Force=true", "")
	}
	return false
}

// force follows an apply that deletes the object if the server refuses it, and reports whether that is certain.
func (s *sync) force(live *inventory.Object, manifest controller.Manifest) bool {
	const because = "has the sync option Force=true"
	if forcedDetail.Applies(live) {
		f, collected := controller.ReadIf(false, s.e, forcedDetail, live)
		if field := f.Live.Changed(live.GroupKind(), manifest.Body); field != "" {
			s.changes = true
			return s.recreate(live, because+", and its "+field+" is immutable", "")
		} else if collected && !f.Live.Sealed && f.Applied.Dropped(live.GroupKind(), manifest.Body) == "" {
			return false
		}
	}
	return s.recreate(live, because, "if the server refuses the change, as for an immutable field")
}

// rerun follows a hook whose last run is still there.
func (s *sync) rerun(live *inventory.Object, manifest controller.Manifest) {
	phases := slices.DeleteFunc(phasesOf(manifest.Object), func(phase string) bool { return !slices.Contains(hookPhases, phase) })
	if len(phases) == 0 {
		return
	}
	written, _ := inventory.Fields[metav1.PartialObjectMetadata](manifest.Body) // the manifest was read from it
	policies := strings.ToLower(strings.ReplaceAll(
		written.Annotations["argocd.argoproj.io/hook-delete-policy"]+written.Annotations["helm.sh/hook-delete-policy"], "-", ""))
	var condition string
	onlyOnFailure := strings.Contains(policies, "hookfailed") && !strings.Contains(policies, "hooksucceeded") && !strings.Contains(policies, "beforehookcreation")
	if onlyOnFailure || slices.Equal(phases, []string{"SyncFail"}) {
		condition = "if the sync fails"
	}
	s.recreate(live, "is a hook", condition)
}

// recreate deletes an object that the sync makes again, and reports whether that is certain.
func (s *sync) recreate(live *inventory.Object, because, condition string) (certain bool) {
	if condition = cmp.Or(s.obstacle, s.confirmation(), condition); condition == "" && !s.changes {
		condition = ifSynced
	}
	d := deletes{e: s.e, app: s.application, action: "Argo CD replaces it in a sync of " + s.String(), policy: metav1.DeletePropagationBackground}
	if isHook(live) {
		d.policy = s.prunePolicy()
	}
	d.add(member{Object: live}, deleted.unless(condition))
	s.e.Callouts = append(s.e.Callouts, controller.Callout{
		Object: live.Ref(), Hazard: controller.Replaced, Message: "It " + because + ", so Argo CD deletes it and makes a new one" + strings.TrimSuffix(", "+condition, ", ") + ".",
	})
	return condition == ""
}

func (s *sync) update(key inventory.Key, live *inventory.Object, manifest controller.Manifest) {
	e := s.e
	next, err := controller.SpecOf(manifest.Body)
	switch {
	case err != nil:
		e.Gaps = append(e.Gaps, e.Unmodelled(s.Object, "in the manifest of "+manifest.Object.String()+", "+err.Error()))
		return
	case live == nil && key.GroupKind == controller.Autoscaler:
		e.Causes = append(e.Causes, controller.Creation(key, next))
		return
	case live == nil, e.Steady(live, next):
		return
	}
	before := appliedDetail
	if s.replaces(optionsOf(manifest.Object)) {
		before = controller.SpecDetail // a replace resets every field that the manifest lacks
	}
	u := controller.Update{Object: live, To: next, Possible: s.obstacle != "" || s.unconfirmed != nil}
	if before.Applies(live) {
		u.From, _ = controller.Read(e, before, live)
	}
	// Ignored replicas are applied all the same, unless that is turned off or nothing starts a sync.
	unchanged := !s.changes && reflect.DeepEqual(u.From.Replicas, u.To.Replicas)
	if s.ignoresReplicas(live) && (unchanged || s.Spec.SyncPolicy.SyncOptions.has("RespectIgnoreDifferences=true")) {
		u.From.Replicas, u.To.Replicas = nil, nil
	}
	u.MayRollOut = next.MountsClaims && e.HasDeletedClaims(live.Namespace)
	e.Causes = append(e.Causes, u)
}

func isSynced(e *controller.Effects, o *inventory.Object) bool {
	return slices.ContainsFunc(e.Syncs, func(s controller.Sync) bool { return s.Application == o })
}

// childRewritten follows a sync that applies the manifest of another Application.
func childRewritten(e *controller.Effects, child *inventory.Object, manifest controller.Manifest) {
	if len(cascading(child.Finalizers)) == 0 && len(cascading(manifest.Object.Finalizers)) > 0 {
		e.Remark(child, "the sync gives it the resources finalizer, so deleting it will from then on delete its objects")
	}
	if isSynced(e, child) {
		return // its own sync goes by the new spec
	}
	was, collected := load(e, child, true)
	if !collected || !was.Whole {
		return
	}
	is := was.rewritten(e, manifest.Body)
	switch {
	case is.SourceDigest != was.SourceDigest || is.Spec.Destination != was.Spec.Destination:
		e.Gaps = append(e.Gaps, e.Unmodelled(child, "the sync changes the source or destination of "+child.String()+", whose new manifests were not given"))
	case is.prunesLike(was) || !is.Spec.SyncPolicy.prunes():
	case !is.deploysTo(e.Inventory):
		e.DeletesElsewhere(child, is.cluster())
	default:
		// Its manifests stay as they are, and what had left them may now be pruned.
		s := &sync{application: is, e: e, members: is.search(e)}
		s.obstacle = s.findObstacle()
		s.prune(member.listed, !slices.ContainsFunc(s.members, member.listed), is.unlessHealing())
	}
}
