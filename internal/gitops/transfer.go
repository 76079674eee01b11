package gitops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Action is the kind of a step. Scripts match on these.
type Action string

// The actions, in the order in which a move takes them.
const (
	Protect        Action = "protect" // a commit that annotates the objects, so that their old manager will not delete them
	AwaitProtected Action = "await-protected"
	Move           Action = "move" // a commit that adds them to the new manager's manifests, and takes them out of the old one's
	Untrack        Action = "untrack"
	AwaitMoved     Action = "await-moved"
	Unprotect      Action = "unprotect"
)

var actionOrder = []Action{Protect, AwaitProtected, Move, Untrack, AwaitMoved, Unprotect}

// Step is something that the user does in a repository, or waits for.
type Step struct {
	Action  Action          `json:"action"`
	Objects []inventory.Ref `json:"objects"`
	// Annotations are those that the step adds or takes out.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Message is whole sentences, which call the objects "them".
	Message string `json:"message"`
}

// Transfer is what is left of a move: the writes that can be made now, and then the steps. It is done when it has neither.
type Transfer struct {
	Plan  *plan.Plan
	Steps []Step
	// Places are where the manifests of the applications that the steps name are kept.
	Places []Place
	Gaps   []inventory.Gap
}

// Place is one source of one application.
type Place struct {
	Application       inventory.Ref `json:"application"`
	controller.Source `json:",inline"`
}

// Destination names the application that is to keep some objects. It need not exist yet.
type Destination struct {
	Tool            *Tool
	Namespace, Name string
}

// ParseDestination reads NAMESPACE/NAME.
func ParseDestination(tool *Tool, s string) (Destination, error) {
	namespace, name, _ := strings.Cut(s, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return Destination{}, fmt.Errorf("%q is not NAMESPACE/NAME of the %s, such as gitops/shop", s, tool.Kind.Kind)
	}
	return Destination{tool, namespace, name}, nil
}

func (d Destination) key() inventory.Key {
	return inventory.Key{GroupKind: d.Tool.Kind, Namespace: d.Namespace, Name: d.Name}
}

func (d Destination) String() string { return d.Tool.Kind.Kind + " " + d.Namespace + "/" + d.Name }

// Transfer works out, from the cluster as it is, how to leave the objects to one application with no moment at which
// another would delete them. Manifests live in a repository, and a controller undoes edits to a live object that it
// still applies, so most of a move is commits.
func (ix *Index) Transfer(objects []*inventory.Object, to Destination) (*Transfer, error) {
	t := &Transfer{Plan: &plan.Plan{}, Steps: []Step{}, Places: []Place{}, Gaps: ix.gaps}
	heir := ix.applications[to.key()]
	switch {
	case heir == nil:
		t.Plan.Warn(to.String() + " was not found. Check its name, or create it in the commit that moves the objects.")
	case heir.object.Terminating():
		return nil, fmt.Errorf("%s is being deleted", to)
	case heir.Elsewhere != "":
		return nil, fmt.Errorf("%s deploys to another cluster, %s", to, heir.Elsewhere)
	}
	for _, o := range objects {
		if err := ix.movable(o); err != nil {
			return nil, err
		}
		m := move{Transfer: t, ix: ix, object: o, to: to, heir: heir}
		m.work()
		m.warnOfNamespace(objects)
	}
	slices.SortStableFunc(t.Steps, func(a, b Step) int {
		return cmp.Compare(slices.Index(actionOrder, a.Action), slices.Index(actionOrder, b.Action))
	})
	return t, nil
}

func (ix *Index) movable(o *inventory.Object) error {
	if ix.leaving(o) {
		return fmt.Errorf("%s is being deleted, which no transfer stops", o)
	}
	listed := slices.ContainsFunc(ix.memberships[o], func(m membership) bool { return m.Listed }) || len(ix.releases(o)) > 0
	if owner := metav1.GetControllerOf(&metav1.ObjectMeta{OwnerReferences: o.Owners}); owner != nil && !listed {
		return fmt.Errorf("%s is in no application's manifests: it belongs to %s %s, so move that", o, owner.Kind, owner.Name)
	}
	return nil
}

