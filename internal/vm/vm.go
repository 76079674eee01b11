// Package vm holds the values that describe a pod's virtual machine, whatever
// its cloud, and the adaptor's way of naming one. It does no I/O, and imports
// nothing of this project.
package vm

import "time"

// State is where a VM is in its life.
type State string

// The states.
const (
	Starting State = "starting"
	Running  State = "running"
	Stopped  State = "stopped" // also paused, failed, or in a state that we do not know
	Deleting State = "deleting"
	// Gone is a VM that no longer exists, but is still listed or has left side resources.
	Gone State = "gone"
)

// ClusterTag holds the UID of the kube-system namespace of the cluster that made the VM.
// The adaptor sets it only if the user has added it to TAGS.
const ClusterTag = "caa-cluster-uid"

// Instance is one VM, or what is left of one.
type Instance struct {
	// ID is in the form that Naming.CanonicalID returns. Where the side resources
	// of a gone VM do not tell its ID, it is the VM's name.
	ID string
	// Alias is a second ID, which the cloud gives to another VM once this one stops.
	Alias string
	// Name is empty if the VM is gone and its side resources do not tell it.
	Name  string
	State State
	// Created is zero if unknown.
	Created time.Time
	// Size is the cloud's name for the machine type: "m6a.large".
	Size string
	// Subnet and Image are empty where the cloud's list does not give them.
	Subnet, Image string
	// Dismantled says that an interrupted teardown has already deleted the VM's boot disk.
	Dismantled bool
	// Tags are the VM's or, once it is gone, those of its side resources.
	Tags map[string]string
	// Resources are the side resources that the adaptor made for this VM, and that a
	// teardown removes. One that is attached to another VM is never among them.
	Resources []Resource
}

// Resource is something billed or stored beside a VM.
type Resource struct {
	Kind string `json:"kind"` // "address", "interface", "disk" or "volume"
	ID   string `json:"id"`
}

// Exists reports whether the VM or any side resource is left.
func (i Instance) Exists() bool { return i.State != Gone || len(i.Resources) > 0 }
