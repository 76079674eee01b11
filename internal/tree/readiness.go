package tree

import (
	"encoding/json"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Status is whether an object does what it is for. Scripts match on these.
type Status string

// The statuses.
const (
	Ready     Status = "Ready"
	NotReady  Status = "NotReady"
	Failed    Status = "Failed"
	Completed Status = "Completed" // a Pod or a Job that has succeeded
)

// Readiness is the zero value for an object whose status says nothing of it.
type Readiness struct {
	Status  Status `json:"status,omitempty"`
	Message string `json:"message,omitempty"`
}

// Troubled reports whether the object deserves a look.
func (r Readiness) Troubled() bool { return r.Status == NotReady || r.Status == Failed }

var readinessDetail = inventory.NewDetail(inventory.Need{Name: "readiness", AnyKind: true}, func(body []byte) (Readiness, error) {
	return readinessOf(body), nil
})

// statusless are the common kinds that have no status, so that their bodies need not be fetched. A Secret's never is.
var statusless = map[string][]string{
	"":                          {"Secret", "ConfigMap", "ServiceAccount", "Endpoints", "Namespace"},
	"apps":                      {"ControllerRevision"},
	"coordination.k8s.io":       {"Lease"},
	"discovery.k8s.io":          {"EndpointSlice"},
	"networking.k8s.io":         {"NetworkPolicy"},
	"rbac.authorization.k8s.io": {"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"},
}

func hasStatus(kind schema.GroupKind) bool {
	return !slices.Contains(statusless[kind.Group], kind.Kind)
}

// judged is the part of an object that kstatus reads. A Pod template, which is most of a body, is left undecoded.
type judged struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Generation jsontext.Value `json:"generation,omitzero"`
		Created    jsontext.Value `json:"creationTimestamp,omitzero"`
	} `json:"metadata"`
	Spec struct {
		Replicas    jsontext.Value `json:"replicas,omitzero"`
		Strategy    jsontext.Value `json:"updateStrategy,omitzero"`
		Deadline    jsontext.Value `json:"progressDeadlineSeconds,omitzero"`
		Type        jsontext.Value `json:"type,omitzero"`
		ClusterIP   jsontext.Value `json:"clusterIP,omitzero"`
		Parallelism jsontext.Value `json:"parallelism,omitzero"`
		Completions jsontext.Value `json:"completions,omitzero"`
	} `json:"spec"`
	Status jsontext.Value `json:"status,omitzero"`
}

func readinessOf(body []byte) Readiness {
	var part judged
	if jsonv2.Unmarshal(body, &part, jsontext.AllowDuplicateNames(true)) != nil || len(part.Status) == 0 {
		return Readiness{}
	}
	var u unstructured.Unstructured
	if reduced, err := jsonv2.Marshal(part); err != nil || json.Unmarshal(reduced, &u) != nil {
		return Readiness{}
	}
	result, err := kstatus.Compute(&u)
	if err != nil {
		return Readiness{}
	}
	builtIn := kstatus.GetLegacyConditionsFn(&u) != nil
	if result.Status == kstatus.CurrentStatus {
		return current(&u, builtIn)
	}
	r := Readiness{Status: NotReady}
	if result.Status == kstatus.FailedStatus {
		r.Status = Failed
	}
	// An operator's message can quote a URL or a password, so only its one-word reason is shown.
	if builtIn {
		r.Message = result.Message
	} else if len(result.Conditions) > 0 {
		r.Message = result.Conditions[0].Reason
	}
	return r
}

// current tells apart what kstatus calls current: what is ready, what has ended well or badly, and what it cannot judge.
func current(u *unstructured.Unstructured, builtIn bool) Readiness {
	holds := func(condition string) bool {
		with, err := kstatus.GetObjectWithConditions(u.Object)
		return err == nil && slices.ContainsFunc(with.Status.Conditions, func(c kstatus.BasicCondition) bool {
			return c.Type == condition && c.Status == corev1.ConditionTrue
		})
	}
	kind := u.GroupVersionKind().GroupKind()
	phase := corev1.PodPhase(kstatus.GetStringField(u.Object, ".status.phase", ""))
	health := kstatus.GetStringField(u.Object, ".status.health.status", "") // as Argo CD reports it
	switch {
	case kind == graph.Pod && phase == corev1.PodFailed:
		return Readiness{Failed, kstatus.GetStringField(u.Object, ".status.reason", "")}
	case kind == graph.Pod && phase == corev1.PodSucceeded, kind == schema.GroupKind{Group: "batch", Kind: "Job"} && holds("Complete"):
		return Readiness{Status: Completed}
	case builtIn, holds("Ready"), health == "Healthy":
		return Readiness{Status: Ready}
	case kind.Group == "argoproj.io" && health != "":
		return Readiness{NotReady, health}
	default:
		return Readiness{}
	}
}