// move is the transfer of one object.
type move struct {
	*Transfer
	ix     *Index
	object *inventory.Object
	to     Destination
	heir   *application // nil if it does not exist

	// marks keep the object's old managers from deleting it.
	marks []keepMark
	// listers are the old managers that still have it in their manifests, and unprotected those of them whose copy may lack the mark.
	listers, unprotected []string
}

func (m *move) work() {
	var own membership
	memberships := m.ix.memberships[m.object]
	if at := slices.IndexFunc(memberships, func(ms membership) bool { return ms.of == m.heir }); at >= 0 {
		own = memberships[at]
	}
	var trackers []membership
	for _, rival := range memberships {
		switch {
		case rival.of == m.heir:
		case rival.Listed && !rival.of.object.Terminating():
			// The live object shows only the manifest that was applied last.
			m.addLister(m.name(rival.of), rival.of.tool.keep, rival.Tracked && (rival.of.tool == argoCD || !m.ix.model.LosesPruneMark(m.object)))
		case rival.Tracked:
			trackers = append(trackers, rival)
		}
	}
	for _, release := range m.ix.releases(m.object) {
		m.addLister("the chart of "+releaseName(release), helmKeep, !release.Deletes)
	}
	m.addUnseenListers(own.Tracked)
	for _, tracker := range trackers {
		m.release(tracker, own.Listed)
	}
	// Argo CD lists an object before it has applied it, and never tracks a CRD or what has an owner.
	awaited := !own.Tracked && m.to.Tool == argoCD && m.object.GroupKind() != graph.CRD && len(m.object.Owners) == 0
	if len(m.listers)+len(trackers) > 0 || !own.Listed || awaited {
		m.addSteps(own.Listed)
	}
}

// name names an application in a step, and notes where its manifests are.
func (m *move) name(a *application) string {
	if ref := a.object.Ref(); !slices.ContainsFunc(m.Places, func(p Place) bool { return p.Application == ref }) {
		for _, source := range a.Sources {
			m.Places = append(m.Places, Place{ref, source})
		}
	}
	return a.String()
}

func (m *move) addLister(name string, mark keepMark, appliedLast bool) {
	m.addMark(mark)
	if m.listers = append(m.listers, name); !appliedLast || !mark.on(m.object) {
		m.unprotected = append(m.unprotected, name)
	}
}

// addUnseenListers takes at their word the marks that name an application whose objects are not known. It may be in
// another cluster, be unreadable, or know this cluster by a name.
func (m *move) addUnseenListers(heirTracks bool) {
	for _, mark := range controllers.ManagersOf(m.object) {
		at := slices.IndexFunc(Tools, func(tool *Tool) bool { return tool.Kind.Kind == mark.Kind })
		if at < 0 || mark.Guessed && (m.heir != nil || Tools[at] != m.to.Tool) || Tools[at] == m.to.Tool && (heirTracks || mark.Name == m.to.Name) {
			continue
		}
		if slices.ContainsFunc(m.ix.inv.OfKind(Tools[at].Kind), func(o *inventory.Object) bool {
			a := m.ix.applications[o.Key()]
			return mark.Names(o) && a != nil && a.Elsewhere == ""
		}) {
			continue
		}
		m.addLister(mark.String()+" (what it deploys cannot be seen from here; pass over it only if it has been deleted)", Tools[at].keep, true)
		if Tools[at] != m.to.Tool { // one of the same tool overwrites the marks
			m.step(Untrack, nil, "Once "+mark.String()+" has synced without them, take off them the labels and annotations that name it.")
		}
	}
}

func (m *move) addMark(mark keepMark) {
	if !slices.ContainsFunc(m.marks, func(known keepMark) bool { return known.key == mark.key }) {
		m.marks = append(m.marks, mark)
	}
}

