package pivot

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Needs are the bodies that the checks read. They hold names and states alone,
// so a snapshot may keep them. Planning also takes PlanNeeds.
func Needs() []inventory.Need {
	return []inventory.Need{
		hostDetail.Need, subscriptionDetail.Need, clusterDetail.Need, classDetail.Need, machineDetail.Need,
		bindingDetail.Need, providerDetail.Need, storageDetail.Need, deploymentDetail.Need,
		lifecycleDetail.Need, rolloutDetail.Need, claimedHostDetail.Need, leaseDetail.Need, webhookDetail.Need, guard.Detail.Need,
	}
}

// PlanNeeds are Needs and each host's whole status. An image URL or an error
// message there can hold a credential, so these are never for a snapshot.
func PlanNeeds() []inventory.Need { return append(Needs(), statusDetail.Need) }

func need(name string, kind schema.GroupKind) inventory.Need {
	return inventory.Need{Name: name, Kinds: []schema.GroupKind{kind}}
}

// objectName is how one object's spec names another. An empty namespace is its own.
type objectName struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// typedName is an objectName with a type.
type typedName struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	objectName
}

func (n objectName) key(kind schema.GroupKind, namespace string) inventory.Key {
	if n.Namespace != "" {
		namespace = n.Namespace
	}
	return inventory.Key{GroupKind: kind, Namespace: namespace, Name: n.Name}
}

func (n typedName) keyIn(namespace string) inventory.Key {
	return n.key(schema.FromAPIVersionAndKind(n.APIVersion, n.Kind).GroupKind(), namespace)
}

type clusterFacts struct {
	Paused              bool       `json:"paused,omitempty"`
	Class               objectName `json:"class,omitzero"`
	InfrastructureReady bool       `json:"infrastructureReady"`
	ControlPlaneReady   bool       `json:"controlPlaneReady"`
}

// clusterBody has the fields of both v1beta2 and v1beta1.
type clusterBody struct {
	Spec struct {
		Paused          bool
		ControlPlaneRef objectName
		Topology        struct {
			ClassRef              objectName
			Class, ClassNamespace string
		}
	}
	Status struct {
		Initialization      struct{ InfrastructureProvisioned, ControlPlaneInitialized bool }
		InfrastructureReady bool
		ControlPlaneReady   bool
		Conditions          []condition
	}
}

type condition struct {
	Type   string
	Status metav1.ConditionStatus
}

var clusterDetail = inventory.NewDetail(need("pivot-cluster", clusterKind), func(body []byte) (clusterFacts, error) {
	cluster, err := inventory.Fields[clusterBody](body)
	spec, status := cluster.Spec, cluster.Status
	facts := clusterFacts{
		Paused:              spec.Paused,
		Class:               spec.Topology.ClassRef,
		InfrastructureReady: status.Initialization.InfrastructureProvisioned || status.InfrastructureReady,
		ControlPlaneReady: slices.Contains(status.Conditions, condition{"ControlPlaneInitialized", metav1.ConditionTrue}) &&
			(spec.ControlPlaneRef.Name == "" || status.Initialization.ControlPlaneInitialized || status.ControlPlaneReady),
	}
	if facts.Class.Name == "" {
		facts.Class = objectName{Namespace: spec.Topology.ClassNamespace, Name: spec.Topology.Class}
	}
	return facts, err
})

// templateSlot is a place where a ClusterClass names a template, in v1beta2 or v1beta1.
type templateSlot struct{ TemplateRef, Ref typedName }

type workerClass struct {
	Bootstrap, Infrastructure templateSlot
	Template                  struct{ Bootstrap, Infrastructure templateSlot }
}

type classBody struct {
	Spec struct {
		Infrastructure templateSlot
		ControlPlane   struct {
			templateSlot
			MachineInfrastructure templateSlot
		}
		Workers struct{ MachineDeployments, MachinePools []workerClass }
	}
}

var classDetail = inventory.NewDetail(need("pivot-class-templates", classKind), func(body []byte) ([]typedName, error) {
	class, err := inventory.Fields[classBody](body)
	spec := class.Spec
	slots := []templateSlot{spec.Infrastructure, spec.ControlPlane.templateSlot, spec.ControlPlane.MachineInfrastructure}
	for _, worker := range slices.Concat(spec.Workers.MachineDeployments, spec.Workers.MachinePools) {
		slots = append(slots, worker.Bootstrap, worker.Infrastructure, worker.Template.Bootstrap, worker.Template.Infrastructure)
	}
	var templates []typedName
	for _, slot := range slots {
		templates = append(templates, slot.TemplateRef, slot.Ref)
	}
	return slices.DeleteFunc(templates, func(t typedName) bool { return t.Name == "" }), err
})

type machineFacts struct {
	Status struct {
		NodeRef objectName `json:"nodeRef"`
	} `json:"status"`
}

var machineDetail = inventory.NewDetail(need("pivot-machine", machineKind), inventory.Fields[machineFacts])

type bindingFacts struct {
	Spec struct {
		ClusterName string `json:"clusterName"`
	} `json:"spec"`
}

var bindingDetail = inventory.NewDetail(need("pivot-binding", bindingKind), inventory.Fields[bindingFacts])

type providerFacts struct {
	Name    string `json:"providerName"`
	Type    string `json:"type"`
	Version string `json:"version"`
}

var providerDetail = inventory.NewDetail(need("pivot-provider", providerKind), inventory.Fields[providerFacts])

type subscriptionFacts struct {
	Spec struct {
		HostName       string     `json:"hostName"`
		HTTPHeadersRef objectName `json:"httpHeadersRef"`
	} `json:"spec"`
}

var subscriptionDetail = inventory.NewDetail(need("pivot-subscription", subscriptionKind), inventory.Fields[subscriptionFacts])

type crdBody struct {
	Spec struct {
		Versions []struct {
			Name    string
			Storage bool
		}
	}
}

// storageDetail is a CRD's storage version, in which clusterctl reads and creates its objects.
var storageDetail = inventory.NewDetail(inventory.Need{
	Name: "pivot-storage-version", Kinds: []schema.GroupKind{graph.CRD},
	Wanted: func(*inventory.Inventory) func(*inventory.Object) bool {
		return func(crd *inventory.Object) bool {
			return crd.Labels.Has(SeenLabel) || strings.HasSuffix(crd.Name, "."+metal3Group)
		}
	},
}, func(body []byte) (string, error) {
	crd, err := inventory.Fields[crdBody](body)
	for _, version := range crd.Spec.Versions {
		if version.Storage {
			return version.Name, err
		}
	}
	return "", err
})
