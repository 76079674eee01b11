package cloudtest

import (
	"cmp"
	"slices"
	"sync"
)

// Machine is a VM in a Fleet.
type Machine struct {
	VM
	ID string
	// Status is in the cloud's own words. It is empty for a VM that is running or Deleting.
	Status   string
	Deleting bool
	Disks    []DataDisk
}

// StatusOr takes the cloud's words for a running VM, and for one that is being deleted.
func (m Machine) StatusOr(running, deleting string) string {
	if m.Deleting {
		return deleting
	}
	return cmp.Or(m.Status, running)
}

// Fleet is the VMs of a back end. It gives one that has no side resources its Create, Left and DropVM.
type Fleet struct {
	Faults *Faults
	NewID  func(serial int, name string) string

	mu       sync.Mutex
	machines []Machine
	made     int
	// keptDisks are the data disks that outlive their VMs.
	keptDisks []string
}

// lock also finishes the deletes that are no longer held.
func (f *Fleet) lock() (unlock func()) {
	holding := f.Faults.Holding()
	f.mu.Lock()
	f.machines = slices.DeleteFunc(f.machines, func(m Machine) bool { return m.Deleting && !holding })
	return f.mu.Unlock
}

// Create implements Backend.
func (f *Fleet) Create(v VM) string {
	defer f.lock()()
	f.made++
	id := f.NewID(f.made, v.Name)
	f.machines = append(f.machines, Machine{VM: v, ID: id})
	return id
}

// Left implements Backend.
func (f *Fleet) Left(id string) []string {
	if _, exists := f.Find(id); exists {
		return []string{id}
	}
	return nil
}

// DropVM implements Backend.
func (f *Fleet) DropVM(id string) {
	defer f.lock()()
	f.machines = slices.DeleteFunc(f.machines, func(m Machine) bool { return m.ID == id })
}

// AttachDisk implements Backend.
func (f *Fleet) AttachDisk(id string, disk DataDisk) string {
	f.edit(id, func(m *Machine) {
		m.Disks = append(m.Disks, disk)
		if !disk.DeletedWithVM {
			f.keptDisks = append(f.keptDisks, disk.Name)
		}
	})
	return disk.Name
}

// HasDisk implements Backend.
func (f *Fleet) HasDisk(name string) bool {
	defer f.lock()()
	return slices.Contains(f.keptDisks, name) || slices.ContainsFunc(f.machines, func(m Machine) bool {
		return slices.ContainsFunc(m.Disks, func(disk DataDisk) bool { return disk.Name == name })
	})
}

// All returns the VMs, oldest first.
func (f *Fleet) All() []Machine {
	defer f.lock()()
	return slices.Clone(f.machines)
}

// Find returns one VM.
func (f *Fleet) Find(id string) (found Machine, exists bool) {
	exists = f.edit(id, func(m *Machine) { found = *m })
	return found, exists
}

// Delete starts to delete a VM, and reports whether it exists.
func (f *Fleet) Delete(id string) bool {
	return f.edit(id, func(m *Machine) { m.Deleting = true })
}

// SetStatus gives a VM a status in the cloud's own words.
func (f *Fleet) SetStatus(id, status string) {
	f.edit(id, func(m *Machine) { m.Status = status })
}

func (f *Fleet) edit(id string, change func(*Machine)) bool {
	defer f.lock()()
	at := slices.IndexFunc(f.machines, func(m Machine) bool { return m.ID == id })
	if at >= 0 {
		change(&f.machines[at])
	}
	return at >= 0
}
