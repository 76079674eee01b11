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
	ReleaseStuck     = "helm-release-stuck"
	KindUnserved     = "helm-kind-unserved"

	DeletesForeign = "helm-deletes-foreign"
	DeletesWanted  = "helm-deletes-wanted"
	FailureDeletes = "helm-failure-deletes"
	ApplyConflict  = "helm-apply-conflict"

	// CheckPrefix goes before the names of package gate's checks.
	CheckPrefix = "helm-"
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
	{
		Name: ReleaseStuck, Severity: "warning",
		Doc:    "A Helm release has been pending or uninstalling for longer than `--stuck-after`",
		Repair: "A rollback or an uninstall ends it. The remedy is the `helm-check` that says what that would delete",
	},
	{
		Name: KindUnserved, Severity: "error",
		Doc:    "A current Helm revision lists a kind or a version that the cluster does not serve, so Helm fails on the release. `helm-check` reports it too",
		Repair: "Serve it again. If the kind is gone at every version, `fix` takes its objects out of the records",
	},
}

// GateChecks are those of helm-check, beside package gate's.
var GateChecks = []finding.Check{
	{
		Name: DeletesForeign, Severity: "error",
		Doc:    "The helm command would delete an object that names another release, or that another's current revision lists",
		Repair: "`fix` or `transfer --to-release` takes it out of this release's records",
	},
	{
		Name: DeletesWanted, Severity: "error",
		Doc:    "An object's apiVersion changes, and Helm is 4.0.0 to 4.1.0, which then delete it, or of an unknown version",
		Repair: "Use another Helm, or annotate the live object with `helm.sh/resource-policy: keep`",
	},
	{
		Name: FailureDeletes, Severity: "error",
		Doc:    "The helm command adopts an object, and has `--atomic` or `--rollback-on-failure`, so a failure would delete it",
		Repair: "Leave that flag off this once",
	},
	{
		Name: ApplyConflict, Severity: "error; warning if Helm's version or flags are not known",
		Doc:    "Helm 4 would adopt an object, and change a field that another field manager has set",
		Repair: "Give helm `--force-conflicts`",
	},
}
