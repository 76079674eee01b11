package flux

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	kustomizeController = "kustomize-controller"
	helmController      = "helm-controller"
)

// installation is what a Deployment of one of Flux's controllers says of it.
type installation struct {
	// Tag is that of its image, if it has one.
	Tag string `json:"tag,omitempty"`
	// Stopped says that no replica of it is available, and ScaledDown that none is wanted.
	Stopped    bool `json:"stopped,omitempty"`
	ScaledDown bool `json:"scaledDown,omitempty"`
}

var installationDetail = inventory.NewDetail(inventory.Need{
	Name: "flux-controller", Kinds: []schema.GroupKind{controller.Deployment},
	Filter: func(o *inventory.Object) bool { return programOf(o) != "" },
}, readInstallation)

// programOf says which controller a Deployment runs. A shard's name has a suffix, and a chart may add a prefix.
func programOf(deployment *inventory.Object) string {
	for _, program := range []string{kustomizeController, helmController} {
		if strings.Contains(deployment.Name, program) {
			return program
		}
	}
	return ""
}

func readInstallation(body []byte) (installation, error) {
	var deployment struct {
		Spec struct {
			Replicas *int32
			Template struct {
				Spec struct{ Containers []struct{ Image string } }
			}
		}
		Status struct{ AvailableReplicas int }
	}
	err := inventory.Decode(body, &deployment)
	found := installation{Stopped: deployment.Status.AvailableReplicas == 0, ScaledDown: deployment.Spec.Replicas != nil && *deployment.Spec.Replicas == 0}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		image, _, _ := strings.Cut(container.Image, "@")
		name, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
		if strings.Contains(name, kustomizeController) || strings.Contains(name, helmController) {
			found.Tag = tag
		}
	}
	return found, err
}

var deployments = &controller.Index[map[string][]*inventory.Object]{Build: func(g *graph.Graph) map[string][]*inventory.Object {
	byProgram := map[string][]*inventory.Object{}
	for o := range g.Inventory().EachOfKind(controller.Deployment) {
		if program := programOf(o); program != "" {
			byProgram[program] = append(byProgram[program], o)
		}
	}
	for _, found := range byProgram {
		slices.SortFunc(found, inventory.CompareObjects)
	}
	return byProgram
}}

// feature is a way of sparing an object that a controller has only from some version on.
type feature struct {
	program string
	since   *version.Version
}

var (
	sparesIgnored = feature{kustomizeController, version.MustParseGeneric("1.8.5")}
	// That is the first with Helm 4.3.
	sparesUnowned = feature{helmController, version.MustParseGeneric("1.7.0")}
)

// spares returns the reason if the controller has the feature, and "" if it is too old. Where that cannot be told, it leaves a gap.
func (f feature) spares(e *controller.Effects, reason string) (why string, doubt bool) {
	found := deployments.Of(e.View)[f.program]
	if len(found) == 0 {
		e.Requires(inventory.Scope{GroupKind: controller.Deployment})
	}
	var newer, older int
	for _, deployment := range found {
		installed, _ := controller.Read(e, installationDetail, deployment)
		switch v, err := version.ParseGeneric(installed.Tag); {
		case err != nil:
		case v.AtLeast(f.since):
			newer++
		default:
			older++
		}
	}
	switch {
	case newer > 0 && newer == len(found):
		return reason, false
	case older > 0 && older == len(found):
		return "", false
	}
	e.Gaps = append(e.Gaps, inventory.Gap{
		Resource: e.Inventory.Catalog.ResourceName(controller.Deployment), Reason: inventory.NotCollected,
		Message: "the version of " + f.program + " could not be told from the image of its Deployment",
	})
	return reason + ", which spares it only from " + f.program + " " + f.since.String(), true
}
