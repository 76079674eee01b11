package aws

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Disks returns the EBS volumes. An instance store is part of the machine, and EC2 does not list it.
func (p *provider) Disks(ctx context.Context, instance vm.Instance) ([]vm.Disk, error) {
	out, err := p.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filter("instance-id", instance.ID)})
	if err != nil {
		return nil, classify(err)
	}
	if len(out.Reservations) == 0 || len(out.Reservations[0].Instances) == 0 {
		return nil, fmt.Errorf("instance %s: %w", instance.ID, cloud.ErrNotFound)
	}
	described, sizes := out.Reservations[0].Instances[0], p.volumeSizes(ctx, instance.ID)
	var disks []vm.Disk
	for _, mapping := range described.BlockDeviceMappings {
		if ebs := mapping.Ebs; ebs != nil {
			id := aws.ToString(ebs.VolumeId)
			disks = append(disks, vm.Disk{
				ID: id, GiB: sizes[id], DeletedWithVM: aws.ToBool(ebs.DeleteOnTermination),
				Role: vm.RoleOf(aws.ToString(mapping.DeviceName) == aws.ToString(described.RootDeviceName)),
			})
		}
	}
	return disks, nil
}

// volumeSizes is empty for a role that may not describe volumes. Sizes are only shown, and decide nothing.
func (p *provider) volumeSizes(ctx context.Context, instance string) map[string]int64 {
	sizes := map[string]int64{}
	if out, err := p.ec2.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{Filters: filter("attachment.instance-id", instance)}); err == nil {
		for _, volume := range out.Volumes {
			sizes[aws.ToString(volume.VolumeId)] = int64(aws.ToInt32(volume.Size))
		}
	}
	return sizes
}
