package graph

import (
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// SnapshotNeeds are the details for predicting any deletion later. CRDs are large, so Needs alone picks among those.
var SnapshotNeeds = []inventory.Need{PodDetail.Need, VolumeDetail.Need, namespaceDetail.Need, apiServiceDetail.Need, webhookDetail.Need, policyDetail.Need, guard.Detail.Need}

// Needs are the details for predicting what happens if nobody acts. A healthy cluster has next to none to fetch.
var Needs = func() []inventory.Need {
	wanted := func(inv *inventory.Inventory) func(*inventory.Object) bool {
		// A reader may have no object of these kinds to ask about.
		decide := sync.OnceValue(func() func(*inventory.Object) bool { return New(inv).reach(Scenario{}).wanted() })
		return func(o *inventory.Object) bool { return decide()(o) }
	}
	needs := append(slices.Clone(SnapshotNeeds), conversionDetail.Need)
	for i := range needs {
		needs[i].Wanted, needs[i].WantedWith = wanted, &needs[0]
	}
	return needs
}()

// PodFacts is where a Pod runs, and what it uses.
type PodFacts struct {
	Node string `json:"node,omitempty"`
	// Graceful says that, once deleted, the Pod stays until its kubelet has stopped it.
	Graceful bool     `json:"graceful,omitempty"`
	Claims   []string `json:"claims,omitempty"`
	// Ephemeral names its generic ephemeral volumes.
	Ephemeral []string `json:"ephemeral,omitempty"`
	// Ended says that it has succeeded or failed.
	Ended bool `json:"ended,omitempty"`
	// Group names its PodGroup.
	Group string `json:"group,omitempty"`
}

// PodDetail is a Pod's PodFacts.
var PodDetail = inventory.NewDetail(inventory.Need{Name: "pod", Kinds: []schema.GroupKind{Pod}}, func(body []byte) (PodFacts, error) {
	var pod struct {
		Metadata struct{ DeletionGracePeriodSeconds *int64 }
		Spec     struct {
			NodeName                      string
			TerminationGracePeriodSeconds *int64
			SchedulingGroup               struct{ PodGroupName string }
			Volumes                       []struct {
				Name                  string
				PersistentVolumeClaim *struct{ ClaimName string }
				Ephemeral             *struct{}
			}
		}
		Status struct{ Phase corev1.PodPhase }
	}
	err := inventory.Decode(body, &pod)
	facts := PodFacts{Node: pod.Spec.NodeName, Group: pod.Spec.SchedulingGroup.PodGroupName}
	facts.Ended = pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	if grace := pod.Metadata.DeletionGracePeriodSeconds; grace != nil {
		facts.Graceful = *grace > 0
	} else {
		grace = pod.Spec.TerminationGracePeriodSeconds
		facts.Graceful = facts.Node != "" && !facts.Ended && (grace == nil || *grace != 0)
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			facts.Claims = append(facts.Claims, volume.PersistentVolumeClaim.ClaimName)
		} else if volume.Ephemeral != nil {
			facts.Ephemeral = append(facts.Ephemeral, volume.Name)
		}
	}
	return facts, err
})

// VolumeFacts is what decides a PersistentVolume's fate.
type VolumeFacts struct {
	Spec struct {
		Reclaim         corev1.PersistentVolumeReclaimPolicy `json:"persistentVolumeReclaimPolicy"`
		Claim           *inventory.Ref                       `json:"claimRef,omitempty"`
		AttributesClass string                               `json:"volumeAttributesClassName,omitempty"`
		CSI             *struct {
			Driver string `json:"driver"`
			Handle string `json:"volumeHandle"`
		} `json:"csi,omitempty"`
	} `json:"spec"`
	Status struct {
		Phase corev1.PersistentVolumePhase `json:"phase,omitempty"`
	} `json:"status,omitzero"`
}

// VolumeDetail is a PersistentVolume's claim and reclaim policy.
var VolumeDetail = inventory.NewDetail(inventory.Need{Name: "volume", Kinds: []schema.GroupKind{Volume}}, inventory.Fields[VolumeFacts])

type condition struct {
	Type    string                 `json:"type"`
	Status  metav1.ConditionStatus `json:"status"`
	Message string                 `json:"message,omitempty"`
}

type conditions struct {
	Conditions []condition `json:"conditions,omitempty"`
}

func (c conditions) find(kind string, status metav1.ConditionStatus) (message string, found bool) {
	i := slices.IndexFunc(c.Conditions, func(c condition) bool { return c.Type == kind && c.Status == status })
	if i < 0 {
		return "", false
	}
	return c.Conditions[i].Message, true
}

