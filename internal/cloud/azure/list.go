package azure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v4"
	"k8s.io/utils/ptr"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// List reads the VMs last, so that the side resources of a new one do not pass for leftovers.
func (p *provider) List(ctx context.Context) ([]vm.Instance, error) {
	disks, err := all(ctx, p.disks.NewListByResourceGroupPager(p.group, nil),
		func(page armcompute.DisksClientListByResourceGroupResponse) []*armcompute.Disk { return page.Value })
	if err != nil {
		return nil, err
	}
	sides, err := p.sideResources(ctx, disks)
	if err != nil {
		return nil, err
	}
	machines, err := all(ctx, p.machines.NewListPager(p.group, nil),
		func(page armcompute.VirtualMachinesClientListResponse) []*armcompute.VirtualMachine {
			return page.Value
		})
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Values(p.join(machines, sides))), nil
}

func (p *provider) Get(ctx context.Context, id string) (vm.Instance, error) {
	name, err := p.nameOf(id)
	if err != nil {
		return vm.Instance{}, err
	}
	var disks []*armcompute.Disk
	if got, err := p.disks.Get(ctx, p.group, name+"-disk", nil); err == nil {
		disks = append(disks, &got.Disk)
	} else if !absent(err) {
		return vm.Instance{}, classify(err)
	}
	sides, err := p.sideResources(ctx, disks)
	if err != nil {
		return vm.Instance{}, err
	}
	var machines []*armcompute.VirtualMachine
	if got, err := p.machines.Get(ctx, p.group, name, nil); err == nil {
		machines = append(machines, &got.VirtualMachine)
	} else if !absent(err) {
		return vm.Instance{}, classify(err)
	}
	if instance, found := p.join(machines, sides)[id]; found {
		return instance, nil
	}
	return vm.Instance{}, fmt.Errorf("VM %s: %w", name, cloud.ErrNotFound)
}

// nameOf refuses an ID from elsewhere: a VM of the same name here is another VM.
func (p *provider) nameOf(id string) (string, error) {
	name, here := strings.CutPrefix(id, p.place.IDPrefix)
	if !here {
		return "", fmt.Errorf("%s is not in %s", id, p.place)
	}
	return name, nil
}

func (p *provider) idOf(name string) string { return p.place.IDPrefix + strings.ToLower(name) }

func (p *provider) join(machines []*armcompute.VirtualMachine, sides []sideResource) map[string]vm.Instance {
	found := map[string]vm.Instance{}
	for _, machine := range machines {
		instance := p.instanceOf(machine)
		found[instance.ID] = instance
	}
	for _, side := range sides {
		id := p.idOf(side.machine)
		instance, listed := found[id]
		if !listed {
			instance = vm.Instance{ID: id, Name: side.machine, State: vm.Gone, Tags: map[string]string{}}
		}
		if instance.State == vm.Gone {
			maps.Copy(instance.Tags, side.tags)
			if side.created.After(instance.Created) {
				instance.Created = side.created
			}
		}
		if settled := instance.State == vm.Running || instance.State == vm.Stopped; settled && statesOfDisk[side.diskState] != "" {
			instance.State = statesOfDisk[side.diskState]
		}
		instance.Subnet = cmp.Or(instance.Subnet, side.subnet)
		instance.Resources = append(instance.Resources, side.Resource)
		found[id] = instance
	}
	return found
}

// A group's list gives no power state, only how the last operation went: a VM on which that
// failed can be running. So the OS disk has the last word.
var (
	states       = map[string]vm.State{"Creating": vm.Starting, "Succeeded": vm.Running, "Updating": vm.Running, "Deleting": vm.Deleting}
	statesOfDisk = map[armcompute.DiskState]vm.State{
		armcompute.DiskStateAttached: vm.Running, armcompute.DiskStateReserved: vm.Stopped, armcompute.DiskStateFrozen: vm.Stopped,
	}
)

func (p *provider) instanceOf(machine *armcompute.VirtualMachine) vm.Instance {
	name, properties := value(machine.Name), value(machine.Properties)
	instance := vm.Instance{
		ID: p.idOf(name), Name: name, State: vm.Stopped, Created: value(properties.TimeCreated),
		Size: string(value(value(properties.HardwareProfile).VMSize)), Tags: tagsOf(machine.Tags),
	}
	image := value(value(properties.StorageProfile).ImageReference)
	instance.Image = cmp.Or(value(image.ID), value(image.CommunityGalleryImageID), value(image.SharedGalleryImageID))
	if state, known := states[value(properties.ProvisioningState)]; known {
		instance.State = state
	}
	return instance
}

func tagsOf(tags map[string]*string) map[string]string {
	byKey := make(map[string]string, len(tags))
	for key, tag := range tags {
		byKey[key] = value(tag)
	}
	return byKey
}

func all[Page, Item any](ctx context.Context, pager *runtime.Pager[Page], itemsOf func(Page) []Item) ([]Item, error) {
	var items []Item
	for pager.More() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, classify(err)
		}
		items = append(items, itemsOf(page)...)
	}
	return items, nil
}

// value reads one of the SDK's fields, all of which are optional.
func value[T any](field *T) T {
	var zero T
	return ptr.Deref(field, zero)
}
