package flux

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// helmRelease is what decides what a HelmRelease deletes. It holds none of its values.
type helmRelease struct {
	Spec   helmReleaseSpec `json:"spec"`
	Status struct {
		HelmChart        string            `json:"helmChart,omitempty"`
		StorageNamespace string            `json:"storageNamespace,omitempty"`
		History          []revision        `json:"history,omitempty"`
		Inventory        resourceInventory `json:"inventory"`
		// A condition's message is left out, since Helm's errors can quote a manifest.
		Conditions []struct {
			Reason string `json:"reason"`
		} `json:"conditions,omitempty"`
	} `json:"status"`
	// Inputs is a digest of its values and post-renderers, by which a commit is seen to change them.
	Inputs     string     `json:"inputs,omitempty"`
	ValuesFrom []inputRef `json:"valuesFrom,omitempty"`
	// Reshapes says that its post-renderers can drop an object, or change what one deletes.
	Reshapes        bool `json:"reshapes,omitempty"`
	SuspendedByHand bool `json:"suspendedByHand,omitempty"`
}

type helmReleaseSpec struct {
	Suspend            bool      `json:"suspend,omitempty"`
	KubeConfig         *struct{} `json:"kubeConfig,omitempty"`
	ServiceAccountName string    `json:"serviceAccountName,omitempty"`
	ReleaseName        string    `json:"releaseName,omitempty"`
	TargetNamespace    string    `json:"targetNamespace,omitempty"`
	StorageNamespace   string    `json:"storageNamespace,omitempty"`
	ChartRef           sourceRef `json:"chartRef,omitzero"`
	Chart              struct {
		Spec chartTemplate `json:"spec"`
	} `json:"chart,omitzero"`
	Upgrade struct {
		DisableHooks            bool   `json:"disableHooks,omitempty"`
		ChartNameChangeStrategy string `json:"chartNameChangeStrategy,omitempty"`
	} `json:"upgrade,omitzero"`
	Uninstall struct {
		DisableHooks        bool   `json:"disableHooks,omitempty"`
		KeepHistory         bool   `json:"keepHistory,omitempty"`
		DisableWait         bool   `json:"disableWait,omitempty"`
		DeletionPropagation string `json:"deletionPropagation,omitempty"`
	} `json:"uninstall,omitzero"`
}

type chartTemplate struct {
	Chart     string    `json:"chart,omitempty"`
	Version   string    `json:"version,omitempty"`
	SourceRef sourceRef `json:"sourceRef"`
}

// revision is one that helm-controller made.
type revision struct {
	Name         string `json:"name"`
	Namespace    string `json:"namespace"`
	Version      int    `json:"version"`
	ChartName    string `json:"chartName,omitempty"`
	ChartVersion string `json:"chartVersion,omitempty"`
}

var helmReleaseDetail = inventory.NewDetail(inventory.Need{Name: "flux-helmrelease", Kinds: []schema.GroupKind{helmReleaseKind}}, readHelmRelease)

func readHelmRelease(body []byte) (h helmRelease, err error) {
	var inputs struct {
		Spec struct {
			Values map[string]jsontext.Value `json:",omitempty"`
			Chart  struct {
				Spec struct {
					ValuesFiles []string `json:",omitempty"`
				}
			}
			ValuesFrom    []inputRef                                      `json:",omitempty"`
			PostRenderers []struct{ Kustomize struct{ Patches []patch } } `json:",omitempty"`
		}
	}
	if err := cmp.Or(inventory.Decode(body, &h), inventory.Decode(body, &inputs)); err != nil {
		return h, err
	}
	h.Inputs, h.ValuesFrom = digestOf(inputs), inputs.Spec.ValuesFrom
	h.SuspendedByHand = h.Spec.Suspend && suspendedByHand(body)
	for _, renderer := range inputs.Spec.PostRenderers {
		h.Reshapes = h.Reshapes || len(reshaping(renderer.Kustomize.Patches)) > 0
	}
	return h, nil
}

// target is where a release is installed and stored.
type target struct {
	helm.ID
	storage string
}

const longestReleaseName = 53

// target is what the spec asks for.
func (s helmReleaseSpec) target(o *inventory.Object) target {
	name := cmp.Or(s.ReleaseName, strings.TrimPrefix(s.TargetNamespace+"-"+o.Name, "-"))
	if len(name) > longestReleaseName {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s-%x", name[:longestReleaseName-13], sum[:6])
	}
	return target{helm.ID{Namespace: cmp.Or(s.TargetNamespace, o.Namespace), Name: name}, cmp.Or(s.StorageNamespace, o.Namespace)}
}

func (h helmRelease) latest() (latest revision, recorded bool) {
	if len(h.Status.History) == 0 || h.Status.StorageNamespace == "" {
		return revision{}, false
	}
	return slices.MaxFunc(h.Status.History, func(a, b revision) int { return cmp.Compare(a.Version, b.Version) }), true
}

// installed is the release that the status records or, until it does, the one that the spec asks for.
func (h helmRelease) installed(o *inventory.Object) target {
	if latest, recorded := h.latest(); recorded {
		return target{helm.ID{Namespace: latest.Namespace, Name: latest.Name}, h.Status.StorageNamespace}
	}
	return h.Spec.target(o)
}
