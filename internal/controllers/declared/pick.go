package declared

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// picked are a target's objects. The possible ones depend on something that could not be worked out.
type picked struct {
	certain, possible []*inventory.Object
	// whole says that there are no others.
	whole bool
}

func (p picked) all() []*inventory.Object { return slices.Concat(p.certain, p.possible) }

// query is a target with its templates filled in.
type query struct {
	// key has no namespace if all are meant, and no name unless the target has one.
	key            inventory.Key
	labels, fields map[string]string
}

var errNothing = errors.New("the target names nothing")

func (v *evaluation) pick(t *target) picked {
	condition := v.holds(&t.When, nil, yes)
	if condition == no {
		return picked{whole: true}
	}
	q, err := v.query(t)
	if err != nil {
		return picked{whole: errors.Is(err, errNothing)}
	}
	unseen, lacks := len(v.e.Unseen), len(v.e.Lacks)
	candidates := v.candidates(t, q)
	p := picked{whole: len(v.e.Unseen) == unseen && len(v.e.Lacks) == lacks}
	for _, o := range candidates {
		switch min(condition, v.fits(t, q, o)) {
		case yes:
			p.certain = append(p.certain, o)
		case maybe:
			p.possible, p.whole = append(p.possible, o), false
		case no:
		}
	}
	return p
}

func (v *evaluation) query(t *target) (q query, err error) {
	render := func(t *template) string {
		rendered, whole := v.render(t)
		if !whole {
			err = errUnread
		}
		return rendered
	}
	q.key = inventory.Key{GroupKind: schema.ParseGroupKind(render(&t.Kind)), Namespace: render(&t.Namespace), Name: render(&t.Name)}
	if t.Ref.given() {
		key, err := v.referenced(t)
		if err != nil {
			return q, err
		}
		key.Namespace = cmp.Or(q.key.Namespace, key.Namespace)
		q.key = key
	}
	q.labels, q.fields = map[string]string{}, map[string]string{}
	for _, l := range t.Labels {
		q.labels[render(&l.key)] = render(&l.value)
	}
	for path, value := range t.Fields {
		q.fields[path] = render(&value)
	}
	resource := v.e.Inventory.Catalog.Resource(q.key.GroupKind)
	switch {
	case err != nil:
		return q, err
	case q.key.Name == "" && (t.Name.given() || t.Ref.given()):
		return q, errNothing
	case resource == nil && !served(v.e.Inventory, q.key.GroupKind):
		plurals := controller.Once(v.e.View, "plurals", nil, func() map[schema.GroupKind]string { return pluralsOf(v.e.Inventory) })
		if err = misspelling(plurals, q.key.GroupKind); err != nil {
			err = v.fail(cmp.Or(t.Kind.scalar, t.Ref), err)
		}
	}
	if q.key.Namespace = cmp.Or(q.key.Namespace, v.object.Namespace); q.key.Namespace == "*" || resource != nil && !resource.Namespaced {
		q.key.Namespace = ""
	}
	return q, err
}

// referenced is the name in the target's ref. It is empty if the object has no such field.
func (v *evaluation) referenced(t *target) (key inventory.Key, err error) {
	var parts []string
	for _, f := range t.refFields() {
		encoded, err := v.read(v.object, f)
		if err != nil {
			return key, err
		}
		parts = append(parts, asText(encoded))
	}
	kind, name, namespace, apiGroup, group, apiVersion, present := parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6] == "true"
	if present && (kind == "" || name == "") {
		return key, v.fail(t.Ref, fmt.Errorf("%s is not one reference with a kind and a name; pick its objects with kind, and name or where", t.Ref.text))
	}
	group = cmp.Or(apiGroup, group, schema.FromAPIVersionAndKind(apiVersion, "").Group)
	return inventory.Key{GroupKind: schema.GroupKind{Group: group, Kind: kind}, Namespace: namespace, Name: name}, nil
}

// asText gives a JSON string without its quotes, null as "", and anything else as it is written.
func asText(encoded []byte) (text string) {
	if json.Unmarshal(encoded, &text) != nil {
		return string(encoded)
	}
	return text
}