// release deals with an application that no longer applies the object and could still delete it, so that only a write helps.
func (m *move) release(old membership, heirLists bool) {
	mark := old.of.tool.keep
	m.addMark(mark)
	if !mark.on(m.object) {
		m.Plan.Patch(m.object, "keep "+old.of.String()+" from deleting it").SetAnnotation(mark.key, mark.valueFor(m.object))
	}
	// An application of the same tool overwrites the marks when it syncs. Another tool leaves them, and Argo CD then tracks the object for good.
	switch {
	case old.of.tool == m.to.Tool || old.of.tool != argoCD:
	case !m.object.Annotations.Has(trackingID):
		m.step(Untrack, nil, "Take off them, and out of their manifests, the label by which "+old.of.String()+" tracks them. Its value is that Application's name.")
	case heirLists:
		m.Plan.Patch(m.object, "end its tracking by "+old.of.String()).RemoveAnnotation(trackingID)
	}
}

func (m *move) addSteps(heirLists bool) {
	annotations, spelt := map[string]string{}, []string{}
	for _, mark := range m.marks {
		annotations[mark.key], spelt = mark.valueFor(m.object), append(spelt, mark.yamlFor(m.object))
	}
	annotation, heir := "the annotation "+text.List(spelt, len(spelt)), m.to.String()
	if m.heir != nil {
		m.name(m.heir)
	}
	if len(m.unprotected) > 0 {
		everywhere := slices.Clone(m.listers)
		if heirLists {
			everywhere = append(everywhere, heir)
		}
		m.step(Protect, annotations, "Commit: add "+annotation+" to their manifests in "+text.List(everywhere, len(everywhere))+".")
		m.step(AwaitProtected, nil, "Wait until that is applied, by hand where it is not automatic. A manager that has missed it can delete them in the next step.")
	}
	var edits []string
	if !heirLists && len(m.marks) > 0 {
		edits = append(edits, "add them to "+heir+", with the same names and namespaces and "+annotation)
	} else if !heirLists {
		edits = append(edits, "add them to "+heir+", with the same names and namespaces")
	}
	if len(m.listers) > 0 {
		edits = append(edits, "take them out of "+text.List(m.listers, len(m.listers)))
	}
	if len(edits) > 0 {
		m.step(Move, annotations, "Commit: "+strings.Join(edits, "; and ")+".")
	}
	m.step(AwaitMoved, nil, "Wait until each has synced, and run this command again until it says that "+m.to.String()+" alone has them.")
	if len(m.marks) > 0 {
		m.step(Unprotect, annotations, "Only then, if "+m.to.String()+" should be able to delete them, commit: take out what you added to the annotations.")
	}
}

// step adds the object to the step that reads alike, or begins one.
func (m *move) step(action Action, annotations map[string]string, message string) {
	at := slices.IndexFunc(m.Steps, func(s Step) bool { return s.Action == action && s.Message == message })
	if at < 0 {
		at, m.Steps = len(m.Steps), append(m.Steps, Step{Action: action, Annotations: annotations, Message: message})
	}
	m.Steps[at].Objects = append(m.Steps[at].Objects, m.object.Ref())
}

// warnOfNamespace says so if the object's Namespace stays with another manager, which could delete the object with it.
func (m *move) warnOfNamespace(moved []*inventory.Object) {
	namespace := m.ix.inv.Get(inventory.Key{GroupKind: graph.Namespace, Name: m.object.Namespace})
	if namespace == nil || slices.Contains(moved, namespace) {
		return
	}
	for _, other := range m.ix.memberships[namespace] {
		old := slices.ContainsFunc(m.ix.memberships[m.object], func(ms membership) bool { return ms.of == other.of })
		if old && other.of != m.heir && other.goesWithApplication() {
			m.Plan.Warn(namespace.String() + " stays with " + other.of.String() + ". Deleting that deletes all that is in the Namespace, so move the Namespace too if it is to go.")
		}
	}
}
