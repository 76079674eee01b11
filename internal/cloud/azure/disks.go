package azure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v4"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

func (p *provider) Disks(ctx context.Context, instance vm.Instance) ([]vm.Disk, error) {
	name, err := p.nameOf(instance.ID)
	if err != nil {
		return nil, err
	}
	machine, err := p.machines.Get(ctx, p.group, name, nil)
	if absent(err) {
		return nil, fmt.Errorf("VM %s: %w", name, cloud.ErrNotFound)
	} else if err != nil {
		return nil, classify(err)
	}
	storage := value(value(machine.Properties).StorageProfile)
	var disks []vm.Disk
	if boot := storage.OSDisk; boot != nil {
		isSideResource := slices.ContainsFunc(instance.Resources, func(r vm.Resource) bool {
			return r.Kind == osDisk && strings.EqualFold(r.ID, value(boot.Name))
		})
		disks = append(disks, vm.Disk{
			ID: value(boot.Name), Role: vm.BootDisk, GiB: int64(value(boot.DiskSizeGB)),
			DeletedWithVM: isSideResource || value(boot.DeleteOption) == armcompute.DiskDeleteOptionTypesDelete,
		})
	}
	for _, data := range storage.DataDisks {
		disks = append(disks, vm.Disk{
			ID: value(data.Name), Role: vm.DataDisk, GiB: int64(value(data.DiskSizeGB)),
			DeletedWithVM: value(data.DeleteOption) == armcompute.DiskDeleteOptionTypesDelete,
		})
	}
	return disks, nil
}
