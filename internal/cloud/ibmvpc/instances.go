package ibmvpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/IBM/vpc-go-sdk/vpcv1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

const pageSize = 100

var errEmpty = errors.New("the VPC API's answer is empty; check its endpoint")

func (p *provider) List(ctx context.Context) ([]vm.Instance, error) {
	var instances []vpcv1.Instance
	var start *string
	for more := true; more; more = start != nil {
		page, err := cloud.Retry(ctx, func() (*vpcv1.InstanceCollection, error) { return p.page(ctx, start, pageSize) })
		if err != nil {
			return nil, err
		}
		instances = append(instances, page.Instances...)
		if start, err = page.GetNextStart(); err != nil {
			return nil, err
		}
	}
	return p.describe(ctx, "family:is AND type:instance", instances...)
}

func (p *provider) page(ctx context.Context, start *string, size int64) (*vpcv1.InstanceCollection, error) {
	page, response, err := p.vpc.ListInstancesWithContext(ctx, &vpcv1.ListInstancesOptions{VPCID: p.vpcID, Start: start, Limit: &size})
	if err == nil && page == nil {
		return nil, errEmpty
	}
	return page, classify(response, err)
}

// Get finds an instance in any VPC of the region, so that one in another is not taken for gone.
func (p *provider) Get(ctx context.Context, id string) (vm.Instance, error) {
	instance, err := cloud.Retry(ctx, func() (*vpcv1.Instance, error) {
		instance, response, err := p.vpc.GetInstanceWithContext(ctx, &vpcv1.GetInstanceOptions{ID: &id})
		switch {
		case statusOf(response) == http.StatusNotFound: // it is about the instance only if instances can be listed
			_, err = p.page(ctx, nil, 1)
			return nil, cmp.Or(err, fmt.Errorf("instance %s: %w", id, cloud.ErrNotFound))
		case err == nil && instance == nil:
			return nil, errEmpty
		}
		return instance, classify(response, err)
	})
	if err != nil {
		return vm.Instance{}, err
	}
	found, err := p.describe(ctx, fmt.Sprintf("crn:%q", ptr.Deref(instance.CRN, "")), *instance)
	if err != nil {
		return vm.Instance{}, err
	}
	return found[0], nil
}

func (p *provider) Delete(ctx context.Context, instance vm.Instance) error {
	response, err := p.vpc.DeleteInstanceWithContext(ctx, &vpcv1.DeleteInstanceOptions{ID: &instance.ID})
	if statusOf(response) == http.StatusNotFound {
		return nil
	}
	return classify(response, err)
}

// Disks gives no sizes, which an attachment does not hold.
func (p *provider) Disks(ctx context.Context, instance vm.Instance) ([]vm.Disk, error) {
	attached, err := cloud.Retry(ctx, func() (*vpcv1.VolumeAttachmentCollection, error) {
		attached, response, err := p.vpc.ListInstanceVolumeAttachmentsWithContext(ctx, &vpcv1.ListInstanceVolumeAttachmentsOptions{InstanceID: &instance.ID})
		switch {
		case statusOf(response) == http.StatusNotFound:
			return nil, fmt.Errorf("instance %s: %w", instance.ID, cloud.ErrNotFound)
		case err == nil && attached == nil:
			return nil, errEmpty
		}
		return attached, classify(response, err)
	})
	if err != nil {
		return nil, err
	}
	var disks []vm.Disk
	for _, a := range attached.VolumeAttachments {
		if a.Volume != nil { // nil until it is provisioned
			disks = append(disks, vm.Disk{
				ID: ptr.Deref(a.Volume.Name, ""), Role: vm.RoleOf(ptr.Deref(a.Type, "") == vpcv1.VolumeAttachmentTypeBootConst),
				DeletedWithVM: ptr.Deref(a.DeleteVolumeOnInstanceDelete, false),
			})
		}
	}
	return disks, nil
}

var states = map[string]vm.State{
	vpcv1.InstanceStatusPendingConst:    vm.Starting,
	vpcv1.InstanceStatusStartingConst:   vm.Starting,
	vpcv1.InstanceStatusRestartingConst: vm.Starting,
	vpcv1.InstanceStatusRunningConst:    vm.Running,
	vpcv1.InstanceStatusDeletingConst:   vm.Deleting,
}

// describe joins instances to the tags that the query finds.
func (p *provider) describe(ctx context.Context, query string, instances ...vpcv1.Instance) ([]vm.Instance, error) {
	tags, err := p.tagsByCRN(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("reading tags from Global Search: %w", err)
	}
	found := make([]vm.Instance, len(instances))
	for n, i := range instances {
		found[n] = vm.Instance{
			ID: ptr.Deref(i.ID, ""), Name: ptr.Deref(i.Name, ""), Tags: tags[ptr.Deref(i.CRN, "")],
			State: cmp.Or(states[ptr.Deref(i.Status, "")], vm.Stopped),
		}
		if ptr.Deref(i.LifecycleState, "") == vpcv1.InstanceLifecycleStateDeletingConst {
			found[n].State = vm.Deleting
		}
		if i.CreatedAt != nil {
			found[n].Created = time.Time(*i.CreatedAt)
		}
		if nic := i.PrimaryNetworkInterface; nic != nil && nic.Subnet != nil {
			found[n].Subnet = ptr.Deref(nic.Subnet.ID, "")
		}
		if i.Image != nil {
			found[n].Image = ptr.Deref(i.Image.ID, "")
		}
		if i.Profile != nil {
			found[n].Size = ptr.Deref(i.Profile.Name, "")
		}
	}
	return found, nil
}
