package pivot

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// deploymentFacts say which controller a Deployment runs, and whether it is up.
type deploymentFacts struct {
	Operator bool `json:"operator,omitempty"`
	// Watches are the namespaces to which an operator is limited, if it is.
	Watches []string `json:"watches,omitempty"`
	// CAPM3 is the tag of its image, if that is CAPM3's.
	CAPM3 string `json:"capm3,omitempty"`

	Replicas  int `json:"replicas"`
	Pods      int `json:"pods,omitempty"`
	Available int `json:"available,omitempty"`
}

func (d deploymentFacts) running() bool { return d.Replicas > 0 || d.Pods > 0 }

func (d deploymentFacts) up() bool { return d.Replicas > 0 && d.Available > 0 }

// drives reports whether it is a baremetal-operator that acts on the hosts of that namespace.
func (d deploymentFacts) drives(namespace string) bool {
	return d.Operator && (len(d.Watches) == 0 || slices.Contains(d.Watches, namespace))
}

type container struct {
	Name, Image   string
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct{ FieldRef struct{ FieldPath string } }
	}
}

type deploymentBody struct {
	Metadata objectName
	Spec     struct {
		Replicas *int
		Template struct {
			Spec struct{ Containers []container }
		}
	}
	Status struct{ Replicas, TerminatingReplicas, AvailableReplicas int }
}

// withMetal3 declares a detail that only a cluster with Metal3 is asked for.
func withMetal3(name string, kind schema.GroupKind, wanted func(*inventory.Object) bool) inventory.Need {
	n := need(name, kind)
	n.Wanted = func(inv *inventory.Inventory) func(*inventory.Object) bool {
		hasMetal3 := HasMetal3(inv)
		return func(o *inventory.Object) bool { return hasMetal3 && wanted(o) }
	}
	return n
}

func everyObject(*inventory.Object) bool { return true }

var deploymentDetail = inventory.NewDetail(withMetal3("pivot-deployment", deploymentKind, everyObject), func(body []byte) (deploymentFacts, error) {
	d, err := inventory.Fields[deploymentBody](body)
	facts := deploymentFacts{
		// Ironic's own manifests name its Deployment baremetal-operator-ironic.
		Operator: namesOperator(d.Metadata.Name) && !strings.Contains(d.Metadata.Name, "ironic"),
		Replicas: 1, Pods: d.Status.Replicas + d.Status.TerminatingReplicas, Available: d.Status.AvailableReplicas,
	}
	if d.Spec.Replicas != nil {
		facts.Replicas = *d.Spec.Replicas
	}
	for _, c := range d.Spec.Template.Spec.Containers {
		if slices.ContainsFunc(append([]string{c.Name, c.Image}, c.Command...), namesOperator) {
			facts.Operator, facts.Watches = true, c.watches(d.Metadata.Namespace)
		}
		if _, tag, isCAPM3 := strings.Cut(c.Image, "cluster-api-provider-metal3:"); isCAPM3 {
			facts.CAPM3, _, _ = strings.Cut(tag, "@")
		}
	}
	return facts, err
})

// OpenShift's cluster-baremetal-operator installs the operator, and drives no host.
func namesOperator(word string) bool {
	return strings.Contains(word, "baremetal-operator") && !strings.Contains(word, "cluster-baremetal-operator")
}

// watches is empty, which means every namespace, unless the manifest itself spells out others.
func (c container) watches(own string) []string {
	var list string
	for _, variable := range c.Env {
		if variable.Name != "WATCH_NAMESPACE" {
			continue
		}
		if list = variable.Value; variable.ValueFrom.FieldRef.FieldPath == "metadata.namespace" {
			list = own
		}
	}
	words := slices.Concat(c.Command, c.Args)
	for i, word := range words {
		switch flag, value, joined := strings.Cut(word, "="); {
		case flag != "--namespace" && flag != "-namespace":
		case joined:
			list = value
		case i+1 < len(words):
			list = words[i+1]
		}
	}
	if list == "" || strings.Contains(list, "$") {
		return nil
	}
	return strings.Split(list, ",")
}

// runningOperatorDetail is all that the first snapshots hold of a Deployment. It is no longer collected.
var runningOperatorDetail = inventory.NewDetail(need("pivot-running-operator", deploymentKind), inventory.Fields[bool])

// deployment is one whose facts are known.
type deployment struct {
	*inventory.Object
	deploymentFacts
}

func (s *source) readDeployments() []deployment {
	var all []deployment
	for _, o := range s.inv.OfKind(deploymentKind) {
		if facts, known := deploymentDetail.Of(o); known {
			all = append(all, deployment{o, facts})
		} else if running, _ := runningOperatorDetail.Of(o); running {
			all = append(all, deployment{o, deploymentFacts{Operator: true, Replicas: 1}})
		}
	}
	return all
}

// operators are the Deployments of baremetal-operator that act on the namespace, running or not.
func (s *source) operators() []deployment {
	return slices.DeleteFunc(slices.Clone(s.deployments), func(d deployment) bool { return !d.drives(s.namespace) })
}
