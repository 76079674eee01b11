package flux

import (
	"cmp"
	"path"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// commit is all of a scenario's syncs, with each manifest under the name that it will have in the cluster.
type commit struct {
	renderings map[inventory.Key][]rendering
	of         map[*inventory.Object][]rendering
	// added names the Kustomizations that the commit creates, by where their manifests are.
	added map[folder]string
}

// rendering is a manifest of one application.
type rendering struct {
	controller.Manifest
	key inventory.Key
	by  *inventory.Object
	// unresolved says that it still has variables, so it cannot be compared with the live object.
	unresolved bool
}

type folder struct {
	source inventory.Key
	path   string
}

func (b build) folder(namespace string) folder {
	return folder{b.SourceRef.key(namespace), path.Join("/", b.Path)}
}

func commitOf(v *controller.View) *commit {
	return controller.Once(v, "flux-commit", nil, func() *commit {
		c := place(v, &commit{})
		// A parent's manifests can move its child's, and the child's those of its own.
		for range mostNesting {
			if !c.movesChild(v) {
				break
			}
			c = place(v, c)
		}
		return c
	})
}

const mostNesting = 4

func place(v *controller.View, earlier *commit) *commit {
	c := &commit{map[inventory.Key][]rendering{}, map[*inventory.Object][]rendering{}, map[folder]string{}}
	for _, sync := range v.Syncs {
		name := earlier.namer(v, sync.Application)
		c.of[sync.Application] = []rendering{}
		for _, manifest := range sync.Manifests {
			r := rendering{manifest, name(manifest.Object), sync.Application, hasVariables(sync.Application, manifest)}
			c.renderings[r.key], c.of[r.by] = append(c.renderings[r.key], r), append(c.of[r.by], r)
			if r.key.GroupKind == kustomizationKind && v.Inventory.Get(r.key) == nil {
				b, _ := readBuild(r.Body) // the API server refuses what this cannot read
				c.added[b.folder(r.key.Namespace)] = inventory.Ref{Kind: r.key.Kind, Namespace: r.key.Namespace, Name: r.key.Name}.String()
			}
		}
	}
	return c
}

// movesChild reports whether some synced application's manifests belong elsewhere, by its spec in the commit.
func (c *commit) movesChild(v *controller.View) bool {
	for application, renderings := range c.of {
		if len(c.renderings[application.Key()]) == 0 {
			continue
		}
		name := c.namer(v, application)
		for _, r := range renderings {
			if name(r.Object) != r.key {
				return true
			}
		}
	}
	return false
}

// namer returns a function that gives the name in the cluster of one of the application's manifests.
func (c *commit) namer(v *controller.View, application *inventory.Object) func(*inventory.Object) inventory.Key {
	var n naming
	var defaultNamespace string
	switch application.GroupKind() {
	case kustomizationKind:
		live, _ := buildDetail.Of(application)
		n = specIn(c, application, live, readBuild).naming
	case helmReleaseKind:
		live, _ := helmReleaseDetail.Of(application)
		defaultNamespace = specIn(c, application, live, readHelmRelease).Spec.target(application).Namespace
	}
	return func(manifest *inventory.Object) inventory.Key {
		key := manifest.Key()
		key.Namespace = cmp.Or(key.Namespace, defaultNamespace)
		if built(application, manifest) {
			return naming{TargetNamespace: n.TargetNamespace}.apply(v, key)
		}
		return n.apply(v, key)
	}
}

// built reports whether a manifest is from flux build, which has applied the Kustomization's own spec, and not from kustomize build.
func built(k, manifest *inventory.Object) bool {
	return labelled(kustomizationKind, manifest) == k.Key()
}

// apply renames as kustomize does. Its namespace also replaces the name of a Namespace.
func (n naming) apply(v *controller.View, key inventory.Key) inventory.Key {
	switch {
	case key.GroupKind == graph.Namespace:
		key.Name = cmp.Or(n.TargetNamespace, key.Name)
	case key.GroupKind != graph.CRD && key.Group != "apiregistration.k8s.io":
		key.Name = n.NamePrefix + key.Name + n.NameSuffix
	}
	key.Namespace = cmp.Or(n.TargetNamespace, key.Namespace)
	resource, unscoped := v.Inventory.Catalog.Resource(key.GroupKind), inventory.Key{GroupKind: key.GroupKind, Name: key.Name}
	if resource != nil && !resource.Namespaced || resource == nil && v.Inventory.Get(unscoped) != nil {
		return unscoped
	}
	return key
}

// applies reports whether kustomize-controller writes the manifest over the live object.
func (r rendering) applies(live *inventory.Object) bool {
	return r.by.GroupKind() != kustomizationKind ||
		!applyOnce.on(r.Object) && !reconcileDisabled.on(r.Object) && !applyIgnored.on(r.Object) && !reconcileDisabled.on(live) && !applyIgnored.on(live)
}

// specIn is an application as its parent's manifests have it in the commit or, if none does, as it is now.
func specIn[T any](c *commit, application *inventory.Object, live T, read func([]byte) (T, error)) T {
	for _, r := range c.renderings[application.Key()] {
		if next, err := read(r.Body); err == nil && r.applies(application) && !r.unresolved {
			return next
		}
	}
	return live
}

func afterCommit[T any](v *controller.View, application *inventory.Object, live T, read func([]byte) (T, error)) T {
	return specIn(commitOf(v), application, live, read)
}

// destination is another application whose manifests have the object, or nil.
func destination(v *controller.View, o, from *inventory.Object) *inventory.Object {
	for _, r := range commitOf(v).renderings[o.Key()] {
		if r.by != from {
			return r.by
		}
	}
	return nil
}

// successor names a new Kustomization of the same folder, as a rename leaves, or is "".
func (c *commit) successor(k *inventory.Object, b build) string {
	return c.added[b.folder(k.Namespace)]
}
