package pivot

import (
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// lifecycle is what has been done to a host, and what its operator will do next.
type lifecycle struct {
	History
	// Pending is what the spec asks for and the operator has not begun: "deprovisioned".
	Pending  string `json:"pending,omitempty"`
	Detached bool   `json:"detached,omitempty"`
	// HalfMoved says that clusterctl has copied the host, and begun to delete this original.
	HalfMoved bool `json:"halfMoved,omitempty"`
}

// History is what a host's status shows of its past. It must be the same on both sides of a move.
type History struct {
	Hardware bool `json:"hardware"`
	// Inspected and Provisioned are when those operations last began.
	Inspected   string `json:"inspected,omitempty"`
	Provisioned string `json:"provisioned,omitempty"`
}

// deployed is what is written to a host's disk.
type deployed struct {
	Image        struct{ URL string }
	CustomDeploy struct{ Method string }
}

func (d deployed) empty() bool { return d == deployed{} }

type lifecycleStatus struct {
	Hardware     *struct{}
	Provisioning struct {
		deployed
		State string
	}
	OperationHistory struct{ Inspect, Provision struct{ Start string } }
}

type lifecycleBody struct {
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		deployed
		Online, ExternallyProvisioned bool
	}
	Status lifecycleStatus
}

var lifecycleDetail = inventory.NewDetail(need("pivot-host-lifecycle", HostKind), func(body []byte) (lifecycle, error) {
	host, err := inventory.Fields[lifecycleBody](body)
	annotations := host.Metadata.Annotations
	if host.Status.Provisioning.State == "" {
		// hostDetail reports an annotation that cannot be parsed.
		host.Status, _ = inventory.Fields[lifecycleStatus]([]byte(annotations[StatusAnnotation]))
	}
	past := host.Status.OperationHistory
	facts := lifecycle{
		History: History{Hardware: host.Status.Hardware != nil, Inspected: past.Inspect.Start, Provisioned: past.Provision.Start},
		Pending: host.pending(),
	}
	_, facts.Detached = annotations[detachedAnnotation]
	_, facts.HalfMoved = annotations[deleteForMoveAnnotation]
	return facts, err
})

// pending follows the operator's state machine out of each steady state.
func (h lifecycleBody) pending() string {
	wanted, written := h.Spec.deployed, h.Status.Provisioning.deployed
	inspect, asked := h.Metadata.Annotations[inspectAnnotation]
	switch h.Status.Provisioning.State {
	case "provisioned":
		if written.Image.URL != "" && written.Image != wanted.Image || written.CustomDeploy.Method != "" && written.CustomDeploy != wanted.CustomDeploy {
			return "deprovisioned"
		}
	case "externally provisioned":
		if !h.Spec.ExternallyProvisioned {
			return "taken over by the operator"
		}
	case "available", "ready":
		switch {
		case h.Spec.ExternallyProvisioned:
			return "marked externally provisioned"
		case asked && inspect != "disabled":
			return "inspected"
		case h.Spec.Online && !wanted.empty():
			return "provisioned"
		}
	}
	return ""
}
