package pivot

import "github.com/kubectl-owner/kubectl-owner/internal/finding"

// The names of the checks.
const (
	checkLegacyOwner = "legacy-host-owner"

	checkHostLeft       = "host-left-behind"
	checkNoStatus       = "host-without-status"
	checkBusy           = "host-busy"
	checkNeedLeft       = "need-left-behind"
	checkNeedMissing    = "need-missing"
	checkConsumerLeft   = "consumer-left-behind"
	checkObjectLeft     = "object-left-behind"
	checkDeleted        = "deleted-after-move"
	checkRefused        = "move-refused"
	checkBlocked        = "move-blocked"
	checkGuarded        = "move-refused-by-protection"
	checkOperator       = "operator-running"
	checkGitOps         = "host-tracked-by-gitops"
	checkStatusStays    = "status-stays-behind"
	checkNoHosts        = "hosts-elsewhere"
	checkTargetLacks    = "target-lacks-kind"
	checkNameTaken      = "target-name-taken"
	checkNotOnTarget    = "not-on-target"
	checkStillOnSource  = "still-on-source"
	checkStatusLost     = "status-lost"
	checkNotReverted    = "not-reverted"
	checkChanging       = "change-in-progress"
	checkMismatch       = "host-consumer-mismatch"
	checkControllerDown = "controller-down"
	checkWebhookDown    = "webhook-down"
	checkOwnerKept      = "host-owned-by-machine"
	checkHealthCheck    = "health-check-after-move"
)

const (
	prepare    = "`kubectl pivot-prepare`"
	stop       = "`kubectl pivot-prepare --stop-operator`"
	prepareCRD = "`kubectl pivot-prepare --crd NAME`"
)

// AuditChecks are those that `kubectl owner audit` runs.
var AuditChecks = []finding.Check{{
	Name: checkLegacyOwner, Severity: "warning",
	Doc:    "A BareMetalHost is owned by a Metal3Machine, as CAPM3 before v1.14 makes it, so it can be deleted with that machine",
	Repair: "Upgrade CAPM3 to v1.14, then " + prepare,
}}

// Checks are those of `kubectl pivot-prepare`.
var Checks = []finding.Check{
	{Name: checkHostLeft, Severity: "error", Doc: "The move leaves a host on the source", Repair: prepare},
	{
		Name: checkGuarded, Severity: "error", Repair: "`kubectl owner protect --remove`, and protect it again on the target",
		Doc: "A guard of `kubectl owner protect` would refuse to delete an object that has been copied to the target",
	},
	{
		Name: checkNoStatus, Severity: "error", Repair: prepare,
		Doc: "A host has no status, or would move without it, so the target would inspect and provision it afresh",
	},
	{
		Name: checkBusy, Severity: "error; warning if someone has paused it after a failure, or paused or detached it before the operation began",
		Doc: "A host is in the middle of an operation, or its spec asks for one", Repair: "Wait, or pause a host whose operation cannot succeed",
	},
	{
		Name: checkChanging, Severity: "error", Repair: "Wait. If the namespace is prepared, `--revert` first",
		Doc: "Something that moves is being deleted, scaled, rolled out or remediated",
	},
	{
		Name: checkMismatch, Severity: "error", Repair: "Wait, or mend the one that is wrong",
		Doc: "A host and a Metal3Machine do not name each other, or a consumed host is not provisioned",
	},
	{
		Name: checkNeedLeft, Severity: "error; warning if it is in another namespace", Repair: prepare,
		Doc: "A host moves without a Secret or another object that it names or owns",
	},
	{Name: checkNeedMissing, Severity: "warning", Doc: "A host names an object that does not exist", Repair: "Create it"},
	{
		Name: checkConsumerLeft, Severity: "warning", Doc: "A host moves and its consumer does not",
		Repair: prepareCRD,
	},
	{
		Name: checkObjectLeft, Severity: "error", Doc: "A Cluster or ClusterClass, or an object of a `--crd` kind, stays",
		Repair: prepareCRD + ", or remove the owner that stays",
	},
	{
		Name: checkDeleted, Severity: "error for a Secret or a PersistentVolumeClaim; warning for any other kind",
		Repair: prepareCRD + ", or remove the owner",
		Doc:    "Any other object stays while its owners go, so the source's garbage collector deletes it",
	},
	{
		Name: checkRefused, Severity: "error; warning if it depends on chance",
		Doc: "clusterctl will refuse the move, or fail in it: a Cluster or ClusterClass is paused, a Cluster is not initialised, " +
			"a Machine has no node, a reference names one of those that is gone, or the target lacks a provider",
		Repair: "What the message says",
	},
	{
		Name: checkBlocked, Severity: "error on a host; warning on any other object", Repair: "Remove the annotation",
		Doc: "An object has the `block-move` annotation, and CAPM3 will not lift it",
	},
	{
		Name: checkOperator, Severity: "error; warning while preparing, or if no host moves", Repair: stop + ". Stop Ironic too, which is not looked for",
		Doc: "baremetal-operator runs on the source, as a Deployment, its Lease or its webhook shows",
	},
	{
		Name: checkControllerDown, Severity: "error", Repair: "Start it",
		Doc: "A provider whose objects move, or the target's baremetal-operator, has a Deployment with no available Pod",
	},
	{
		Name: checkWebhookDown, Severity: "error; warning while preparing, or if no host moves", Repair: "Start its controller; for the source's operator, " + stop,
		Doc: "A webhook that the move's writes must pass does not answer, on either side",
	},
	{
		Name: checkOwnerKept, Severity: "info", Repair: "None",
		Doc: "CAPM3 is older than v1.14, so hosts keep their Metal3Machine owners, and move with them",
	},
	{
		Name: checkHealthCheck, Severity: "info", Repair: "Verify and revert straight after the move",
		Doc: "A MachineHealthCheck moves, and can remediate a Machine whose host stays paused too long on the target",
	},
	{Name: checkGitOps, Severity: "warning", Doc: "Argo CD or Flux tracks a host", Repair: "Suspend it on both sides"},
	{Name: checkStatusStays, Severity: "warning", Doc: "Objects of a `--crd` kind move without their status", Repair: "None"},
	{Name: checkNoHosts, Severity: "error; warning if it has objects of a `--crd` kind", Doc: "The namespace has no hosts, and another has", Repair: "Give `-n`"},
	{
		Name: checkTargetLacks, Severity: "error", Repair: "Install or upgrade the provider on the target",
		Doc: "The target does not serve a kind that moves, or not in the version that the source stores",
	},
	{
		Name: checkNameTaken, Severity: "error; warning for a shared ClusterClass; info if the target keeps its own", Repair: "Remove one of the two",
		Doc: "The target already has an object of that name, which the move overwrites",
	},
	{
		Name: checkNotOnTarget, Severity: "error; warning if it had left the source before the last preparation",
		Doc: "After the move, a host or something that it needs is not on the target", Repair: "Move again, or restore it",
	},
	{
		Name: checkStillOnSource, Severity: "error", Doc: "After the move, a host or something that it needs is still on the source",
		Repair: "Prepare and move again",
	},
	{
		Name: checkStatusLost, Severity: "error; warning for a host that came after the list was saved, and has a status", Repair: "Pause the host, and restore its status",
		Doc: "On the target, a host has neither a status nor a status annotation, is in another state than before, has been inspected or provisioned again, or has lost its hardware details",
	},
	{
		Name: checkNotReverted, Severity: "error; info if another namespace still needs it as it is",
		Doc: "`--revert` leaves an object as it is", Repair: "What the message says",
	},
}
