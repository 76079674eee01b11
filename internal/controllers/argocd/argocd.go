// Package argocd is what Argo CD deletes: with an Application or an ApplicationSet, and in a sync.
package argocd

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/kubernetes"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	tool               = "Argo CD"
	group              = "argoproj.io"
	resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"
)

var (
	applicationKind = schema.GroupKind{Group: group, Kind: "Application"}
	setKind         = schema.GroupKind{Group: group, Kind: "ApplicationSet"}
	projectKind     = schema.GroupKind{Group: group, Kind: "AppProject"}
)

// Controller is Argo CD's application controller.
var Controller = controller.Controller{
	Name: "argocd", Kinds: []schema.GroupKind{applicationKind},
	Details: []inventory.Need{
		applicationDetail.Need, projectDetail.Need, settingsDetail.Need, workloadDetail.Need, kubernetes.ClaimTemplatesDetail.Need,
	},
	RequestDetails: []inventory.Need{appliedDetail.Need, forcedDetail.Need},
	Effects:        applicationDeleted, Syncs: applicationSynced, Application: describeApplication, Managers: managers,
}

// SetController is the ApplicationSet controller.
var SetController = controller.Controller{
	Name: "argocd-applicationset", Kinds: []schema.GroupKind{setKind}, Details: []inventory.Need{setDetail.Need},
	Effects: setDeleted, Syncs: setSynced, Application: describeSet, Managers: setManagers,
}

// ProjectController is the part of the application controller that holds an AppProject until its Applications have gone.
var ProjectController = controller.Controller{Name: "argocd-project", Kinds: []schema.GroupKind{projectKind}, Effects: projectDeleted}

func managers(o *inventory.Object) []controller.Manager {
	instance, copied := trackingID(o)
	if copied && len(o.Owners) > 0 {
		instance, copied = "", false
	}
	m := controller.Manager{Tool: tool, Kind: applicationKind.Kind, Reconciles: !copied, Guessed: copied}
	if m.Name = cmp.Or(instance, o.Labels.Get(chartLabel)); m.Name == "" {
		m.Name, m.Guessed = o.Labels.Get(defaultLabel), true
	}
	if m.Name == "" {
		return nil
	}
	if namespace, name, qualified := strings.Cut(m.Name, "_"); qualified {
		m.Namespace, m.Name = namespace, name
	}
	return []controller.Manager{m}
}
