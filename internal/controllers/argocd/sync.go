package argocd

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// sync is one Application's, with the manifests that it is given.
type sync struct {
	*application
	e *controller.Effects
	// targets are the manifests that the live objects are compared with, which hooks are not.
	targets, hooks map[inventory.Key]controller.Manifest
	members        []member
	// obstacle says what may keep the sync from being carried out, or is "".
	obstacle string
	// unconfirmed is an object with Prune=confirm, at which the sync stops.
	unconfirmed *inventory.Object
	// changes says that the manifests are known to differ from what is live, so that an automated sync does start.
	changes bool
}

func applicationSynced(e *controller.Effects, request controller.Sync) {
	if request.OneOfAll {
		noteUnrenderedSiblings(e, request.Application)
	}
	a, collected := load(e, request.Application, true)
	if !collected {
		return
	}
	var race string
	var early *application
	if next := writtenBy(e, a.Key(), nil); next != nil {
		was := a
		// With the same source, it can see the commit before its parent has applied its new spec.
		if a = a.rewritten(e, next.Body); a.SourceDigest == was.SourceDigest && !a.prunesLike(was) {
			if race = a.unlessHealing(); was.Spec.SyncPolicy.prunes() && was.cluster() == a.cluster() {
				early = was
			}
		}
	}
	a.atDestination(e, func(e *controller.Effects) {
		if early != nil {
			early.newSync(e, request.Manifests).pruneExtra("if it syncs before it is given its new spec")
		}
		s := a.newSync(e, request.Manifests)
		s.pruneExtra(race)
		s.apply()
	})
}

func (a *application) prunesLike(other *application) bool {
	return reflect.DeepEqual(a.Spec.SyncPolicy, other.Spec.SyncPolicy) && a.projectName() == other.projectName()
}

// unlessHealing is the condition on a prune that a new spec allows. Only self-healing syncs a revision twice.
func (a *application) unlessHealing() string {
	if policy := a.Spec.SyncPolicy; !policy.prunes() || policy.Automated.SelfHeal {
		return ""
	}
	return "with this commit or the next commit"
}

func (a *application) newSync(e *controller.Effects, manifests []controller.Manifest) *sync {
	s := &sync{application: a, e: e, targets: map[inventory.Key]controller.Manifest{}, hooks: map[inventory.Key]controller.Manifest{}, members: a.search(e)}
	for _, manifest := range manifests {
		switch key := keyOf(e.Inventory, manifest.Object, a.Spec.Destination.Namespace); {
		case a.argo.excludes(key.GroupKind, a.serverURL()):
		case isHook(manifest.Object):
			s.hooks[key] = manifest
		default:
			s.targets[key] = manifest
		}
	}
	s.obstacle = s.findObstacle()
	return s
}

func (s *sync) pruneExtra(condition string) {
	s.prune(func(m member) bool { _, stays := s.targets[m.Key()]; return stays }, len(s.targets) == 0, condition)
}

// rewritten is the Application once its parent has applied that manifest of it.
func (a *application) rewritten(e *controller.Effects, body []byte) *application {
	facts, err := readApplication(body)
	if err != nil {
		e.Gaps = append(e.Gaps, e.Unmodelled(a.Object, "in the manifest of "+a.String()+", "+err.Error()))
		return a
	}
	facts.Status, facts.Whole, facts.Paused = a.Status, a.Whole, facts.Paused || a.Paused
	next := &application{Object: a.Object, applicationFacts: facts, argo: a.argo}
	next.project = projectOf(e, next, true)
	return next
}

func sortedKeys(manifests map[inventory.Key]controller.Manifest) []inventory.Key {
	return slices.SortedFunc(maps.Keys(manifests), func(a, b inventory.Key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group))
	})
}

// findObstacle looks for what makes Argo CD refuse or put off a whole sync. Someone can remove it, so it spares nothing for certain.
func (s *sync) findObstacle() string {
	catalog := &s.e.Inventory.Catalog
	switch {
	case s.idle() != "":
		return "but not while " + s.idle()
	case s.Terminating():
		return "though it starts no sync of an Application that is being deleted"
	case s.project.spec != nil && len(s.project.spec.SyncWindows) > 0:
		return "when the sync windows of AppProject " + s.project.name + " allow"
	}
	keys := sortedKeys(s.targets)
	defines := slices.ContainsFunc(keys, func(key inventory.Key) bool { return key.GroupKind == graph.CRD })
	for _, key := range keys {
		name := inventory.Ref{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}.String()
		served := catalog.Resource(key.GroupKind) != nil
		switch live := s.e.Inventory.Get(key); {
		case !served && !defines && catalog.Discovered:
			return "unless the sync fails on " + name + ", whose kind is not served"
		case served && s.project.forbids(key, s.serverURL()):
			return "unless the sync fails on " + name + ", which AppProject " + s.project.name + " does not permit"
		case live != nil && s.Spec.SyncPolicy.SyncOptions.has("FailOnSharedResource=true") && s.isAnothers(live):
			return "unless the sync fails on " + name + ", which another Application tracks"
		}
	}
	return ""
}

func (s *sync) isAnothers(o *inventory.Object) bool {
	instance := cmp.Or(markOf(o, ""), markOf(o, cmp.Or(s.argo.LabelKey, defaultLabel)))
	return instance != "" && !slices.Contains(s.instances(), instance)
}

