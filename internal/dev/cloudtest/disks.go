package cloudtest

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// wantDisks attaches a data disk, and checks that the provider lists it beside a boot disk that goes with the VM.
func (r *run) wantDisks(id string, deletedWithVM bool) (diskID string) {
	r.Helper()
	diskID = r.backend.AttachDisk(id, DataDisk{Name: "pvc-1", GiB: 500, DeletedWithVM: deletedWithVM})
	instance, err := r.provider.Get(r.ctx, r.canonical(id))
	if err != nil {
		r.Fatal(err)
	}
	disks, err := r.provider.Disks(r.ctx, instance)
	want := vm.Disk{ID: diskID, Role: vm.DataDisk, GiB: 500, DeletedWithVM: deletedWithVM}
	if r.NoDiskSizes {
		want.GiB = 0
	}
	boots := func(d vm.Disk) bool { return d.ID != "" && d.Role == vm.BootDisk && d.DeletedWithVM }
	if others := slices.DeleteFunc(slices.Clone(disks), boots); err != nil || len(disks) < 2 || !slices.Equal(others, []vm.Disk{want}) {
		r.Fatalf("want a boot disk and %#v, got %#v, %v", want, disks, err)
	}
	return diskID
}

func (r *run) keepsDataDisk() {
	id := r.create("podvm-web-0a1b2c3d")
	r.backend.AttachDisk(r.create("podvm-db-0a1b2c3d"), DataDisk{Name: "pvc-of-another", GiB: 1, DeletedWithVM: !r.NoDeleteWithVM})
	disk := r.wantDisks(id, false)
	r.wantTornDown(id, r.teardown(r.canonical(id)))
	if !r.backend.HasDisk(disk) {
		r.Errorf("%s was destroyed", disk)
	}
}

func (r *run) refusesToDeleteDataDisk() {
	if r.NoDeleteWithVM {
		r.Skip("this cloud deletes no data disk with a VM")
	}
	id := r.create("podvm-web-0a1b2c3d")
	disk := r.wantDisks(id, true)
	r.faults.Set(nil)
	err := r.teardown(r.canonical(id))
	if err == nil || !strings.Contains(err.Error(), "data disk "+disk) || r.faults.Count(Write) > 0 || !r.backend.HasDisk(disk) {
		r.Errorf("got %v, after %d writes", err, r.faults.Count(Write))
	}
}

// unreadableDisks lets a teardown find its VM, and then denies every read.
func (r *run) unreadableDisks() {
	id := r.canonical(r.create("podvm-web-0a1b2c3d"))
	r.wantError("the teardown", cloud.Teardown(r.ctx, deniedAfterGet{r.provider, r.faults}, id, time.Millisecond), cloud.ErrDenied)
	if writes := r.faults.Count(Write); writes > 0 {
		r.Errorf("%d writes were made", writes)
	}
}

type deniedAfterGet struct {
	cloud.Provider
	faults *Faults
}

func (p deniedAfterGet) Get(ctx context.Context, id string) (vm.Instance, error) {
	defer p.faults.Set(From(1, Read, Deny))
	return p.Provider.Get(ctx, id)
}
