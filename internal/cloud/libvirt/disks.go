package libvirt

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Disks never has a data disk that would go: libvirt deletes none with a domain, and Delete only the adaptor's two volumes.
func (p *provider) Disks(ctx context.Context, instance vm.Instance) ([]vm.Disk, error) {
	return within(ctx, func() (disks []vm.Disk, err error) {
		machines, err := p.machines()
		m := machines[instance.Name]
		if m == nil || m.ID != instance.ID {
			return nil, cmp.Or(err, fmt.Errorf("domain %s: %w", instance.ID, cloud.ErrNotFound))
		}
		for _, device := range m.attached {
			name := path.Base(cmp.Or(device.path, device.target))
			disk := vm.Disk{
				ID: name, Role: vm.RoleOf(name == m.Name+rootSuffix || name == m.Name+cloudInitSuffix), GiB: int64(device.bytes >> 30),
				DeletedWithVM: slices.ContainsFunc(m.volumes, func(v golibvirt.StorageVol) bool { return v.Key == device.path }),
			}
			if deletedAlready := m.Dismantled && disk.Role == vm.BootDisk; !deletedAlready {
				disks = append(disks, disk)
			}
		}
		return disks, nil
	})
}
