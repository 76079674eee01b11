package helm

import "github.com/kubectl-owner/kubectl-owner/internal/finding"

// The names of the checks.
const (
	Contested        = "helm-contested"
	HookCollision    = "helm-hook-collision"
	RollbackHazard   = "helm-rollback-hazard"
	ReleaseGone      = "helm-release-gone"
	ObjectMissing    = "helm-object-missing"
	RecordUnreadable = "helm-record-unreadable"

	DeletesForeign   = "helm-deletes-foreign"
	DeletesProtected = "helm-deletes-protected"
)

// Checks are those of an audit.
var Checks = []finding.Check{
	{
		Name: Contested, Severity: "error",
		Doc:    "The object names one Helm release, and another's last or last deployed revision lists it; or it names none, and two list it",
		Repair: "`fix` takes it out of the other release's records; take it out of that chart too. If its release is in doubt, choose with `transfer --to-release`",
	},
	{
		Name: HookCollision, Severity: "error; info if only a rollback to an older revision would run the hook",
		Doc:    "One Helm release's manifest lists the object, and another has a hook of that kind and name",
		Repair: "Rename the hook in its chart, and upgrade that release. Do not roll back to a revision that has it",
	},
	{
		Name: RollbackHazard, Severity: "info",
		Doc:    "The object is one Helm release's, and only another's older revisions, or an uninstalled one's history, list it",
		Repair: "`fix` takes it out of those revisions or, if its release is in doubt, `transfer --to-release` does",
	},
	{
		Name: ReleaseGone, Severity: "warning; info if the object has `helm.sh/resource-policy: keep`",
		Doc:    "The object names a Helm release that has no record in any namespace",
		Repair: "Install that release, give the object to another with `transfer --to-release`, or delete it",
	},
	{
		Name: ObjectMissing, Severity: "warning",
		Doc:    "A deployed Helm revision lists an object that does not exist, Jobs and Pods aside",
		Repair: "An upgrade of the release creates it again, without its data",
	},
	{
		Name: RecordUnreadable, Severity: "warning",
		Doc:    "A Helm release record cannot be decoded",
		Repair: "Restore the record from a backup, or delete it if it is an old revision",
	},
}

// GateChecks are those of helm-check.
var GateChecks = []finding.Check{
	{
		Name: DeletesForeign, Severity: "error",
		Doc:    "The helm command would delete an object that names another release, or that another's current revision lists",
		Repair: "`fix` or `transfer --to-release` takes it out of this release's records",
	},
	{
		Name: DeletesProtected, Severity: "error",
		Doc:    "The helm command would delete an object of a kind given to `--protect`",
		Repair: "Keep it in the chart, or give it `helm.sh/resource-policy: keep` there first",
	},
}
