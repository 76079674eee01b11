package peerpod

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// ConfigMapName is that of the adaptor's ConfigMap.
const ConfigMapName = "peer-pods-cm"

// Adaptor is what the cluster says of its cloud-api-adaptor. It holds no value from a Secret.
type Adaptor struct {
	Namespace string
	// Subnets and Images are those that it is configured with.
	Subnets, Images []string
	// Tags is its setting TAGS. TagSeparator is empty if that cannot be read, or cannot carry vm.ClusterTag.
	Tags, TagSeparator string
	// Place are the settings that decide in which account and region it makes VMs.
	Place            []PlaceSetting
	DaemonSets       []*inventory.Object
	DaemonSetsUnread bool
}

// PlaceSetting says when a setting was last written.
type PlaceSetting struct {
	Key string
	// Written is no earlier than its last change, and zero if unknown.
	Written time.Time
	// Edited says that this was after the creation of the object that holds it.
	Edited bool
}

// AdaptorSpec is what a DaemonSet's template says of the adaptor.
type AdaptorSpec struct {
	// IsAdaptor says that the DaemonSet takes its environment from the adaptor's ConfigMap.
	IsAdaptor      bool
	ServiceAccount string
}

// DaemonSet tells the adaptor's DaemonSet from the others in its namespace.
var DaemonSet = inventory.NewDetail(inventory.Need{
	Name: "peerpod-adaptor", Kinds: []schema.GroupKind{{Group: "apps", Kind: "DaemonSet"}},
}, extractAdaptor)

func extractAdaptor(body []byte) (AdaptorSpec, error) {
	type source struct{ ConfigMapRef struct{ Name string } }
	type container struct{ EnvFrom []source }
	var daemonSet struct {
		Spec struct {
			Template struct {
				Spec struct {
					ServiceAccountName string
					Containers         []container
				}
			}
		}
	}
	err := json.Unmarshal(body, &daemonSet)
	pod := daemonSet.Spec.Template.Spec
	return AdaptorSpec{ServiceAccount: pod.ServiceAccountName, IsAdaptor: slices.ContainsFunc(pod.Containers, func(c container) bool {
		return slices.ContainsFunc(c.EnvFrom, func(s source) bool { return s.ConfigMapRef.Name == ConfigMapName })
	})}, err
}

// podsIn returns the pods of the adaptor's namespace, by their owners' UIDs.
func (a Adaptor) podsIn(inv *inventory.Inventory) map[types.UID][]*inventory.Object {
	pods := map[types.UID][]*inventory.Object{}
	for pod := range inv.EachOfKind(PodKind) {
		for _, owner := range pod.Owners {
			if pod.Namespace == a.Namespace {
				pods[owner.UID] = append(pods[owner.UID], pod)
			}
		}
	}
	return pods
}

// TagFindings offers to have the adaptor tag its VMs as this cluster's, unless it does.
func TagFindings(s Survey) []finding.Finding {
	a, uid := s.Adaptor, uidOf(s.Here)
	if a.TagSeparator == "" || uid == "" {
		return nil
	}
	f := finding.Finding{
		Check: CheckTagUnset, Severity: finding.Info,
		Object: inventory.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: a.Namespace, Name: ConfigMapName},
		Message: "The adaptor does not tag its VMs with this cluster's UID, so one that leaks without a PeerPod is only unclaimed. " +
			"With the tag it is dangling, and is torn down.",
	}
	var tags []string
	for tag := range strings.SplitSeq(a.Tags, ",") {
		key, value, _ := strings.Cut(tag, a.TagSeparator)
		switch key, value = strings.TrimSpace(key), strings.TrimSpace(value); {
		case key == vm.ClusterTag && value == uid:
			return nil
		case key == vm.ClusterTag:
			f.Check, f.Severity = CheckTagWrong, finding.Error
			f.Message = "The adaptor tags its VMs with " + vm.ClusterTag + " " + value + ", which is not this cluster's UID. " +
				"The cluster that has that UID may take them for its own leaks, and tear them down."
		case key != "":
			tags = append(tags, strings.TrimSpace(tag))
		}
	}
	f.Message += " The command sets TAGS, for the VMs made after the adaptor's next restart. " +
		"If Helm or Git manages the ConfigMap, set the same value there, for this cluster alone."
	var patch struct {
		Data struct {
			Tags string `json:"TAGS"`
		} `json:"data"`
	}
	patch.Data.Tags = strings.Join(append(tags, vm.ClusterTag+a.TagSeparator+uid), ",")
	encoded, _ := json.Marshal(patch) // strings always encode
	f.Remedy = text.Command("kubectl", "patch", "configmap", ConfigMapName, "-n", a.Namespace, "--type", "merge", "-p", string(encoded))
	return []finding.Finding{f}
}
