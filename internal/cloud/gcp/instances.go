package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

const (
	pageSize = 500
	// fields leaves out the metadata, which holds the pod's user data.
	fields = "name,status,creationTimestamp,machineType,labels,networkInterfaces/subnetwork"
)

func (p *provider) List(ctx context.Context) ([]vm.Instance, error) {
	var found []vm.Instance
	for token := ""; ; {
		page, err := cloud.Retry(ctx, func() (*compute.InstanceList, error) { return p.page(ctx, token, pageSize) })
		if err != nil {
			return nil, err
		}
		for _, instance := range page.Items {
			found = append(found, instanceOf(instance))
		}
		if token = page.NextPageToken; token == "" {
			return found, nil
		}
	}
}

func (p *provider) page(ctx context.Context, token string, size int64) (*compute.InstanceList, error) {
	call := p.instances.List(p.project, p.zone).Context(ctx).MaxResults(size).Fields("nextPageToken", "items("+fields+")")
	if token != "" {
		call.PageToken(token)
	}
	page, err := call.Do()
	return page, classify(err)
}

func (p *provider) Get(ctx context.Context, id string) (vm.Instance, error) {
	return cloud.Retry(ctx, func() (vm.Instance, error) {
		instance, err := p.instances.Get(p.project, p.zone, id).Context(ctx).Fields(fields).Do()
		switch {
		case is404(err): // it is about the instance only if the zone can be listed
			_, err = p.page(ctx, "", 1)
			return vm.Instance{}, cmp.Or(err, fmt.Errorf("instance %s: %w", id, cloud.ErrNotFound))
		case err != nil:
			return vm.Instance{}, classify(err)
		}
		return instanceOf(instance), nil
	})
}

// Delete follows the operation, since an instance that is being deleted looks like one that is stopping.
func (p *provider) Delete(ctx context.Context, instance vm.Instance) error {
	operation, err := p.instances.Delete(p.project, p.zone, instance.ID).Context(ctx).Do()
	if is404(err) {
		return nil
	} else if err != nil {
		return classify(err)
	}
	for operation.Status != "DONE" {
		// Wait returns within two minutes, and under load at once. If it fails, the next Get tells what is left.
		if operation, err = p.operations.Wait(p.project, p.zone, operation.Name).Context(ctx).Do(); err != nil {
			return ctx.Err()
		}
		if operation.Status != "DONE" {
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
	}
	if operation.Error == nil {
		return nil
	}
	var failures []error
	for _, e := range operation.Error.Errors {
		failures = append(failures, cloud.IgnoreNotFound(cloud.Classified(operationErrors[e.Code], fmt.Errorf("%s: %s", e.Code, e.Message))))
	}
	return errors.Join(failures...)
}

func (p *provider) Disks(ctx context.Context, instance vm.Instance) ([]vm.Disk, error) {
	described, err := cloud.Retry(ctx, func() (*compute.Instance, error) {
		described, err := p.instances.Get(p.project, p.zone, instance.ID).Context(ctx).Fields("disks(source,deviceName,type,boot,autoDelete,diskSizeGb)").Do()
		if is404(err) {
			return nil, fmt.Errorf("instance %s: %w", instance.ID, cloud.ErrNotFound)
		}
		return described, classify(err)
	})
	if err != nil {
		return nil, err
	}
	var disks []vm.Disk
	for _, d := range described.Disks {
		disk := vm.Disk{ID: path.Base(cmp.Or(d.Source, d.DeviceName)), Role: vm.RoleOf(d.Boot), GiB: d.DiskSizeGb, DeletedWithVM: d.AutoDelete}
		if d.Type == "SCRATCH" {
			disk.Role = vm.ScratchDisk
		}
		disks = append(disks, disk)
	}
	return disks, nil
}

var operationErrors = map[string]error{
	"RESOURCE_NOT_FOUND": cloud.ErrNotFound, "RESOURCE_NOT_READY": cloud.ErrBusy,
	"RESOURCE_OPERATION_RATE_EXCEEDED": cloud.ErrThrottled,
}

// The rest are Stopped, and so is TERMINATED: such an instance still exists.
var states = map[string]vm.State{
	"PENDING": vm.Starting, "PROVISIONING": vm.Starting, "STAGING": vm.Starting, "REPAIRING": vm.Starting, "RUNNING": vm.Running,
}

func instanceOf(i *compute.Instance) vm.Instance {
	created, _ := time.Parse(time.RFC3339, i.CreationTimestamp) // zero means unknown
	instance := vm.Instance{
		ID: i.Name, Name: i.Name, State: cmp.Or(states[i.Status], vm.Stopped),
		Created: created, Size: path.Base(i.MachineType), Tags: i.Labels,
	}
	if len(i.NetworkInterfaces) > 0 && i.NetworkInterfaces[0].Subnetwork != "" {
		instance.Subnet = path.Base(i.NetworkInterfaces[0].Subnetwork)
	}
	return instance
}
