package azure

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Delete deletes the VM, and on a later call whatever did not go with it: Azure does not
// let go of what is attached, and the side resources carry the VM's name.
func (p *provider) Delete(ctx context.Context, instance vm.Instance) error {
	name, err := p.nameOf(instance.ID)
	if err != nil {
		return err
	}
	if instance.State != vm.Gone {
		operation, err := p.machines.BeginDelete(ctx, p.group, name, nil)
		return deleted(await(ctx, operation, err))
	}
	for _, side := range instance.Resources {
		if err := deleted(p.deleteSide(ctx, side)); err != nil {
			return err
		}
	}
	return nil
}

func (p *provider) deleteSide(ctx context.Context, side vm.Resource) error {
	switch side.Kind {
	case networkInterface:
		operation, err := p.interfaces.BeginDelete(ctx, p.group, side.ID, nil)
		return await(ctx, operation, err)
	case address:
		operation, err := p.addresses.BeginDelete(ctx, p.group, side.ID, nil)
		return await(ctx, operation, err)
	default:
		operation, err := p.disks.BeginDelete(ctx, p.group, side.ID, nil)
		return await(ctx, operation, err)
	}
}

// await follows an operation, which alone can say why an accepted delete failed. It is no
// error to lose sight of it, as a role held on one group may: the next Get tells what is left.
func await[T any](ctx context.Context, operation *runtime.Poller[T], notBegun error) error {
	if notBegun != nil {
		return notBegun
	}
	_, err := operation.PollUntilDone(ctx, &runtime.PollUntilDoneOptions{Frequency: 3 * time.Second})
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok && response.StatusCode == http.StatusOK {
		return err
	}
	return ctx.Err()
}

func deleted(err error) error {
	if absent(err) {
		return nil
	}
	return classify(err)
}
