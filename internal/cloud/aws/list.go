package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

const (
	pageSize = 1000
	// The adaptor names a side resource with one of these and the instance's ID.
	addressPrefix   = "eip-"
	interfacePrefix = "nic-"
)

func (p *provider) List(ctx context.Context) ([]vm.Instance, error) {
	found, err := p.describe(ctx, nil, "i-*")
	return slices.Collect(maps.Values(found)), err
}

func (p *provider) Get(ctx context.Context, id string) (vm.Instance, error) {
	found, err := p.describe(ctx, filter("instance-id", id), id)
	if err != nil {
		return vm.Instance{}, err
	}
	if instance, listed := found[id]; listed && instance.Exists() {
		return instance, nil
	}
	return vm.Instance{}, fmt.Errorf("instance %s: %w", id, cloud.ErrNotFound)
}

// describe joins the instances that pass the filters to the side resources of the IDs that fit the pattern.
// It reads the instances last, so that the side resources of a new one do not pass for leftovers.
func (p *provider) describe(ctx context.Context, filters []types.Filter, pattern string) (map[string]vm.Instance, error) {
	sides, err := p.sideResources(ctx, pattern)
	if err != nil {
		return nil, err
	}
	found := map[string]vm.Instance{}
	pages := ec2.NewDescribeInstancesPaginator(p.ec2, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(pageSize)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, classify(err)
		}
		for _, reservation := range page.Reservations {
			for _, instance := range reservation.Instances {
				found[aws.ToString(instance.InstanceId)] = instanceOf(instance)
			}
		}
	}
	for _, side := range sides {
		instance, listed := found[side.instance]
		if !listed {
			instance = vm.Instance{ID: side.instance, State: vm.Gone, Tags: side.tags}
		}
		instance.Resources = append(instance.Resources, side.Resource)
		found[side.instance] = instance
	}
	return found, nil
}

var states = map[types.InstanceStateName]vm.State{
	types.InstanceStateNamePending:      vm.Starting,
	types.InstanceStateNameRunning:      vm.Running,
	types.InstanceStateNameShuttingDown: vm.Deleting,
	types.InstanceStateNameTerminated:   vm.Gone,
}

func instanceOf(i types.Instance) vm.Instance {
	tags := tagsOf(i.Tags)
	instance := vm.Instance{
		ID: aws.ToString(i.InstanceId), Name: tags["Name"], State: vm.Stopped,
		Created: aws.ToTime(i.LaunchTime), Size: string(i.InstanceType), Tags: tags,
		Subnet: aws.ToString(i.SubnetId), Image: aws.ToString(i.ImageId),
	}
	// LaunchTime moves when a stopped instance is started. The primary interface was attached at the first launch.
	for _, nic := range i.NetworkInterfaces {
		if a := nic.Attachment; a != nil && aws.ToInt32(a.DeviceIndex) == 0 && a.AttachTime != nil && a.AttachTime.Before(instance.Created) {
			instance.Created = *a.AttachTime
		}
	}
	if i.State != nil && states[i.State.Name] != "" {
		instance.State = states[i.State.Name]
	}
	return instance
}

// The kinds of side resource.
const (
	address          = "address"
	networkInterface = "interface"
)

type sideResource struct {
	vm.Resource
	instance string
	tags     map[string]string
	// attachment is an address's association or an interface's attachment, if it has one.
	attachment string
}

// sideResources lists addresses before interfaces, which is the order in which they can go.
// One that somebody has since put to another use is left out.
func (p *provider) sideResources(ctx context.Context, pattern string) ([]sideResource, error) {
	interfaces, err := p.interfaces(ctx, pattern)
	if err != nil {
		return nil, err
	}
	ownerOfInterface := map[string]string{}
	for _, nic := range interfaces {
		ownerOfInterface[nic.ID] = nic.instance
	}
	// DescribeAddresses has no pages.
	out, err := p.ec2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: filter("tag:Name", addressPrefix+pattern)})
	if err != nil {
		return nil, classify(err)
	}
	var addresses []sideResource
	for _, a := range out.Addresses {
		side, named := newSide(address, a.AllocationId, addressPrefix, a.Tags)
		side.attachment = aws.ToString(a.AssociationId)
		itsOwn := aws.ToString(a.InstanceId) == side.instance || ownerOfInterface[aws.ToString(a.NetworkInterfaceId)] == side.instance
		if named && (side.attachment == "" || itsOwn) {
			addresses = append(addresses, side)
		}
	}
	return append(addresses, interfaces...), nil
}

func (p *provider) interfaces(ctx context.Context, pattern string) ([]sideResource, error) {
	var interfaces []sideResource
	pages := ec2.NewDescribeNetworkInterfacesPaginator(p.ec2, &ec2.DescribeNetworkInterfacesInput{
		Filters: filter("tag:Name", interfacePrefix+pattern), MaxResults: aws.Int32(pageSize),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, classify(err)
		}
		for _, nic := range page.NetworkInterfaces {
			side, named := newSide(networkInterface, nic.NetworkInterfaceId, interfacePrefix, nic.TagSet)
			if nic.Attachment != nil {
				side.attachment = aws.ToString(nic.Attachment.AttachmentId)
			}
			if named && (side.attachment == "" || aws.ToString(nic.Attachment.InstanceId) == side.instance) {
				interfaces = append(interfaces, side)
			}
		}
	}
	return interfaces, nil
}

func newSide(kind string, id *string, prefix string, tags []types.Tag) (side sideResource, named bool) {
	side = sideResource{Resource: vm.Resource{Kind: kind, ID: aws.ToString(id)}, tags: tagsOf(tags)}
	side.instance, named = strings.CutPrefix(side.tags["Name"], prefix)
	return side, named && instanceID.MatchString(side.instance)
}

func filter(name, value string) []types.Filter {
	return []types.Filter{{Name: &name, Values: []string{value}}}
}

func tagsOf(tags []types.Tag) map[string]string {
	byKey := make(map[string]string, len(tags))
	for _, tag := range tags {
		byKey[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return byKey
}
