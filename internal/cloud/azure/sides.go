package azure

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v4"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v2"

	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// The kinds of side resource.
const (
	networkInterface = "interface"
	address          = "address"
	osDisk           = "disk"
)

// These find the VM's name in a side resource's. They take the longest that fits, since one
// VM's name can start with the whole of another's. Azure adds a suffix to the network names.
var (
	diskName    = regexp.MustCompile(`^(podvm-.+-[0-9a-f]{8})-disk$`)
	networkName = regexp.MustCompile(`^(podvm-.+-[0-9a-f]{8})-net(?:[-_]?[0-9a-f][0-9a-f-]*)?$`)
)

// sideResource has its name in the group as its ID.
type sideResource struct {
	vm.Resource
	machine string
	tags    map[string]string
	subnet  string // of an interface
	// Only a disk tells these.
	created   time.Time
	diskState armcompute.DiskState
}

func newSide(kind string, name *string, form *regexp.Regexp, tags map[string]*string) (side sideResource, named bool) {
	match := form.FindStringSubmatch(strings.ToLower(value(name)))
	if match == nil {
		return side, false
	}
	return sideResource{Resource: vm.Resource{Kind: kind, ID: *name}, machine: match[1], tags: tagsOf(tags)}, true
}

// sideResources lists interfaces, then addresses, then those of the disks that are a pod
// VM's, which is an order in which they can go. One that is put to another use is left out.
func (p *provider) sideResources(ctx context.Context, disks []*armcompute.Disk) ([]sideResource, error) {
	interfaces, err := all(ctx, p.interfaces.NewListPager(p.group, nil),
		func(page armnetwork.InterfacesClientListResponse) []*armnetwork.Interface { return page.Value })
	if err != nil {
		return nil, err
	}
	addresses, err := all(ctx, p.addresses.NewListPager(p.group, nil),
		func(page armnetwork.PublicIPAddressesClientListResponse) []*armnetwork.PublicIPAddress {
			return page.Value
		})
	if err != nil {
		return nil, err
	}

	var sides []sideResource
	machineOfInterface := map[string]string{}
	for _, nic := range interfaces {
		side, named := newSide(networkInterface, nic.Name, networkName, nic.Tags)
		properties := value(nic.Properties)
		if len(properties.IPConfigurations) > 0 {
			side.subnet = value(value(value(value(properties.IPConfigurations[0]).Properties).Subnet).ID)
		}
		if named && properties.PrivateEndpoint == nil && p.freeOrOwn(side, value(properties.VirtualMachine).ID) {
			sides = append(sides, side)
			machineOfInterface[strings.ToLower(value(nic.ID))] = side.machine
		}
	}
	for _, ip := range addresses {
		side, named := newSide(address, ip.Name, networkName, ip.Tags)
		properties := value(ip.Properties)
		holder, _, _ := strings.Cut(strings.ToLower(value(value(properties.IPConfiguration).ID)), "/ipconfigurations/")
		if named && properties.NatGateway == nil && (holder == "" || machineOfInterface[holder] == side.machine) {
			sides = append(sides, side)
		}
	}
	for _, disk := range disks {
		side, named := newSide(osDisk, disk.Name, diskName, disk.Tags)
		properties := value(disk.Properties)
		side.created, side.diskState = value(properties.TimeCreated), value(properties.DiskState)
		// A data disk has no operating system, whatever it is called.
		if named && properties.OSType != nil && p.freeOrOwn(side, disk.ManagedBy) {
			sides = append(sides, side)
		}
	}
	return sides, nil
}

func (p *provider) freeOrOwn(side sideResource, holder *string) bool {
	return value(holder) == "" || strings.EqualFold(*holder, p.idOf(side.machine))
}
