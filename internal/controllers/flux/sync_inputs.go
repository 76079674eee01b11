package flux

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file follows a commit into the applications that are rendered from an object which it changes: a source, or a ConfigMap or Secret of values.

// input is what such an object gives to a render.
type input struct {
	Digest string `json:"digest"`
	// Chart is the name of the one that an OCIRepository or a HelmChart stands for, to judge by its address.
	Chart string `json:"chart,omitempty"`
}

var inputDetail = inventory.NewDetail(inventory.Need{
	Name: "flux-input", Kinds: append(slices.Clone(repositoryKinds), helmChartKind, graph.ConfigMap), Filter: appliedDetail.Filter, Wanted: appliedDetail.Wanted,
}, readInput)

func readInput(body []byte) (input, error) {
	var object struct {
		Data map[string]string `json:",omitempty"`
		Spec struct {
			URL, BucketName, Prefix, Ignore, Chart, Version string
			Ref, LayerSelector                              map[string]string `json:",omitempty"`
			SparseCheckout, ValuesFiles                     []string          `json:",omitempty"`
			Include                                         []jsontext.Value  `json:",omitempty"`
		}
	}
	if err := inventory.Decode(body, &object); err != nil {
		return input{}, err
	}
	object.Spec.Version = cmp.Or(object.Spec.Version, "*")
	chart := object.Spec.Chart
	if address, err := url.Parse(object.Spec.URL); err == nil && address.Scheme == "oci" {
		chart = address.Path
	}
	return input{digestOf(object), chart[strings.LastIndexByte(chart, '/')+1:]}, nil
}

// mayChangeChart reports whether the commit points a HelmRelease's chartRef at a chart of another name than that of its release.
func (a applier) mayChangeChart(o *inventory.Object, h, next helmRelease, installed string) bool {
	if next.Spec.ChartRef.Name == "" {
		return false
	}
	key := next.Spec.ChartRef.key(o.Namespace)
	var was input
	if live := a.Inventory.Get(key); live != nil && inputDetail.Applies(live) {
		was, _ = controller.ReadIf(false, a.Effects, inputDetail, live)
	}
	is := was
	for _, r := range commitOf(a.View).renderings[key] {
		is, _ = readInput(r.Body) // the API server refuses what this cannot read
	}
	return (key != h.Spec.ChartRef.key(o.Namespace) || is.Chart != was.Chart) && is.Chart != installed
}

func digestOf[T any](value T) string {
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return controller.Digest(jsontext.Value(encoded))
}

// inputRef is an entry of valuesFrom or substituteFrom.
type inputRef struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	ValuesKey  string `json:"valuesKey,omitempty"`
	TargetPath string `json:"targetPath,omitempty"`
	Optional   bool   `json:"optional,omitempty"`
}

var (
	// credentialPath is a place in a chart's values whose content decides nothing about what exists.
	credentialPath = regexp.MustCompile(`(?i)(password|token|secret|key)$`)
	// generatedName ends in Kustomize's hash of the content.
	generatedName = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)
)

// inputUser is an application that is rendered from some object.
type inputUser struct {
	*inventory.Object
	ref inputRef
}

// changeInput leaves a gap for each application that is rendered from the object, if that changes and the application's
// manifests were not given. The live object is nil if the commit creates it.
func (a applier) changeInput(r rendering, live *inventory.Object) {
	kind := r.key.GroupKind
	if kind != graph.Secret && !slices.Contains(inputDetail.Kinds, kind) {
		return
	}
	changes := sync.OnceValue(func() bool {
		switch {
		case live == nil:
			return true
		case kind == graph.Secret:
			return !generatedName.MatchString(live.Name) && !a.encryptedEarlier(r, live)
		case !inputDetail.Applies(live):
			return true
		}
		was, _ := controller.Read(a.Effects, inputDetail, live)
		next, _ := readInput(r.Body) // the API server refuses what this cannot read
		return next != was
	})
	// ConfigMaps and Secrets are many, and serve only their own namespace. Sources are few, and serve any.
	namespace := r.key.Namespace
	if kind.Group == sourceGroup {
		if namespace = ""; !changes() {
			return
		}
	}
	for _, user := range a.unrenderedUsers(namespace, r.key) {
		switch {
		case credentialPath.MatchString(user.ref.TargetPath) || !changes():
		case r.unresolved && kind != graph.Secret:
			a.unresolved(r)
		case live == nil:
			a.inputGap(user, "creates", r.key)
		case kind == graph.Secret:
			a.inputGap(user, "may change", r.key) // a Secret's data is never read for this, and Git has it encrypted
		default:
			a.inputGap(user, "changes", r.key)
		}
	}
}