// onPrune is the verdict on a member that is not in the manifests, in a sync that prunes.
func (a *application) onPrune(m member) verdict {
	managedNamespace := m.GroupKind() == graph.Namespace && m.Name == a.Spec.Destination.Namespace && a.Spec.SyncPolicy.ManagedNamespaceMetadata != nil
	switch {
	case m.ignored != "":
		return left(m.ignored)
	case m.copied:
		return left("its tracking annotation is a copy of another object's")
	case isHook(m.Object) || skipped(m.Object):
		return left("it does not prune hooks")
	case managedNamespace:
		return left("it is the namespace of managedNamespaceMetadata")
	case optionsOf(m.Object).has("Prune=false"):
		return left("the sync option Prune=false")
	}
	if v := sparedIf(a.option(m, "Prune", "false"), "Prune=false on the Application", "3.4"); v.deleted != yes {
		return v
	}
	return byTracking(m)
}

func (s *sync) prunePolicy() metav1.DeletionPropagation {
	switch options := s.Spec.SyncPolicy.SyncOptions; {
	case options.has("PrunePropagationPolicy=background"):
		return metav1.DeletePropagationBackground
	case options.has("PrunePropagationPolicy=orphan") && !options.has("PrunePropagationPolicy=foreground"):
		return metav1.DeletePropagationOrphan
	default:
		return metav1.DeletePropagationForeground
	}
}

// prune deletes the members that do not stay in the manifests. Empty says that there are none.
func (s *sync) prune(stays func(member) bool, empty bool, condition string) {
	e, policy := s.e, s.Spec.SyncPolicy
	extra := slices.DeleteFunc(slices.Clone(s.members), stays)
	verdicts := make(map[*inventory.Object]verdict, len(extra))
	for _, m := range s.members {
		verdicts[m.Object] = left("it is in the manifests")
	}
	for _, m := range extra {
		v := s.onPrune(m)
		verdicts[m.Object] = v.unless(s.moves(e, m, v))
	}
	startsItself := policy.prunes() && (!empty || policy.Automated.AllowEmpty)
	// A claim comes up for pruning only once its StatefulSet has gone, and this sync may be over by then.
	later := "in this sync or the next one that prunes"
	if startsItself && policy.Automated.SelfHeal {
		later = ""
	}
	afterSets(e, extra, verdicts, s.prunePolicy(), later)

	for _, m := range extra {
		outOfSync := m.tracked == yes && m.ignored == "" && m.set == nil && !m.copied && !isHook(m.Object) && !skipped(m.Object) && !ignoresExtraneous(m.Object)
		s.changes = s.changes || outOfSync && startsItself && verdicts[m.Object].deleted != no
		if s.unconfirmed == nil && verdicts[m.Object].deleted != no && s.option(m, "Prune", "confirm") != no {
			s.unconfirmed = m.Object
		}
	}
	s.noteChanges()
	switch condition = cmp.Or(s.obstacle, condition); {
	case condition != "":
	case !policy.prunes():
		condition = "once someone syncs with pruning"
	case empty && !policy.Automated.AllowEmpty:
		condition = "once someone syncs with pruning: without allowEmpty, no automated sync removes everything"
	case s.unconfirmed != nil:
		condition = s.confirmation()
	case !s.changes:
		condition = ifSynced
	}
	d := deletes{e: e, app: s.application, action: "Argo CD prunes it from " + s.String(), policy: s.prunePolicy()}
	inItsWave := s.afterEarlierWaves(slices.DeleteFunc(slices.Clone(extra), func(m member) bool { return verdicts[m.Object].deleted == no }))
	for _, m := range extra {
		// What is left, and was not in the manifests before either, is no news.
		if v := verdicts[m.Object]; v.deleted != no || m.listed() {
			d.add(m, v.unless(cmp.Or(condition, inItsWave(m))))
		}
		if v := verdicts[m.Object]; v.deleted != no && d.policy == metav1.DeletePropagationOrphan {
			s.pruneOrphans(m.Object)
		}
	}
}

func (s *sync) confirmation() string {
	if s.unconfirmed == nil {
		return ""
	}
	return "once someone confirms the pruning of " + s.unconfirmed.String()
}

const ifSynced = "if anything in the commit makes it sync"

func ignoresExtraneous(o *inventory.Object) bool {
	return slices.Contains(splitList(o.Annotations.Get("argocd.argoproj.io/compare-options")), "IgnoreExtraneous")
}

// pruneOrphans follows the dependents that have the instance label: once they have lost their owner, they are pruned in their turn.
func (s *sync) pruneOrphans(owner *inventory.Object) {
	t := s.tracker(marksIndex.Of(s.e.View), nil)
	d := deletes{e: s.e, app: s.application, action: "Argo CD prunes it from " + s.String(), policy: metav1.DeletePropagationOrphan}
	seen := map[*inventory.Object]bool{owner: true}
	for queue := []*inventory.Object{owner}; len(queue) > 0; queue = queue[1:] {
		for _, o := range s.e.Graph.Dependents(queue[0]) {
			m := t.judge(s.e, member{Object: o})
			if _, stays := s.targets[o.Key()]; m.tracked != no && !m.copied && !stays && !seen[o] {
				seen[o], queue = true, append(queue, o)
				d.add(m, deleted.unless("in a sync after it is orphaned"))
			}
		}
	}
}
