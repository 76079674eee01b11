package repair

import (
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/kubernetes"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// restoreOrder puts each kind before the kinds whose controllers would otherwise make it afresh, or delete it
// for lack of another. The empty kind stands for the built-in ones that are not named, and "*" for custom ones.
var restoreOrder = [][]string{
	{"Namespace", "CustomResourceDefinition.apiextensions.k8s.io"},
	{"ServiceAccount", "StorageClass.storage.k8s.io", "PriorityClass.scheduling.k8s.io"},
	{"PersistentVolume"},
	{"PersistentVolumeClaim", "Secret", "ConfigMap", "Endpoints"},
	{""},
	{"Pod", "ControllerRevision.apps"},
	{"ReplicaSet.apps", "Job.batch"},
	{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicationController", "CronJob.batch"},
	{"*"},
	// These refuse or fail requests until their servers run.
	{
		"MutatingWebhookConfiguration.admissionregistration.k8s.io", "ValidatingWebhookConfiguration.admissionregistration.k8s.io",
		"APIService.apiregistration.k8s.io",
	},
}

// restoreRank orders manifests, so that no controller races with their apply.
func restoreRank(o *inventory.Object) int {
	rank := func(kind string) int {
		return slices.IndexFunc(restoreOrder, func(kinds []string) bool { return slices.Contains(kinds, kind) })
	}
	if named := rank(o.GroupKind().String()); named >= 0 {
		return named
	}
	if !strings.Contains(o.Type.Group, ".") || strings.HasSuffix(o.Type.Group, ".k8s.io") {
		return rank("")
	}
	return rank("*")
}

// claimsAfterSets finds the new claims that a StatefulSet, earlier in the files, would make first.
func (a *Applied) claimsAfterSets(model *predict.Model) (findings []finding.Finding) {
	place := map[*inventory.Object]int{}
	for i, o := range a.objects {
		place[o] = i
	}
	for _, set := range a.objects {
		for _, claim := range model.ClaimsOf(set) {
			if facts, _ := kubernetes.ClaimDetail.Of(claim); isUnborn(claim.UID) && place[claim] > place[set] && isBound(claim) {
				findings = append(findings, finding.Finding{
					Check: audit.ClaimAfterSet, Severity: finding.Error, Object: claim.Ref(), Owner: new(set.Ref()), Remedy: finding.Remedy("fix", claim),
					Message: claim.String() + " comes after " + set.String() + " in the files. That would make the claim first, with an empty volume in place of " +
						facts.Spec.VolumeName + ".",
				})
			}
		}
	}
	return findings
}
