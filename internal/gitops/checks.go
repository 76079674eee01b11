package gitops

import (
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// The names of the checks.
const (
	Contested   = "gitops-contested"
	ManagerGone = "gitops-manager-gone"
	CopiedLabel = "gitops-copied-label"
)

// Checks are those of an audit.
var Checks = []finding.Check{
	{
		Name: Contested, Severity: "error; warning if only a sync by hand would delete it; info if none can",
		Doc:    "An Argo CD Application or a Flux Kustomization has the object, and so does another, or a Helm release",
		Repair: "`transfer --to-application` or `--to-kustomization` gives the commits that leave it to one",
	},
	{
		Name: ManagerGone, Severity: "warning; info if the object is marked to be kept",
		Doc:    "The object's marks name an Application, a Kustomization or a HelmRelease that does not exist, and nothing else manages it",
		Repair: "Create that again, put the object in another's manifests, or delete it",
	},
	{
		Name: CopiedLabel, Severity: "warning; error if the next automatic sync can prune it",
		Doc:    "Argo CD would delete a claim that is in none of its manifests, because the claim has a copy of an Application's label",
		Repair: "Annotate the claim with `Prune=false,Delete=false`, and move Argo CD to annotation tracking",
	},
}

// Finding is a finding on an object, with the managers that a second look must read again. Those need not exist.
type Finding struct {
	finding.Finding
	On       *inventory.Object
	Managers []inventory.Key
}

// Audit runs every check. Where no kind of application is served, it looks at no object.
func Audit(model *predict.Model) (findings []Finding, gaps []inventory.Gap) {
	ix := NewIndex(model)
	for o := range ix.memberships {
		if !ix.leaving(o) {
			findings = append(append(findings, ix.contested(o)...), ix.copiedLabel(o)...)
		}
	}
	return append(findings, ix.managersGone()...), ix.gaps
}
