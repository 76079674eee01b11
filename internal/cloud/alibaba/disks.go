package alibaba

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

type diskPage struct {
	Disks struct {
		Disk []struct {
			DiskID, Type, Category string
			Size                   int64
			DeleteWithInstance     bool
		}
	}
}

// Disks reads one page, which holds more disks than an instance can have.
func (p *provider) Disks(ctx context.Context, instance vm.Instance) ([]vm.Disk, error) {
	page, err := read[diskPage](ctx, p, ecs, "DescribeDisks", query{"InstanceId": instance.ID, "MaxResults": "500"})
	if err != nil {
		return nil, err
	}
	var disks []vm.Disk
	for _, d := range page.Disks.Disk {
		disk := vm.Disk{ID: d.DiskID, Role: vm.RoleOf(d.Type == "system"), GiB: d.Size, DeletedWithVM: d.DeleteWithInstance}
		if disk.Role == vm.DataDisk && strings.HasPrefix(d.Category, "local_") {
			disk.Role, disk.DeletedWithVM = vm.ScratchDisk, true
		}
		disks = append(disks, disk)
	}
	// A list can leave out what the key may not see, and give no error. It is also empty while an instance is released.
	if !slices.ContainsFunc(disks, func(d vm.Disk) bool { return d.Role == vm.BootDisk }) {
		return nil, cloud.Classified(cloud.ErrBusy, fmt.Errorf("no system disk of %s is listed; check that ecs:DescribeDisks covers it", instance.ID))
	}
	return disks, nil
}
