package vm

import "fmt"

// DiskRole is what a disk is to its VM.
type DiskRole string

// The roles.
const (
	BootDisk    DiskRole = "boot"    // made for the VM, to start it from
	ScratchDisk DiskRole = "scratch" // a local disk, which is part of the machine
	DataDisk    DiskRole = "data"    // any other: it may hold a pod's volume
)

// Disk is a disk that is attached to a VM.
type Disk struct {
	ID   string   `json:"id"`
	Role DiskRole `json:"role"`
	// GiB is 0 if unknown.
	GiB int64 `json:"sizeGiB,omitempty"`
	// DeletedWithVM says that a teardown would destroy the disk.
	DeletedWithVM bool `json:"deletedWithVM"`
}

// String reads "data disk vol-1 (500 GiB)".
func (d Disk) String() string {
	if d.GiB == 0 {
		return fmt.Sprintf("%s disk %s", d.Role, d.ID)
	}
	return fmt.Sprintf("%s disk %s (%d GiB)", d.Role, d.ID, d.GiB)
}

// RoleOf is the role of a disk on a cloud that has only boot and data disks.
func RoleOf(boot bool) DiskRole {
	if boot {
		return BootDisk
	}
	return DataDisk
}

// SpareDataDisks fails if one of a VM's disks is a data disk that would be destroyed with it.
func SpareDataDisks(disks []Disk) error {
	for _, disk := range disks {
		if disk.Role == DataDisk && disk.DeletedWithVM {
			return fmt.Errorf("the %s would be deleted with the VM; detach it, or set it to outlive the VM", disk)
		}
	}
	return nil
}
