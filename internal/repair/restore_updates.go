package repair

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// dataLosses finds what the manifests of objects that exist already would destroy, by changing their specs or their bindings.
func (a *Applied) dataLosses(model *predict.Model) (findings []finding.Finding, gaps []inventory.Gap) {
	var s predict.Scenario
	for _, o := range a.objects {
		manifest := a.existing[o]
		if manifest == nil || a.mended && o.GroupKind() == graph.Volume { // a mended volume keeps its live binding and policy
			continue
		}
		if spec, has := controller.SpecDetail.Of(manifest); has {
			s.Updates = append(s.Updates, controller.Update{Object: o, To: spec})
		}
		saved, _ := graph.VolumeDetail.Of(manifest)
		if claim := saved.Spec.Claim; claim != nil && claim.UID != "" && a.inv.ByUID(claim.UID) == nil && saved.Spec.Reclaim != corev1.PersistentVolumeReclaimRetain {
			findings = append(findings, finding.Finding{
				Check: audit.ApplyDestroysData, Severity: finding.Error, Object: o.Ref(), Remedy: finding.Remedy("fix", o),
				Outcome: finding.Outcome{Fate: finding.Kept, Eventually: finding.Deleted},
				Message: "The files reserve " + o.String() + " for a claim that is gone, with the reclaim policy " + string(saved.Spec.Reclaim) + ", so its data will be destroyed.",
			})
		}
	}
	if len(s.Updates) == 0 {
		return findings, nil
	}
	impact := model.Impact(s)
	for _, loss := range impact.DataLosses() {
		if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Object == loss.Object }) {
			findings = append(findings, finding.Finding{
				Check: audit.ApplyDestroysData, Severity: finding.Error, Object: loss.Object,
				Outcome: impact.Prediction.Outcome(a.inv.Get(loss.Object.Key())),
				Message: "The files change live objects, as by scaling a StatefulSet down, so that " + loss.Object.String() + " goes: " + loss.Message + ".",
			})
		}
	}
	return findings, impact.Gaps
}
