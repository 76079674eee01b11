package argocd

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/kubernetes"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	trackingAnnotation     = "argocd.argoproj.io/tracking-id"
	installationAnnotation = "argocd.argoproj.io/installation-id"
	defaultLabel           = "app.kubernetes.io/instance"
	chartLabel             = "argocd.argoproj.io/instance" // what Argo CD's Helm chart sets instead
)

// trackingID reads INSTANCE:GROUP/KIND:NAMESPACE/NAME. Copied says that it names another object than the one that has it.
func trackingID(o *inventory.Object) (instance string, copied bool) {
	id := o.Annotations.Get(trackingAnnotation)
	if id == "" {
		return "", false
	}
	instance, rest, _ := strings.Cut(id, ":")
	kind, place, _ := strings.Cut(rest, ":")
	namespace, name, _ := strings.Cut(place, "/")
	if strings.Count(kind, "/") != 1 || strings.Count(place, "/") != 1 {
		return "", false
	}
	return instance, kind != o.Type.Group+"/"+o.Type.Kind || name != o.Name || o.Namespace != "" && namespace != o.Namespace
}

// marks finds objects that have no owner by the instance that a label names or, under the key "", the tracking annotation.
type marks struct {
	inv   *inventory.Inventory
	byKey map[string]map[string][]*inventory.Object
	sets  map[string][]*inventory.Object
}

var marksIndex = controller.Index[*marks]{Build: func(g *graph.Graph) *marks {
	m := &marks{inv: g.Inventory(), byKey: map[string]map[string][]*inventory.Object{}, sets: map[string][]*inventory.Object{}}
	for _, set := range m.inv.OfKind(controller.StatefulSet) {
		m.sets[set.Namespace] = append(m.sets[set.Namespace], set)
	}
	return m
}}

func markOf(o *inventory.Object, key string) string {
	if key != "" {
		return o.Labels.Get(key)
	}
	instance, _ := trackingID(o)
	return instance
}

func (m *marks) find(key string, instances []string) (found []*inventory.Object) {
	if m.byKey[key] == nil {
		m.byKey[key] = map[string][]*inventory.Object{}
		for _, o := range m.inv.Objects() {
			if instance := markOf(o, key); instance != "" && len(o.Owners) == 0 {
				m.byKey[key][instance] = append(m.byKey[key][instance], o)
			}
		}
	}
	for _, instance := range instances {
		found = append(found, m.byKey[key][instance]...)
	}
	return found
}

// member is an object that an Application lists, or that has its mark.
type member struct {
	*inventory.Object
	// entry is its entry in status.resources, or nil.
	entry *resource
	// tracked says whether its mark names the Application.
	tracked answer
	// label is the key of that mark, unless it is the annotation. Copied says that the annotation names another object.
	label  string
	copied bool
	// ignored says why Argo CD neither deletes nor prunes it, whatever its options.
	ignored string
	// set is the StatefulSet that a claim is named for. Argo CD takes that for its owner, for as long as it exists.
	set *inventory.Object
}

// listed reports whether it was in the manifests when Argo CD last compared them.
func (m member) listed() bool {
	return m.entry != nil && !m.entry.Hook && !m.entry.RequiresPruning && !m.copied
}

// tracker tells which objects are one Application's.
type tracker struct {
	*application
	instances []string
	// byLabel says whether the tracking method is label, and labels are the keys that it may go by.
	byLabel answer
	labels  []string
}

func (a *application) tracker(index *marks, listed map[*inventory.Object]*resource) tracker {
	t := tracker{application: a, instances: a.instances(), labels: []string{cmp.Or(a.argo.LabelKey, defaultLabel)}}
	switch {
	case !a.argo.configured:
		t.byLabel, t.labels = maybe, []string{chartLabel, defaultLabel}
		for o := range listed {
			for key, value := range o.Labels.All() {
				if slices.Contains(t.instances, value) && !slices.Contains(t.labels, key) && !slices.Contains(t.instances, markOf(o, "")) {
					t.labels = append(t.labels, key)
				}
			}
		}
		slices.Sort(t.labels[2:])
	case a.argo.TrackingMethod != "":
		t.byLabel = answerOf(a.argo.TrackingMethod == "label")
	case a.argo.version == nil && len(index.find("", t.instances)) > 0:
		t.byLabel = no // a version whose default is label writes no annotation
	default:
		t.byLabel = yes - a.argo.atLeast(tracksByAnnotation)
	}
	if t.byLabel == no {
		t.labels = nil
	}
	return t
}

