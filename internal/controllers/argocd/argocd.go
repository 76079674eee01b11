// Package argocd is what Argo CD deletes with an Application.
package argocd

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Controller is Argo CD's application controller.
var Controller = controller.Controller{
	Name: "argocd", Details: []inventory.Need{applicationDetail.Need}, Kinds: []schema.GroupKind{applicationKind},
	Effects: applicationDeleted, Managers: managers,
}

var applicationKind = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}

const resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

var policies = map[string]metav1.DeletionPropagation{
	resourcesFinalizer:                 metav1.DeletePropagationForeground,
	resourcesFinalizer + "/foreground": metav1.DeletePropagationForeground,
	resourcesFinalizer + "/background": metav1.DeletePropagationBackground,
}

type application struct {
	Spec struct {
		Destination struct {
			Server string `json:"server,omitempty"`
			Name   string `json:"name,omitempty"`
		} `json:"destination"`
		SyncPolicy struct {
			SyncOptions []string `json:"syncOptions,omitempty"`
		} `json:"syncPolicy"`
	} `json:"spec"`
	Status struct {
		Resources []struct {
			Group     string `json:"group,omitempty"`
			Kind      string `json:"kind"`
			Namespace string `json:"namespace,omitempty"`
			Name      string `json:"name"`
		} `json:"resources,omitempty"`
	} `json:"status"`
}

var applicationDetail = inventory.NewDetail(inventory.Need{Name: "argocd-application", Kinds: []schema.GroupKind{applicationKind}},
	func(body []byte) (app application, err error) {
		err = json.Unmarshal(body, &app)
		app.Spec.Destination.Server = address(app.Spec.Destination.Server)
		return app, err
	})

// address reduces a server's URL to what identifies the cluster, which leaves out any credentials.
func address(server string) string {
	parsed, err := url.Parse(server)
	if err != nil {
		return "(an invalid URL)"
	}
	return strings.TrimSuffix(parsed.Host, ":443") + strings.TrimSuffix(parsed.Path, "/")
}

func deploysHere(inv *inventory.Inventory, app application) bool {
	destination := app.Spec.Destination
	if destination.Server == "" {
		return destination.Name == "in-cluster"
	}
	return strings.TrimSuffix(destination.Server, ".cluster.local") == "kubernetes.default.svc" ||
		inv.Cluster != nil && destination.Server == address(inv.Cluster.Server)
}

func applicationDeleted(e *controller.Effects, o *inventory.Object) {
	finalizers := slices.DeleteFunc(e.FinalizersOf(o), func(f string) bool { return policies[f] == "" })
	e.Explained = append(e.Explained, finalizers...)
	cascades := len(finalizers) > 0
	app, collected := controller.ReadIf(cascades, e, applicationDetail, o)
	if !collected {
		return
	}
	if !deploysHere(e.Inventory, app) {
		if cascades {
			e.DeletesElsewhere(o, cmp.Or(app.Spec.Destination.Server, app.Spec.Destination.Name))
		}
		return
	}
	keys := make([]inventory.Key, len(app.Status.Resources))
	for i, resource := range app.Status.Resources {
		keys[i] = inventory.Key{GroupKind: schema.GroupKind{Group: resource.Group, Kind: resource.Kind}, Namespace: resource.Namespace, Name: resource.Name}
	}
	cleanup := graph.Cleanup{Waits: true, Reason: "Argo CD deletes it with " + o.String()}
	for _, member := range e.Members(o, keys, cascades) {
		option := cmp.Or(
			deleteOption(strings.Split(member.Annotations.Get("argocd.argoproj.io/sync-options"), ",")),
			deleteOption(app.Spec.SyncPolicy.SyncOptions),
		)
		switch spared := spares(o, member, option); {
		case !cascades:
			e.Remark(member, "Argo CD leaves it: "+o.String()+" has no resources finalizer")
		case spared != "":
			e.Remark(member, "Argo CD leaves it: "+spared)
		default:
			cleanup.Deletes = append(cleanup.Deletes, graph.Delete{Object: member, Policy: policies[finalizers[0]]})
			if option == "confirm" {
				e.Remark(member, "Argo CD first waits for someone to confirm the deletion")
			}
		}
	}
	e.Cleanups = append(e.Cleanups, cleanup)
}

func deleteOption(options []string) string {
	for _, option := range options {
		if value, found := strings.CutPrefix(strings.TrimSpace(option), "Delete="); found {
			return value
		}
	}
	return ""
}

// spares says why Argo CD does not delete a resource with its Application, or "" if it does.
func spares(app, member *inventory.Object, option string) string {
	tracker := trackedBy(member)
	switch {
	case member.GroupKind() == graph.CRD:
		return "it never deletes a CRD"
	case option == "false":
		return "the sync option Delete=false"
	case member.Annotations.Get("helm.sh/resource-policy") == "keep":
		return "helm.sh/resource-policy is keep"
	case len(member.Owners) > 0:
		return "it has an owner"
	case tracker != "" && tracker != app.Name && tracker != app.Namespace+"/"+app.Name:
		return "it is tracked by Application " + tracker
	default:
		return ""
	}
}

// trackedBy is the "NAME" or "NAMESPACE/NAME" in an object's tracking annotation, or "".
func trackedBy(o *inventory.Object) string {
	app, resource, _ := strings.Cut(o.Annotations.Get("argocd.argoproj.io/tracking-id"), ":")
	// Controllers copy annotations onto what they make, and the copy still names the original.
	if !strings.HasPrefix(resource, o.Type.Group+"/"+o.Type.Kind+":") || !strings.HasSuffix(resource, "/"+o.Name) {
		return ""
	}
	return strings.Replace(app, "_", "/", 1)
}

func managers(o *inventory.Object) []controller.Manager {
	m := controller.Manager{Tool: "Argo CD", Kind: applicationKind.Kind, Reconciles: true}
	if m.Name = cmp.Or(trackedBy(o), o.Labels.Get("argocd.argoproj.io/instance")); m.Name == "" {
		m.Name, m.Guessed = o.Labels.Get("app.kubernetes.io/instance"), true // the default before Argo CD 3.0
	}
	if namespace, name, qualified := strings.Cut(strings.Replace(m.Name, "_", "/", 1), "/"); qualified {
		m.Namespace, m.Name = namespace, name
	}
	if m.Name == "" {
		return nil
	}
	return []controller.Manager{m}
}