// encryptedEarlier reports whether SOPS last wrote a Secret's manifest before Flux last changed the Secret, which then has its values.
func (a applier) encryptedEarlier(r rendering, live *inventory.Object) bool {
	manifest, _ := inventory.Fields[struct {
		SOPS struct{ LastModified time.Time }
	}](r.Body) // what cannot be read has no date
	if manifest.SOPS.LastModified.IsZero() || !appliedDetail.Applies(live) {
		return false
	}
	applied, _ := controller.ReadIf(false, a.Effects, appliedDetail, live)
	return !manifest.SOPS.LastModified.After(applied.Written)
}

// findInput asks for an object that was not seen, if some application is rendered from it.
func (a applier) findInput(key inventory.Key) {
	if kind := key.GroupKind; (kind == graph.Secret || kind == graph.ConfigMap) && len(a.unrenderedUsers(key.Namespace, key)) > 0 {
		a.Find(key)
	}
}

// dropInput is changeInput for an object that is pruned. An application that cannot do without it only fails.
func (a applier) dropInput(o *inventory.Object) {
	if kind := o.GroupKind(); kind != graph.Secret && kind != graph.ConfigMap {
		return
	}
	for _, user := range a.unrenderedUsers(o.Namespace, o.Key()) {
		if user.ref.Optional && commitOf(a.View).mayDeleteFirst(a.View, user.Object) == "" {
			a.inputGap(user, "drops", o.Key())
		}
	}
}

func (a applier) inputGap(user inputUser, verb string, input inventory.Key) {
	name := inventory.Ref{Kind: input.Kind, Namespace: input.Namespace, Name: input.Name}
	a.Gaps = append(a.Gaps, a.Unmodelled(user.Object, "the commit "+verb+" "+name.String()+", from which "+user.String()+
		" is rendered, and that may then delete more; give its manifests too, with --each"))
}

func (a applier) unrenderedUsers(namespace string, input inventory.Key) []inputUser {
	return slices.DeleteFunc(slices.Clone(a.usersOf(namespace)[input]), func(user inputUser) bool {
		_, synced := commitOf(a.View).of[user.Object]
		return synced
	})
}

// usersOf indexes the applications of a namespace, or of all, by the objects that they are rendered from.
func (a applier) usersOf(namespace string) map[inventory.Key][]inputUser {
	type index struct {
		users map[inventory.Key][]inputUser
		reads *controller.Effects
	}
	built := controller.Once(a.View, "flux-inputs/"+namespace, nil, func() index {
		ix := index{map[inventory.Key][]inputUser{}, &controller.Effects{View: a.View}}
		for _, kind := range []schema.GroupKind{kustomizationKind, helmReleaseKind} {
			for o := range a.Inventory.EachOfKind(kind) {
				if namespace != "" && o.Namespace != namespace {
					continue
				}
				sources, values := inputsOf(ix.reads, o)
				for _, key := range sources {
					ix.users[key] = append(ix.users[key], inputUser{Object: o})
				}
				for _, ref := range values {
					key := inventory.Key{GroupKind: schema.GroupKind{Kind: ref.Kind}, Namespace: o.Namespace, Name: ref.Name}
					ix.users[key] = append(ix.users[key], inputUser{o, ref})
				}
			}
			if namespace == "" {
				ix.reads.Requires(inventory.Scope{GroupKind: kind})
			} else {
				ix.reads.Hint(inventory.Scope{GroupKind: kind, Namespace: namespace})
			}
		}
		return ix
	})
	a.Lacks, a.Unseen = append(a.Lacks, built.reads.Lacks...), append(a.Unseen, built.reads.Unseen...)
	a.Hints = append(a.Hints, built.reads.Hints...)
	return built.users
}

func inputsOf(e *controller.Effects, application *inventory.Object) (sources []inventory.Key, values []inputRef) {
	namespace := application.Namespace
	if application.GroupKind() == kustomizationKind {
		b, _ := controller.Read(e, buildDetail, application)
		return []inventory.Key{b.SourceRef.key(namespace)}, b.VariablesFrom
	}
	h, _ := controller.Read(e, helmReleaseDetail, application)
	return []inventory.Key{h.Spec.ChartRef.key(namespace), h.Spec.Chart.Spec.SourceRef.key(namespace)}, h.ValuesFrom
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
