//go:build backends

package peerpodgc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/awstest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/libvirttest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestMoto(t *testing.T) {
	m := startMoto(t)
	f := newFixture(t, m, nil)
	f.cluster.StartCollector(t)
	id, peerPod := f.leak("halfway")
	m.DropVM(id)
	f.gc(cli.ExitClean, "--yes", "--min-age=0")
	f.wantGone(id)
	f.cluster.AwaitGone(t, peerPod)

	f.endToEnd(traits{noBackdating: true})
}

func TestLibvirt(t *testing.T) {
	faults := &cloudtest.Faults{}
	d := libvirttest.Start(t, faults)
	t.Run("killed at any step, with the old numeric IDs", func(t *testing.T) {
		newFixture(t, d, faults).killedAtAnyStep(func(id string) string {
			domain, _ := d.Domain(id)
			return fmt.Sprint(domain.ID)
		})
	})
	t.Run("over SSH", func(t *testing.T) {
		f := newFixture(t, d, faults)
		key := libvirttest.NewKey(t)
		server, config := d.ServeSSH(t, key), d.Config()
		config.Adaptor["LIBVIRT_URI"] = server.URI
		config.SSH = map[string][]byte{"id_rsa": key.PEM, "known_hosts": []byte(server.KnownHosts)}
		f.configure(config)
		id, peerPod := f.leak("remote")
		f.wantSaid(f.gc(cli.ExitClean, "--yes").Stderr, server.URI, "with the adaptor's credentials")
		f.wantGone(id)
		f.cluster.AwaitGone(t, peerPod)
	})
	t.Run("end to end", func(t *testing.T) {
		f := newFixture(t, d, faults)
		f.cluster.StartCollector(t)
		f.endToEnd(traits{noTags: true, noDeleteWithVM: true})
	})
}

// moto is moto's EC2 server as a cloudtest.Backend.
type moto struct {
	*testing.T
	url           string
	ec2           *ec2.Client
	image, subnet *string
}

func startMoto(t *testing.T) *moto {
	m := &moto{T: t}
	testcluster.StartServer(t, func() *exec.Cmd {
		port := strconv.Itoa(testcluster.FreePort(t))
		m.url = "http://127.0.0.1:" + port
		m.ec2 = ec2.New(ec2.Options{
			Region: awstest.Region, BaseEndpoint: &m.url, Credentials: credentials.NewStaticCredentialsProvider(awstest.AccessKey, awstest.SecretKey, ""),
		})
		cmd := exec.CommandContext(t.Context(), testcluster.Tool(t, "moto_server"), "-H", "127.0.0.1", "-p", port)
		cmd.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "MOTO_EC2_LOAD_DEFAULT_AMIS=false")
		return cmd
	}, func() error {
		subnets, err := m.ec2.DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{})
		if err != nil || len(subnets.Subnets) == 0 {
			return errors.Join(err, errors.New("no subnet"))
		}
		m.image, m.subnet = aws.String("ami-12345678"), subnets.Subnets[0].SubnetId
		return nil
	})
	return m
}

func (m *moto) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *moto) Config() cloud.Config { return awstest.Config(m.url) }

func (m *moto) UnusedID() string { return "i-0ffffffffffffffff" }

func tagged(kind types.ResourceType, name string, more map[string]string) []types.TagSpecification {
	tags := []types.Tag{{Key: aws.String("Name"), Value: &name}}
	for key, value := range more {
		tags = append(tags, types.Tag{Key: &key, Value: &value})
	}
	return []types.TagSpecification{{ResourceType: kind, Tags: tags}}
}

func (m *moto) Create(v cloudtest.VM) string {
	ctx := m.Context()
	run, err := m.ec2.RunInstances(ctx, &ec2.RunInstancesInput{
		MinCount: aws.Int32(1), MaxCount: aws.Int32(1), ImageId: m.image, SubnetId: m.subnet, InstanceType: types.InstanceTypeM6aLarge,
		TagSpecifications: tagged(types.ResourceTypeInstance, v.Name, v.Tags),
	})
	m.must(err)
	id := *run.Instances[0].InstanceId
	nic, err := m.ec2.CreateNetworkInterface(ctx, &ec2.CreateNetworkInterfaceInput{
		SubnetId: m.subnet, TagSpecifications: tagged(types.ResourceTypeNetworkInterface, "nic-"+id, nil),
	})
	m.must(err)
	nicID := nic.NetworkInterface.NetworkInterfaceId
	_, err = m.ec2.AttachNetworkInterface(ctx, &ec2.AttachNetworkInterfaceInput{InstanceId: &id, NetworkInterfaceId: nicID, DeviceIndex: aws.Int32(1)})
	m.must(err)
	address, err := m.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{
		Domain: types.DomainTypeVpc, TagSpecifications: tagged(types.ResourceTypeElasticIp, "eip-"+id, nil),
	})
	m.must(err)
	_, err = m.ec2.AssociateAddress(ctx, &ec2.AssociateAddressInput{AllocationId: address.AllocationId, NetworkInterfaceId: nicID})
	m.must(err)
	return id
}

func (m *moto) AttachDisk(id string, disk cloudtest.DataDisk) string {
	ctx := m.Context()
	volume, err := m.ec2.CreateVolume(ctx, &ec2.CreateVolumeInput{AvailabilityZone: aws.String(awstest.Region + "a"), Size: aws.Int32(int32(disk.GiB))})
	m.must(err)
	device := aws.String("/dev/xvdb")
	_, err = m.ec2.AttachVolume(ctx, &ec2.AttachVolumeInput{InstanceId: &id, VolumeId: volume.VolumeId, Device: device})
	m.must(err)
	_, err = m.ec2.ModifyInstanceAttribute(ctx, &ec2.ModifyInstanceAttributeInput{
		InstanceId: &id,
		BlockDeviceMappings: []types.InstanceBlockDeviceMappingSpecification{
			{DeviceName: device, Ebs: &types.EbsInstanceBlockDeviceSpecification{DeleteOnTermination: &disk.DeletedWithVM}},
		},
	})
	m.must(err)
	return *volume.VolumeId
}

func (m *moto) HasDisk(id string) bool {
	out, err := m.ec2.DescribeVolumes(m.Context(), &ec2.DescribeVolumesInput{Filters: []types.Filter{{Name: aws.String("volume-id"), Values: []string{id}}}})
	m.must(err)
	return len(out.Volumes) > 0
}

func (m *moto) Left(id string) (left []string) {
	ctx := m.Context()
	named := func(name string) []types.Filter {
		return []types.Filter{{Name: aws.String("tag:Name"), Values: []string{name}}}
	}
	instances, err := m.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{id}})
	m.must(err)
	if instances.Reservations[0].Instances[0].State.Name != types.InstanceStateNameTerminated {
		left = append(left, id)
	}
	nics, err := m.ec2.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{Filters: named("nic-" + id)})
	m.must(err)
	for _, nic := range nics.NetworkInterfaces {
		left = append(left, *nic.NetworkInterfaceId)
	}
	addresses, err := m.ec2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: named("eip-" + id)})
	m.must(err)
	for _, address := range addresses.Addresses {
		left = append(left, *address.AllocationId)
	}
	return left
}

func (m *moto) DropVM(id string) {
	_, err := m.ec2.TerminateInstances(m.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{id}})
	m.must(err)
	if left := m.Left(id); len(left) == 0 {
		m.Fatal("no side resource outlived the instance")
	}
}
