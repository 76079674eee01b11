package flux

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file follows a commit into the applications that are rendered from an object which it changes: a source, or a ConfigMap of values.

// inputDetail is a digest of what such an object gives to a render.
var inputDetail = inventory.NewDetail(inventory.Need{
	Name: "flux-input", Kinds: append(slices.Clone(repositoryKinds), graph.ConfigMap), Filter: appliedDetail.Filter, Wanted: appliedDetail.Wanted,
}, readInput)

func readInput(body []byte) (string, error) {
	var input struct {
		Data map[string]string `json:",omitempty"`
		Spec struct {
			URL, BucketName string
			Ref             map[string]string `json:",omitempty"`
		}
	}
	if err := inventory.Decode(body, &input); err != nil {
		return "", err
	}
	return digestOf(input), nil
}

func digestOf[T any](value T) string {
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return controller.Digest(jsontext.Value(encoded))
}

// inputRef is an entry of valuesFrom or substituteFrom.
type inputRef struct{ Kind, Name, TargetPath string }

func configMapsOf(refs []inputRef) (names []string) {
	for _, ref := range refs {
		if ref.Kind == graph.ConfigMap.Kind {
			names = append(names, ref.Name)
		}
	}
	return names
}

// changeInput leaves a gap for each application that is rendered from the object, if that changes and the application's manifests were not given.
func (a applier) changeInput(r rendering, live *inventory.Object) {
	if !slices.Contains(inputDetail.Kinds, live.GroupKind()) {
		return
	}
	changes := sync.OnceValue(func() bool {
		var was string
		if inputDetail.Applies(live) {
			was, _ = controller.Read(a.Effects, inputDetail, live)
		}
		next, _ := readInput(r.Body) // the API server refuses what this cannot read
		return next != was
	})
	// ConfigMaps are many, and serve only their own namespace. Sources are few, and serve any.
	namespace := live.Namespace
	if live.GroupKind() != graph.ConfigMap {
		if namespace = ""; !changes() {
			return
		}
	}
	for _, user := range a.usersOf(namespace)[live.Key()] {
		if _, synced := commitOf(a.View).of[user]; synced || !changes() {
			continue
		}
		if r.unresolved {
			a.unresolved(r)
		} else {
			a.Gaps = append(a.Gaps, a.Unmodelled(user, "the commit changes "+live.String()+", from which "+user.String()+
				" is rendered, and that may then delete more; give its manifests too, with --each"))
		}
	}
}

// usersOf indexes the applications of a namespace, or of all, by the objects that they are rendered from.
func (a applier) usersOf(namespace string) map[inventory.Key][]*inventory.Object {
	type index struct {
		users map[inventory.Key][]*inventory.Object
		reads *controller.Effects
	}
	built := controller.Once(a.View, "flux-inputs/"+namespace, nil, func() index {
		ix := index{map[inventory.Key][]*inventory.Object{}, &controller.Effects{View: a.View}}
		for _, kind := range []schema.GroupKind{kustomizationKind, helmReleaseKind} {
			for o := range a.Inventory.EachOfKind(kind) {
				if namespace == "" || o.Namespace == namespace {
					for _, key := range inputsOf(ix.reads, o) {
						ix.users[key] = append(ix.users[key], o)
					}
				}
			}
			if namespace == "" && (a.Inventory.Catalog.Resource(kind) != nil || !a.Inventory.Catalog.Discovered) {
				ix.reads.Requires(inventory.Scope{GroupKind: kind})
			}
		}
		return ix
	})
	a.Lacks, a.Unseen = append(a.Lacks, built.reads.Lacks...), append(a.Unseen, built.reads.Unseen...)
	return built.users
}

func inputsOf(e *controller.Effects, application *inventory.Object) (keys []inventory.Key) {
	var configMaps []string
	if application.GroupKind() == kustomizationKind {
		b, _ := controller.Read(e, buildDetail, application)
		keys, configMaps = []inventory.Key{b.SourceRef.key(application.Namespace)}, b.ConfigMaps
	} else {
		h, _ := controller.Read(e, helmReleaseDetail, application)
		keys, configMaps = []inventory.Key{h.Spec.ChartRef.key(application.Namespace), h.Spec.Chart.Spec.SourceRef.key(application.Namespace)}, h.ConfigMaps
	}
	for _, name := range configMaps {
		keys = append(keys, inventory.Key{GroupKind: graph.ConfigMap, Namespace: application.Namespace, Name: name})
	}
	return keys
}

// hasVariables reports whether Flux has yet to fill in variables in one of a Kustomization's manifests.
func hasVariables(k *inventory.Object, m controller.Manifest) bool {
	if k.GroupKind() != kustomizationKind || built(k, m.Object) || !bytes.Contains(m.Body, []byte("${")) {
		return false
	}
	b, _ := buildDetail.Of(k)
	return b.Substitutes
}

// unresolved is the gap left by a manifest that cannot be compared with its object.
func (a applier) unresolved(r rendering) {
	a.Gaps = append(a.Gaps, a.Unmodelled(a.application, "the manifest of "+r.Object.String()+" has a variable in it; render it with flux build"))
}
