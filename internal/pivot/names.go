// Package pivot decides what `clusterctl move` takes from a namespace, what
// Metal3 hosts need on the other side, and the least change that closes the
// difference. It follows Cluster API v1.14, CAPM3 v1.13 and v1.14, and
// baremetal-operator v0.13 and v0.14. It does no I/O, and imports only the value packages.
package pivot

import "k8s.io/apimachinery/pkg/runtime/schema"

// clusterctl's labels count by presence, whatever their value.
const (
	// SeenLabel on a CRD makes clusterctl list its objects. Without it no other label matters.
	SeenLabel = "clusterctl.cluster.x-k8s.io"
	// MoveLabel chooses an object, or every object of a CRD.
	MoveLabel = SeenLabel + "/move"
	// HierarchyLabel also chooses all that is below them.
	HierarchyLabel = SeenLabel + "/move-hierarchy"
)

// The annotations by which clusterctl, CAPM3 and the operator hand a host over.
const (
	BlockMoveAnnotation = SeenLabel + "/block-move"
	PausedAnnotation    = "baremetalhost.metal3.io/paused"
	StatusAnnotation    = "baremetalhost.metal3.io/status"

	clusterPausedAnnotation = "cluster.x-k8s.io/paused"
	deleteForMoveAnnotation = SeenLabel + "/delete-for-move"
)

// Other marks of Cluster API and Metal3.
const (
	providerLabel    = "cluster.x-k8s.io/provider"
	clusterNameLabel = "cluster.x-k8s.io/cluster-name"

	remediateAnnotation       = "cluster.x-k8s.io/remediate-machine"
	hostAnnotation            = "metal3.io/BareMetalHost"
	detachedAnnotation        = "baremetalhost.metal3.io/detached"
	inspectAnnotation         = "inspect.metal3.io"
	hardwareDetailsAnnotation = inspectAnnotation + "/hardwaredetails"

	infrastructureProvider = "InfrastructureProvider"
)

const (
	metal3Group       = "metal3.io"
	capiGroup         = "cluster.x-k8s.io"
	controlPlaneGroup = "controlplane." + capiGroup
)

// HostKind is the kind of a Metal3 host.
var HostKind = schema.GroupKind{Group: metal3Group, Kind: "BareMetalHost"}

var (
	deploymentKind = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	leaseKind      = schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}
	webhookKind    = schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}

	clusterKind           = schema.GroupKind{Group: capiGroup, Kind: "Cluster"}
	classKind             = schema.GroupKind{Group: capiGroup, Kind: "ClusterClass"}
	machineKind           = schema.GroupKind{Group: capiGroup, Kind: "Machine"}
	machineSetKind        = schema.GroupKind{Group: capiGroup, Kind: "MachineSet"}
	machineDeploymentKind = schema.GroupKind{Group: capiGroup, Kind: "MachineDeployment"}
	healthCheckKind       = schema.GroupKind{Group: capiGroup, Kind: "MachineHealthCheck"}
	remediationKind       = schema.GroupKind{Group: "infrastructure." + capiGroup, Kind: "Metal3Remediation"}
	resourceSetKind       = schema.GroupKind{Group: "addons." + capiGroup, Kind: "ClusterResourceSet"}
	bindingKind           = schema.GroupKind{Group: "addons." + capiGroup, Kind: "ClusterResourceSetBinding"}
	providerKind          = schema.GroupKind{Group: "clusterctl." + capiGroup, Kind: "Provider"}
	metal3MachineKind     = schema.GroupKind{Group: "infrastructure." + capiGroup, Kind: "Metal3Machine"}

	hardwareDataKind = schema.GroupKind{Group: metal3Group, Kind: "HardwareData"}
	subscriptionKind = schema.GroupKind{Group: metal3Group, Kind: "BMCEventSubscription"}
	attachmentKind   = schema.GroupKind{Group: metal3Group, Kind: "HostNetworkAttachment"}
)

// namesakeKinds are found by the operator under the host's own name, whether or not it owns them yet.
var namesakeKinds = []schema.GroupKind{
	hardwareDataKind,
	{Group: metal3Group, Kind: "HostFirmwareSettings"},
	{Group: metal3Group, Kind: "HostFirmwareComponents"},
	{Group: metal3Group, Kind: "HostUpdatePolicy"},
	{Group: metal3Group, Kind: "PreprovisioningImage"},
	{Group: metal3Group, Kind: "DataImage"},
}
