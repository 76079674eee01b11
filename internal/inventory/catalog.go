package inventory

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource is one kind that a cluster serves.
type Resource struct {
	Group      string   `json:"group"`
	Kind       string   `json:"kind"`
	Plural     string   `json:"plural"`
	ShortNames []string `json:"shortNames,omitempty"`
	Categories []string `json:"categories,omitempty"`
	Namespaced bool     `json:"namespaced"`
	// Versions are those served, the preferred one first. A CRD may serve none.
	Versions []string `json:"versions"`
	Verbs    []string `json:"verbs"`
}

// GroupKind is the resource's kind at any version.
func (r *Resource) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: r.Group, Kind: r.Kind}
}

// Name is as kubectl gives it: "secrets", "deployments.apps".
func (r *Resource) Name() string {
	return schema.GroupResource{Group: r.Group, Resource: r.Plural}.String()
}

// Preferred is the resource at its preferred version, of which it must have one.
func (r *Resource) Preferred() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Versions[0], Resource: r.Plural}
}

// Supports reports whether the resource has all those verbs.
func (r *Resource) Supports(verbs ...string) bool {
	return !slices.ContainsFunc(verbs, func(verb string) bool { return !slices.Contains(r.Verbs, verb) })
}

// Collected reports whether a cascade can take the resource's objects, so that a scan lists them.
func (r *Resource) Collected() bool { return !IsEvent(r.GroupKind()) && r.Supports("list", "delete") }

// IsEvent reports whether the kind is one of the two under which Events are served.
func IsEvent(kind schema.GroupKind) bool {
	return kind.Kind == "Event" && (kind.Group == "" || kind.Group == "events.k8s.io")
}

// Catalog is what is known of the kinds that a cluster serves: all of them from
// discovery, or only those whose CRDs are in a dump.
type Catalog struct {
	// Discovered says that a kind which is not listed is not served, outside Failed.
	Discovered bool
	// Failed are the group versions whose discovery failed.
	Failed []schema.GroupVersion

	resources []*Resource
	byKind    map[schema.GroupKind]*Resource
}

// Add records a resource, in place of any of the same kind.
func (c *Catalog) Add(r Resource) {
	if known := c.byKind[r.GroupKind()]; known != nil {
		*known = r
		return
	}
	if c.byKind == nil {
		c.byKind = map[schema.GroupKind]*Resource{}
	}
	c.byKind[r.GroupKind()] = &r
	c.resources = append(c.resources, &r)
}

// Resources lists the known resources in the order added, which for discovery is kubectl's priority.
func (c *Catalog) Resources() []*Resource { return c.resources }

// Resource returns the resource of exactly that kind, or nil.
func (c *Catalog) Resource(kind schema.GroupKind) *Resource { return c.byKind[kind] }

// GroupFailed reports whether discovery failed for any version of the group.
func (c *Catalog) GroupFailed(group string) bool {
	return slices.ContainsFunc(c.Failed, func(gv schema.GroupVersion) bool { return gv.Group == group })
}

// ResourceName names a kind's resource for a Gap, by the usual plural if it is not known.
func (c *Catalog) ResourceName(kind schema.GroupKind) string {
	if r := c.Resource(kind); r != nil {
		return r.Name()
	}
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return plural.GroupResource().String()
}

// LookupKind returns the resource whose kind the collector would take that spelling
// for: the kind itself, or the kind all in lower case. Otherwise nil.
func (c *Catalog) LookupKind(kind schema.GroupKind) *Resource {
	if r := c.Resource(kind); r != nil {
		return r
	}
	if kind.Kind != strings.ToLower(kind.Kind) {
		return nil
	}
	for _, r := range c.resources {
		if r.Group == kind.Group && strings.EqualFold(r.Kind, kind.Kind) {
			return r
		}
	}
	return nil
}
