package powervs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	pvm "github.com/IBM-Cloud/power-go-client/power/client/p_cloud_p_vm_instances"
	volumes "github.com/IBM-Cloud/power-go-client/power/client/p_cloud_volumes"
	"github.com/IBM-Cloud/power-go-client/power/models"
	"k8s.io/utils/ptr"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// List makes one call: the API has no pages.
func (p *provider) List(ctx context.Context) ([]vm.Instance, error) {
	listed, err := cloud.Retry(ctx, func() (*pvm.PcloudPvminstancesGetallOK, error) {
		request := pvm.NewPcloudPvminstancesGetallParamsWithTimeout(cloud.RequestTimeout).WithContext(ctx).WithCloudInstanceID(p.workspace)
		listed, err := p.instances.PcloudPvminstancesGetall(request, p.signed)
		return listed, classify(err)
	})
	if err != nil {
		return nil, err
	}
	if listed.Payload.PvmInstances == nil {
		return nil, errors.New("the answer of the PowerVS API holds no list of instances; check its endpoint")
	}
	var found []vm.Instance
	for _, instance := range listed.Payload.PvmInstances {
		found = append(found, instanceOf(instance))
	}
	return found, nil
}

// Get goes by the list, since a missing instance and a missing workspace are both a 404.
func (p *provider) Get(ctx context.Context, id string) (vm.Instance, error) {
	all, err := p.List(ctx)
	for _, instance := range all {
		if instance.ID == id {
			return instance, nil
		}
	}
	if err != nil {
		return vm.Instance{}, err
	}
	// The list can lag behind the instance.
	return cloud.Retry(ctx, func() (vm.Instance, error) {
		request := pvm.NewPcloudPvminstancesGetParamsWithTimeout(cloud.RequestTimeout).WithContext(ctx).
			WithCloudInstanceID(p.workspace).WithPvmInstanceID(id)
		got, err := p.instances.PcloudPvminstancesGet(request, p.signed)
		switch {
		case gone(err):
			return vm.Instance{}, fmt.Errorf("instance %s: %w", id, cloud.ErrNotFound)
		case err != nil:
			return vm.Instance{}, classify(err)
		}
		i := got.Payload
		return instanceOf(&models.PVMInstanceReference{
			PvmInstanceID: &id, ServerName: i.ServerName, Status: i.Status, TaskState: i.TaskState,
			CreationDate: i.CreationDate, SysType: i.SysType, Processors: i.Processors, Memory: i.Memory, ImageID: i.ImageID, Networks: i.Networks,
		}), nil
	})
}

func (p *provider) Disks(ctx context.Context, instance vm.Instance) ([]vm.Disk, error) {
	attached, err := cloud.Retry(ctx, func() (*volumes.PcloudPvminstancesVolumesGetallOK, error) {
		request := volumes.NewPcloudPvminstancesVolumesGetallParamsWithTimeout(cloud.RequestTimeout).WithContext(ctx).
			WithCloudInstanceID(p.workspace).WithPvmInstanceID(instance.ID)
		attached, err := p.volumes.PcloudPvminstancesVolumesGetall(request, p.signed)
		if gone(err) {
			return nil, fmt.Errorf("instance %s: %w", instance.ID, cloud.ErrNotFound)
		}
		return attached, classify(err)
	})
	if err != nil {
		return nil, err
	}
	var disks []vm.Disk
	for _, v := range attached.Payload.Volumes {
		boot := ptr.Deref(v.BootVolume, false)
		disks = append(disks, vm.Disk{
			ID: ptr.Deref(v.Name, ""), Role: vm.RoleOf(boot), GiB: int64(ptr.Deref(v.Size, 0)), DeletedWithVM: ptr.Deref(v.DeleteOnTermination, boot),
		})
	}
	return disks, nil
}

// Delete does not ask for the data volumes to be deleted, so only those that are set to go would.
func (p *provider) Delete(ctx context.Context, instance vm.Instance) error {
	request := pvm.NewPcloudPvminstancesDeleteParamsWithTimeout(cloud.RequestTimeout).WithContext(ctx).
		WithCloudInstanceID(p.workspace).WithPvmInstanceID(instance.ID)
	_, err := p.instances.PcloudPvminstancesDelete(request, p.signed)
	switch {
	case gone(err):
		return nil
	case statusOf(err) == http.StatusBadRequest && instance.State == vm.Starting: // it may pass once the VM has settled
		return cloud.Classified(cloud.ErrBusy, err)
	}
	return classify(err)
}

func gone(err error) bool {
	return statusOf(err) == http.StatusNotFound || statusOf(err) == http.StatusGone
}

// The API does not list its statuses. Any other, such as BUILD or RESIZE, is Starting, so
// that a VM which is only between two states can still be taken for its pod's.
var states = map[string]vm.State{"ACTIVE": vm.Running, "SHUTOFF": vm.Stopped, "ERROR": vm.Stopped, "DELETING": vm.Deleting}

func instanceOf(i *models.PVMInstanceReference) vm.Instance {
	instance := vm.Instance{
		ID: ptr.Deref(i.PvmInstanceID, ""), Name: ptr.Deref(i.ServerName, ""), Created: time.Time(i.CreationDate),
		State: cmp.Or(states[strings.ToUpper(ptr.Deref(i.Status, ""))], vm.Starting),
		Size:  fmt.Sprintf("%s-%gx%g", i.SysType, ptr.Deref(i.Processors, 0), ptr.Deref(i.Memory, 0)),
	}
	instance.Image = ptr.Deref(i.ImageID, "")
	if len(i.Networks) > 0 && i.Networks[0] != nil {
		instance.Subnet = i.Networks[0].NetworkID
	}
	if strings.EqualFold(i.TaskState, "deleting") {
		instance.State = vm.Deleting
	}
	if instance.Created.Unix() <= 0 { // the SDK reads an empty date as 1970, which would make a new VM old
		instance.Created = time.Time{}
	}
	return instance
}