type namespaceFacts struct {
	Spec struct {
		Finalizers []string `json:"finalizers,omitempty"`
	} `json:"spec"`
	Status conditions `json:"status"`
}

var namespaceDetail = inventory.NewDetail(inventory.Need{Name: "namespace", Kinds: []schema.GroupKind{Namespace}}, inventory.Fields[namespaceFacts])

type serviceName struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (s serviceName) key() inventory.Key {
	return inventory.Key{GroupKind: Service, Namespace: s.Namespace, Name: s.Name}
}

type apiServiceFacts struct {
	Spec struct {
		Service *serviceName `json:"service,omitempty"`
	} `json:"spec"`
	Status conditions `json:"status"`
}

var apiServiceDetail = inventory.NewDetail(inventory.Need{Name: "api-service", Kinds: []schema.GroupKind{apiServiceKind}}, inventory.Fields[apiServiceFacts])

// clientConfig leaves out a webhook's URL, which can hold a token.
type clientConfig struct {
	Service *serviceName `json:"service,omitempty"`
}

type webhookSpec struct {
	Name              string                           `json:"name"`
	ClientConfig      clientConfig                     `json:"clientConfig"`
	FailurePolicy     admissionv1.FailurePolicyType    `json:"failurePolicy,omitempty"`
	MatchPolicy       admissionv1.MatchPolicyType      `json:"matchPolicy,omitempty"`
	Rules             []admissionv1.RuleWithOperations `json:"rules,omitempty"`
	NamespaceSelector *metav1.LabelSelector            `json:"namespaceSelector,omitempty"`
	ObjectSelector    *metav1.LabelSelector            `json:"objectSelector,omitempty"`
	MatchConditions   []struct{}                       `json:"matchConditions,omitempty"`
}

type webhookFacts struct {
	Webhooks []webhookSpec `json:"webhooks,omitempty"`
}

var webhookDetail = inventory.NewDetail(inventory.Need{Name: "webhooks", Kinds: webhookKinds}, inventory.Fields[webhookFacts])

type conversionFacts struct {
	Spec struct {
		Conversion struct {
			Webhook struct {
				ClientConfig clientConfig `json:"clientConfig"`
			} `json:"webhook"`
		} `json:"conversion"`
	} `json:"spec"`
}

var conversionDetail = inventory.NewDetail(inventory.Need{Name: "conversion", Kinds: []schema.GroupKind{CRD}}, inventory.Fields[conversionFacts])

type endpointFacts struct {
	Ready bool `json:"ready"`
}

// EndpointsDetail tells a webhook whose Service has no Pod behind it. The model uses it where it was collected.
var EndpointsDetail = inventory.NewDetail(inventory.Need{Name: "endpoints", Kinds: []schema.GroupKind{EndpointSlice}}, func(body []byte) (endpointFacts, error) {
	var slice struct {
		Endpoints []struct{ Conditions struct{ Ready *bool } }
	}
	err := inventory.Decode(body, &slice)
	var facts endpointFacts
	for _, endpoint := range slice.Endpoints {
		facts.Ready = facts.Ready || endpoint.Conditions.Ready == nil || *endpoint.Conditions.Ready
	}
	return facts, err
})

// Undetailed lists the objects that lack a detail of Needs which can bear on the prediction.
func (p *Prediction) Undetailed() (objects []*inventory.Object) {
	if len(p.order) == 0 {
		return nil
	}
	wanted := p.wanted()
	for _, need := range Needs {
		for _, kind := range need.Kinds {
			for o := range p.g.inv.EachOfKind(kind) {
				if o.Details.Get(need.Name) == nil && wanted(o) && need.Applies(o) {
					objects = append(objects, o)
				}
			}
		}
	}
	return objects
}

// wanted picks the objects whose details can bear on the prediction.
func (p *Prediction) wanted() func(*inventory.Object) bool {
	g := p.g
	reached := map[schema.GroupKind]bool{}
	claimsIn := map[string]bool{}
	for _, n := range p.order {
		reached[n.GroupKind()] = true
		if n.GroupKind() == Claim {
			claimsIn[n.Namespace] = true
		}
	}
	return func(o *inventory.Object) bool {
		switch o.GroupKind() {
		case Pod:
			return p.nodes[o] != nil || claimsIn[o.Namespace]
		case Namespace:
			return p.nodes[o] != nil
		case Volume:
			return p.nodes[o] != nil || reached[Claim]
		case apiServiceKind:
			return reached[Namespace]
		case CRD:
			r := g.Defines(o)
			return r != nil && (reached[r.GroupKind()] || g.unlistable(r) && (reached[Namespace] || p.nodes[o] != nil))
		default:
			return len(p.order) > 0
		}
	}
}
