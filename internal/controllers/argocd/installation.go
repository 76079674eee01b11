package argocd

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// The versions that changed a rule.
var (
	sparesMarked       = version.MajorMinor(2, 7) // Delete=false and helm.sh/resource-policy
	recordsNamespace   = version.MajorMinor(2, 8) // status.controllerNamespace
	tracksByAnnotation = version.MajorMinor(3, 0) // by default
	inheritsOptions    = version.MajorMinor(3, 4) // an Application's Delete and Prune options hold for its objects
)

const (
	settingsName   = "argocd-cm"
	parametersName = "argocd-cmd-params-cm"
)

var (
	workloadKinds = []schema.GroupKind{controller.StatefulSet, controller.Deployment}
	// Argo CD reads no ConfigMap that lacks this label, and its manifests, chart and operator put it on the workloads.
	partOfArgoCD = labels.SelectorFromSet(labels.Set{"app.kubernetes.io/part-of": "argocd"})
)

// settings are a few keys of argocd-cm and of argocd-cmd-params-cm.
type settings struct {
	TrackingMethod string       `json:"trackingMethod,omitempty"`
	LabelKey       string       `json:"labelKey,omitempty"`
	InstallationID string       `json:"installationID,omitempty"`
	Exclusions     []kindFilter `json:"exclusions,omitempty"`
	Inclusions     []kindFilter `json:"inclusions,omitempty"`
	// GlobalProjects says that some projects add their permissions to others.
	GlobalProjects bool      `json:"globalProjects,omitempty"`
	SetPolicy      setPolicy `json:"setPolicy,omitzero"`
}

var settingsDetail = inventory.NewDetail(inventory.Need{Name: "argocd-settings", Kinds: []schema.GroupKind{graph.ConfigMap}, Selector: partOfArgoCD},
	func(body []byte) (settings, error) {
		configMap, err := inventory.Fields[struct{ Data map[string]string }](body)
		data := configMap.Data
		s := settings{
			TrackingMethod: data["application.resourceTrackingMethod"], LabelKey: data["application.instanceLabelKey"], InstallationID: data["installationID"],
			GlobalProjects: data["globalProjects"] != "",
			SetPolicy:      setPolicy{data["applicationsetcontroller.policy"], data["applicationsetcontroller.enable.policy.override"]},
		}
		if yaml.Unmarshal([]byte(data["resource.exclusions"]), &s.Exclusions) != nil || yaml.Unmarshal([]byte(data["resource.inclusions"]), &s.Inclusions) != nil {
			return s, errors.New("resource.exclusions or resource.inclusions is not a list of filters")
		}
		return s, err
	})

// workload is one of Argo CD's Deployments or StatefulSets.
type workload struct {
	Version string `json:"version,omitempty"`
	Stopped bool   `json:"stopped,omitempty"`
	// The ApplicationSet controller's policy, as its flags and its variables give it.
	Flags     setPolicy `json:"flags,omitzero"`
	Variables setPolicy `json:"variables,omitzero"`
}

// imageVersion takes no tag of a vendor's image, such as argocd-rhel9, whose numbers are the vendor's own.
var imageVersion = regexp.MustCompile(`(?:^|/)argo-?cd:v?(\d+\.\d+)`)

var workloadDetail = inventory.NewDetail(inventory.Need{Name: "argocd-workload", Kinds: workloadKinds, Selector: partOfArgoCD},
	func(body []byte) (w workload, err error) {
		var object struct {
			Spec struct {
				Replicas *int32
				Template struct {
					Spec struct {
						Containers []struct {
							Image         string
							Command, Args []string
							Env           []struct{ Name, Value string }
						}
					}
				}
			}
		}
		if inventory.Decode(body, &object) != nil {
			return w, errWrongType
		}
		w.Stopped = object.Spec.Replicas != nil && *object.Spec.Replicas == 0
		for _, container := range object.Spec.Template.Spec.Containers {
			if match := imageVersion.FindStringSubmatch(container.Image); match != nil {
				w.Version = cmp.Or(w.Version, match[1])
			}
			w.Flags.readFlags(slices.Concat(container.Command, container.Args))
			for _, variable := range container.Env {
				w.Variables.readVariable(variable.Name, variable.Value)
			}
		}
		return w, nil
	})