// members lists them, sorted, with the names in status.resources that were not read. Objects in namespaces that were not read are missed.
func (a *application) members(e *controller.Effects) (members []member, unseen []inventory.Key) {
	candidates := map[*inventory.Object]*resource{}
	for i, entry := range a.Status.Resources {
		if o, key := e.Lookup(entry.key()); o != nil {
			candidates[o] = &a.Status.Resources[i]
		} else if key != nil {
			unseen = append(unseen, *key)
		}
	}
	index := marksIndex.Of(e.View)
	t := a.tracker(index, candidates)
	keys := t.labels
	if t.byLabel != yes {
		keys = slices.Concat(keys, []string{""})
	}
	for _, key := range keys {
		for _, o := range index.find(key, t.instances) {
			if _, known := candidates[o]; !known && !hasImpliedOwner(o) {
				candidates[o] = nil
			}
		}
	}
	delete(candidates, a.Object)
	for _, o := range slices.SortedFunc(maps.Keys(candidates), inventory.CompareObjects) {
		m := t.judge(e, member{Object: o, entry: candidates[o]})
		if m.ignored == "" && o.GroupKind() == graph.Claim {
			m.set = setOf(e, index, o)
		}
		if m.tracked != no || m.entry != nil {
			members = append(members, m)
		}
	}
	return members, unseen
}

func (t tracker) judge(e *controller.Effects, m member) member {
	instance, copied := trackingID(m.Object)
	annotated := slices.Contains(t.instances, instance)
	if t.argo.configured && e.Inventory.RecordedAnnotation(installationAnnotation) {
		annotated = annotated && m.Annotations.Get(installationAnnotation) == t.argo.InstallationID
	}
	at := slices.IndexFunc(t.labels, func(key string) bool { return slices.Contains(t.instances, m.Labels.Get(key)) })
	switch {
	case annotated && t.byLabel != yes:
		m.tracked, m.copied = yes, copied
	case at >= 0 && (t.byLabel == yes || m.entry != nil && instance == ""):
		m.tracked, m.label = yes, t.labels[at]
	case at >= 0:
		m.tracked, m.label = maybe, t.labels[at]
	case !t.argo.configured && m.entry != nil && instance == "" && m.GroupKind() != graph.CRD:
		m.tracked = yes // with no settings to go by, the Application's own list is believed
	}
	if t.byLabel == yes {
		instance = m.Labels.Get(t.labels[0])
	}
	switch {
	case m.tracked == no && m.GroupKind() == graph.CRD:
		m.ignored = "it does not track CRDs"
	case m.tracked == no && instance != "" && !slices.Contains(t.instances, instance):
		m.ignored = "it is tracked by Application " + strings.Replace(instance, "_", "/", 1)
	case m.tracked == no:
		m.ignored = "it lacks the mark by which " + t.String() + " tracks its objects"
	case len(e.OwnersOf(m.Object)) > 0 || hasImpliedOwner(m.Object):
		m.ignored = "it has an owner"
	case t.argo.excludes(m.GroupKind(), t.serverURL()):
		m.ignored = "its kind is excluded from Argo CD"
	case t.project.forbids(m.Key(), t.serverURL()):
		m.ignored = "AppProject " + t.project.name + " does not permit it"
	}
	return m
}

// hasImpliedOwner is true of what Argo CD takes for a Service's or a ServiceAccount's.
func hasImpliedOwner(o *inventory.Object) bool {
	switch o.GroupKind() {
	case schema.GroupKind{Kind: "Endpoints"}:
		return true
	case schema.GroupKind{Kind: "Secret"}:
		return o.Annotations.Get("kubernetes.io/service-account.name") != "" && o.Annotations.Get("kubernetes.io/service-account.uid") != ""
	default:
		return false
	}
}

// setOf finds the StatefulSet whose claim template the claim's name ends with.
func setOf(e *controller.Effects, index *marks, claim *inventory.Object) *inventory.Object {
	stem := strings.TrimRight(claim.Name, "0123456789")
	for _, set := range index.sets[claim.Namespace] {
		if template, named := strings.CutSuffix(stem, "-"+set.Name+"-"); named {
			templates, _ := controller.Read(e, kubernetes.ClaimTemplatesDetail, set)
			if slices.ContainsFunc(templates, func(name string) bool { return strings.HasSuffix(template, name) }) {
				return set
			}
		}
	}
	return nil
}

// search is members for an answer that has to be whole: it has every place read where one can be.
func (a *application) search(e *controller.Effects) []member {
	members, unseen := a.members(e)
	e.Unseen = append(e.Unseen, unseen...)
	if !a.project.pending { // it may yet narrow the search, and is a gap until then
		e.Searched = append(e.Searched, a.project.namespaces()...)
	}
	// Someone who may not read every namespace may still read this one.
	if namespace := a.Spec.Destination.Namespace; namespace != "" {
		e.Searched = append(e.Searched, namespace)
	}
	return members
}

// how says, of a member that is not plainly in the manifests, why Argo CD takes it for the Application's.
func (m member) how() string {
	switch {
	case m.set != nil && m.label != "":
		return "; it has the label " + m.label + ", from " + m.set.String()
	case m.copied:
		return "; it has a copy of another object's tracking annotation"
	case m.entry == nil && m.label != "":
		return "; it has the label " + m.label
	default:
		return ""
	}
}
