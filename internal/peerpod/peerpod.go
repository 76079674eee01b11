// Package peerpod decides which of a cloud's pod VMs dangle, from the VMs and from the
// Pods and PeerPods of the clusters that share the account, and plans their teardown.
// It does no I/O, and imports only values: inventory, finding, plan and vm.
package peerpod

import (
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Verdict is what a VM is to this cluster. Scripts match on these.
type Verdict string

// The verdicts.
const (
	Dangling  Verdict = "dangling"  // this cluster's, and no pod uses it
	Gone      Verdict = "gone"      // only its PeerPod, and perhaps side resources, are left
	Unclaimed Verdict = "unclaimed" // nothing ties it to this cluster
	Unknown   Verdict = "unknown"
	Young     Verdict = "young"
	Foreign   Verdict = "foreign" // another cluster's
	InUse     Verdict = "in-use"
)

// Verdicts are in the order of a report: those that call for action first.
var Verdicts = []Verdict{Dangling, Gone, Unclaimed, Unknown, Young, Foreign, InUse}

// Survey is all that a verdict rests on. The clusters must be read after the VMs are
// listed, so that no VM is newer than the list that lacks its pod.
type Survey struct {
	// Provider is the one whose VMs were sought; empty if none is known.
	Provider string
	Naming   vm.Naming
	// Supported names every provider that could have been.
	Supported []string

	// Listed says that VMs is the provider's whole list.
	Listed bool
	VMs    []vm.Instance
	// PeerPodDelay is the longest that the adaptor takes, after a VM's creation, to write its PeerPod.
	PeerPodDelay time.Duration
	// Doubt, if set, says why this may not be where the adaptor makes its VMs.
	Doubt string
	// IDPrefix starts the ID of every VM that could be in the list.
	IDPrefix string

	Adaptor Adaptor
	Here    *inventory.Inventory
	// Others share the account. One that could not be read is empty, and covers nothing.
	Others []*inventory.Inventory

	MinAge time.Duration
	// Now is when the listing of VMs began.
	Now time.Time
}

// Judgement is the verdict on one VM, or on the ID in a PeerPod whose VM was not listed.
type Judgement struct {
	// Instance has only an ID if the VM was not listed.
	vm.Instance
	Provider string
	Verdict  Verdict
	// Reason is the evidence, as a clause.
	Reason string
	// PeerPods are those of this cluster that name the VM.
	PeerPods []*inventory.Object
	// Batch is set for an unclaimed VM that still exists.
	Batch *Batch
	// MayBeElsewhere says that no pod needs the VM and it is not found, but that it may have been made in another place.
	MayBeElsewhere bool
	// Disks are read only of a VM that is to be torn down. DisksErr says why they could not be.
	Disks    []vm.Disk
	DisksErr error

	// stem is what the VM's name, or else its PeerPod, says of the pod's name.
	stem string
	// looks is what an unclaimed VM shares with its batch: its subnet, image and tags, in words.
	looks string
	// unseen says that the verdict is unknown because of a gap.
	unseen bool
	// abandoned says that no pod needs its PeerPods, whatever has become of the VM.
	abandoned bool
}

// Ref names the VM in findings, plans and journals.
func (j Judgement) Ref() inventory.Ref {
	return inventory.Ref{APIVersion: j.Provider, Kind: "Instance", Name: j.ID}
}

// Listed reports whether the provider knows of the VM, or of its side resources.
func (j Judgement) Listed() bool { return j.State != "" }

// NamedAfter reports whether the VM is, or would have been, named after a pod of that name.
func (j Judgement) NamedAfter(pod string, naming vm.Naming) bool { return j.stem == naming.Stem(pod) }