// installation is what is known of one Argo CD.
type installation struct {
	// namespace is where it runs, or "".
	namespace string
	// settings are those of argocd-cm, if configured.
	settings
	configured bool
	// version is nil if unknown. It may still be known to be at least oldest.
	version, oldest *version.Version
	// stopped is the application controller's workload, if that has no replicas.
	stopped *inventory.Object
}

// parts are the ConfigMaps and workloads of Argo CD, by namespace.
var parts = controller.Index[map[string][]*inventory.Object]{Build: func(g *graph.Graph) map[string][]*inventory.Object {
	found := map[string][]*inventory.Object{}
	for _, kind := range slices.Concat(workloadKinds, []schema.GroupKind{graph.ConfigMap}) {
		for o := range g.Inventory().EachOfKind(kind) {
			if partOfArgoCD.Matches(o.Labels) {
				found[o.Namespace] = append(found[o.Namespace], o)
			}
		}
	}
	return found
}}

// installationOf finds the Argo CD of an Application or ApplicationSet, which may have recorded where that runs.
func installationOf(e *controller.Effects, o *inventory.Object, recorded string) (argo installation) {
	home := cmp.Or(recorded, o.Namespace)
	for _, kind := range slices.Concat(workloadKinds, []schema.GroupKind{graph.ConfigMap, projectKind}) {
		if scope := (inventory.Scope{GroupKind: kind, Namespace: home}); !e.Inventory.Covers(scope) {
			e.Hints = append(e.Hints, scope)
		}
	}
	if argo.namespace = recorded; recorded != "" {
		argo.oldest = recordsNamespace
	}
	if configMap := configMapIn(e, home, settingsName); configMap != nil {
		argo.namespace = home
		argo.settings, argo.configured = controller.ReadIf(false, e, settingsDetail, configMap)
	}
	var versions []string
	for o, w := range workloadsIn(e, home, "application-controller") {
		if versions = append(versions, w.Version); w.Stopped {
			argo.stopped = o
		}
	}
	if len(versions) > 1 {
		argo.stopped = nil
	}
	if slices.Sort(versions); len(slices.Compact(versions)) == 1 {
		argo.version, _ = version.ParseGeneric(versions[0]) // nil where the image has no such tag
	}
	return argo
}

func configMapIn(e *controller.Effects, namespace, name string) *inventory.Object {
	if o := e.Inventory.Get(inventory.Key{GroupKind: graph.ConfigMap, Namespace: namespace, Name: name}); o != nil && partOfArgoCD.Matches(o.Labels) {
		return o
	}
	return nil
}

// workloadsIn reads the workloads of one component. One that could not be read is left out.
func workloadsIn(e *controller.Effects, namespace, component string) map[*inventory.Object]workload {
	found := map[*inventory.Object]workload{}
	for _, o := range parts.Of(e.View)[namespace] {
		named := strings.HasSuffix(o.Name, component) || o.Labels.Get("app.kubernetes.io/component") == component
		if named && o.GroupKind() != graph.ConfigMap {
			if w, collected := controller.ReadIf(false, e, workloadDetail, o); collected {
				found[o] = w
			}
		}
	}
	return found
}

// answer is for a question that what was read may leave open.
type answer uint8

const (
	no answer = iota
	maybe
	yes
)

func answerOf(holds bool) answer {
	if holds {
		return yes
	}
	return no
}

func (argo *installation) atLeast(v *version.Version) answer {
	switch {
	case argo.version != nil:
		return answerOf(argo.version.AtLeast(v))
	case argo.oldest != nil && argo.oldest.AtLeast(v):
		return yes
	default:
		return maybe
	}
}