// candidates narrows the search by the query's most telling part, so that no rule scans a kind for each of its objects.
func (v *evaluation) candidates(t *target, q query) []*inventory.Object {
	e, scope := v.e, inventory.Scope{GroupKind: q.key.GroupKind, Namespace: q.key.Namespace}
	if resource := e.Inventory.Catalog.Resource(q.key.GroupKind); q.key.Name != "" && (q.key.Namespace != "" || resource == nil || !resource.Namespaced) {
		if o := e.Find(q.key); o != nil {
			return []*inventory.Object{o}
		}
		return nil
	}
	e.Requires(scope)
	switch {
	case t.Owned:
		return slices.SortedFunc(slices.Values(e.Graph.Dependents(v.object)), inventory.CompareObjects)
	case t.Owner:
		var owners []*inventory.Object
		for _, link := range e.Graph.Links(v.object) {
			if link.Resolves() {
				owners = append(owners, link.Owner)
			}
		}
		return owners
	}
	var narrowest []*inventory.Object
	for i, key := range slices.Sorted(maps.Keys(q.labels)) {
		if found := v.index(indexKey{kind: scope.GroupKind, label: key}).get(scope.Namespace, q.labels[key]); i == 0 || len(found) < len(narrowest) {
			narrowest = found
		}
	}
	if len(q.labels) > 0 {
		return narrowest
	}
	if len(q.fields) == 0 {
		return v.index(indexKey{kind: scope.GroupKind}).get(scope.Namespace, "")
	}
	path := slices.Sorted(maps.Keys(q.fields))
	key := indexKey{kind: scope.GroupKind, path: path[0], reader: v.set.reader}
	ix := v.index(key)
	// An object that lacks the field could be any rule's, so it is a gap and no candidate.
	if unread := ix.unread[scope.Namespace]; len(unread) > 0 {
		e.Lacks = append(e.Lacks, controller.Lack{Objects: unread, Need: v.set.reader.detailOf(unread[0]).Need})
	}
	return ix.get(scope.Namespace, q.fields[path[0]])
}

func (v *evaluation) fits(t *target, q query, o *inventory.Object) truth {
	if o == v.object || o.GroupKind() != q.key.GroupKind || o.Name != cmp.Or(q.key.Name, o.Name) ||
		o.Namespace != "" && o.Namespace != cmp.Or(q.key.Namespace, o.Namespace) || t.Owned && !v.owns(v.object, o) || t.Owner && !v.owns(o, v.object) {
		return no
	}
	for key, wanted := range q.labels {
		if value, has := o.Labels.Lookup(key); !has || value != wanted {
			return no
		}
	}
	fits := yes
	for path, wanted := range q.fields {
		if value, err := v.textOf(o, path); err != nil {
			fits = maybe
		} else if value != wanted {
			return no
		}
	}
	return min(fits, v.holds(&t.Where, o, yes))
}

func (v *evaluation) owns(owner, dependent *inventory.Object) bool {
	return slices.ContainsFunc(v.e.Graph.Links(dependent), func(l graph.Link) bool { return l.Resolves() && l.Owner == owner })
}

func (v *evaluation) textOf(o *inventory.Object, path string) (string, error) {
	f := parsePath(path)
	if !f.inRecord() {
		encoded, err := v.read(o, f)
		return asText(encoded), err
	}
	if key, isLabel := strings.CutPrefix(path, "metadata.labels."); isLabel {
		return o.Labels.Get(key), nil
	}
	return map[string]string{
		"kind": o.Type.Kind, "apiVersion": o.Type.GroupVersion().String(), "metadata.name": o.Name, "metadata.namespace": o.Namespace, "metadata.uid": string(o.UID),
	}[path], nil
}

// indexKey names an index of a kind: by a label, by a field, or with neither by namespace alone.
type indexKey struct {
	kind        schema.GroupKind
	label, path string
	reader      *reader
}

type place struct{ namespace, value string }

// index has each object under its namespace, and under "" too.
type index struct {
	objects map[place][]*inventory.Object
	unread  map[string][]*inventory.Object
	// unscoped says that the objects have no namespace, which a plain dump has no catalog to tell.
	unscoped bool
}

func (ix *index) get(namespace, value string) []*inventory.Object {
	if ix.unscoped {
		namespace = ""
	}
	return ix.objects[place{namespace, value}]
}

var indexes = controller.Index[map[indexKey]*index]{Build: func(*graph.Graph) map[indexKey]*index { return map[indexKey]*index{} }}

func (v *evaluation) index(key indexKey) *index {
	built := indexes.Of(v.e.View)
	if built[key] != nil {
		return built[key]
	}
	ix := &index{map[place][]*inventory.Object{}, map[string][]*inventory.Object{}, true}
	quiet := &evaluation{e: &controller.Effects{View: v.e.View}, set: v.set}
	for _, o := range v.e.Inventory.OfKind(key.kind) {
		value, err := o.Labels.Get(key.label), error(nil)
		if key.path != "" {
			value, err = quiet.textOf(o, key.path)
		}
		ix.unscoped = ix.unscoped && o.Namespace == ""
		for _, namespace := range slices.Compact([]string{"", o.Namespace}) {
			if at := (place{namespace, value}); err == nil {
				ix.objects[at] = append(ix.objects[at], o)
			} else {
				ix.unread[namespace] = append(ix.unread[namespace], o)
			}
		}
	}
	built[key] = ix
	return ix
}
