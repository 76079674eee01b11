package dump

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// brokenFile is a file of a folder or archive that could not be read to its end.
type brokenFile struct {
	path string
	err  error   // the first fault, with the file's name
	read listing // sums up the objects that were read from it
}

// contents is what a broken file may have held. The zero value is anything, anywhere.
type contents struct {
	kinds     []schema.GroupKind
	resource  schema.GroupResource // instead of kinds, if the dump does not say which kind this is
	namespace string
}

func (c contents) overlaps(scope inventory.Scope) bool {
	return (c.kinds == nil || slices.Contains(c.kinds, scope.GroupKind)) && (c.resource.Empty() || c.resource.Group == scope.Group) &&
		(c.namespace == "" || scope.Namespace == "" || c.namespace == scope.Namespace)
}

// resourcePaths are the layouts in which a file's path names its resource.
var resourcePaths = []*regexp.Regexp{
	// Velero
	regexp.MustCompile(`/resources/(?P<plural>[^/.]+)\.?(?P<group>[^/]*)/(?:v[^/]+/)?(?:namespaces/(?P<namespace>[^/]+)|cluster)/[^/]+$`),
	// troubleshoot.sh
	regexp.MustCompile(`/cluster-resources/custom-resources/(?P<plural>[^/.]+)\.(?P<group>[^/]+)(?:/(?P<namespace>[^/]+))?$`),
	regexp.MustCompile(`/cluster-resources/(?P<plural>[^/]+)(?:/(?P<namespace>[^/]+))?$`),
	// must-gather
	regexp.MustCompile(`/namespaces/(?P<namespace>[^/]+)/(?P<plural>pods)/[^/]+/[^/]+$`),
	regexp.MustCompile(`/(?:namespaces/(?P<namespace>[^/]+)|cluster-scoped-resources)/(?:core|(?P<group>[^/]+))/(?P<plural>[^/]+)(?:/[^/]+)?$`),
}

// resourceInPath is what a tool's layout says of a file. The plural is empty if the layout is not known.
func resourceInPath(file string) (plural, group, namespace string) {
	for _, layout := range resourcePaths {
		if match := layout.FindStringSubmatch(strings.TrimSuffix(file, path.Ext(file))); match != nil {
			if i := layout.SubexpIndex("group"); i >= 0 {
				group = match[i]
			}
			return match[layout.SubexpIndex("plural")], group, match[layout.SubexpIndex("namespace")]
		}
	}
	return "", "", ""
}

// recordBroken adds a gap for each broken file, and returns what they may have held.
func recordBroken(inv *inventory.Inventory, files []brokenFile, heldKinds map[schema.GroupKind]bool) (lost unread) {
	if len(files) == 0 {
		return nil
	}
	kinds, namespaces := maps.Clone(heldKinds), namespacesOf(inv)
	for _, resource := range inv.Catalog.Resources() {
		kinds[resource.GroupKind()] = true
	}
	for _, file := range files {
		held := file.mayHaveHeld(&inv.Catalog, kinds, namespaces)
		lost = append(lost, held)
		inv.AddGaps(file.gap(&inv.Catalog, held))
	}
	return lost
}

// namespacesOf gives those that the inventory has, or has an object in.
func namespacesOf(inv *inventory.Inventory) map[string]bool {
	namespaces := map[string]bool{}
	for _, o := range inv.Objects() {
		if namespaces[o.Namespace] = true; o.GroupKind() == namespaceKind {
			namespaces[o.Name] = true
		}
	}
	return namespaces
}

// mayHaveHeld believes a path only where it names an API group, or a kind or namespace that the dump knows,
// since any folder can resemble a layout, and only if what was read from the file agrees.
func (b brokenFile) mayHaveHeld(catalog *inventory.Catalog, kinds map[schema.GroupKind]bool, namespaces map[string]bool) (held contents) {
	plural, group, namespace := resourceInPath(b.path)
	if namespaces[namespace] {
		held.namespace = namespace
	}
	for kind := range kinds {
		if name, _, _ := strings.Cut(catalog.ResourceName(kind), "."); name == plural && (group == "" || group == kind.Group) {
			held.kinds = append(held.kinds, kind)
		}
	}
	if held.kinds == nil && strings.Contains(group, ".") {
		held.resource = schema.GroupResource{Group: group, Resource: plural}
	}
	if b.read.items > 0 && (!b.read.fits(namespace) || !held.overlaps(inventory.Scope{GroupKind: b.read.kind})) {
		return contents{}
	}
	return held
}

func (b brokenFile) gap(catalog *inventory.Catalog, held contents) inventory.Gap {
	gap := inventory.Gap{Resource: "*", Namespace: held.namespace, Reason: inventory.NotInDump, Message: "cannot read " + b.err.Error()}
	if len(held.kinds) == 1 {
		gap.Resource = catalog.ResourceName(held.kinds[0])
	} else if !held.resource.Empty() {
		gap.Resource = held.resource.String()
	}
	return gap
}

// unread is what all the broken files may have held.
type unread []contents

func (u unread) overlaps(scope inventory.Scope) bool {
	return slices.ContainsFunc(u, func(c contents) bool { return c.overlaps(scope) })
}
