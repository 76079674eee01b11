// Package libvirt lists and removes the domains of a QEMU hypervisor, with the
// volumes that the adaptor makes for them. It speaks libvirt's RPC protocol
// itself, over a local socket, TCP or SSH.
package libvirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Driver is the provider "libvirt".
var Driver = cloud.Driver{
	Name: "libvirt",
	Naming: vm.Naming{
		MaxName: 63, FoldCase: true,
		ID: regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`),
		// Before v0.20, the adaptor recorded the number of the running domain.
		Alias: regexp.MustCompile(`^[0-9]+$`),
	},
	// Half of this allows for a hypervisor whose clock is behind the cluster's.
	PeerPodDelay: 10 * time.Minute,
	Keys:         cloud.Keys{Place: []string{"LIBVIRT_URI"}, Image: "LIBVIRT_VOL_NAME"},
	Open:         open,
}

type provider struct {
	conn      net.Conn
	rpc       *golibvirt.Libvirt
	place     cloud.Place
	pool      cloud.Setting
	baseImage string
}

func open(ctx context.Context, c cloud.Config) (cloud.Provider, error) {
	setting := c.Lookup("LIBVIRT_URI", c.Endpoint)
	uri, err := parseURI(cmp.Or(setting.Value, os.Getenv("LIBVIRT_DEFAULT_URI")), setting.From == cloud.Cluster)
	if err != nil {
		return nil, err
	}
	p := &provider{pool: c.Lookup("LIBVIRT_POOL", ""), baseImage: c.Adaptor["LIBVIRT_VOL_NAME"]}
	p.pool.Value = cmp.Or(p.pool.Value, "default")
	p.place = cloud.Place{Region: "pool " + p.pool.Value, Endpoint: uri.String(), Doubt: uri.doubt(c.Adaptor["LIBVIRT_URI"])}
	if uri.transport == overSSH {
		p.conn, err = dialSSH(ctx, uri, c.SSH, &p.place)
	} else {
		p.conn, err = uri.dial(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", uri, err)
	}
	p.rpc = golibvirt.NewWithDialer(dialers.NewAlreadyConnected(p.conn))
	host, err := within(ctx, func() (string, error) {
		if err := p.rpc.ConnectToURI(golibvirt.ConnectURI("qemu://" + uri.path)); err != nil {
			return "", err
		}
		return p.rpc.ConnectGetHostname()
	})
	if err != nil {
		_ = p.Close()
		return nil, fmt.Errorf("connecting to %s: %w", uri, err)
	}
	p.place.Account = "hypervisor " + host
	return p, nil
}

func (p *provider) Place() cloud.Place { return p.place }

func (p *provider) Close() error { return p.conn.Close() }

// within stops waiting for calls when the context ends, which the RPC client cannot do.
func within[T any](ctx context.Context, calls func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = calls()
		done <- err
	}()
	select {
	case err := <-done:
		return value, classify(err)
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

var kinds = map[golibvirt.ErrorNumber]error{
	golibvirt.ErrNoDomain:         cloud.ErrNotFound,
	golibvirt.ErrNoStorageVol:     cloud.ErrNotFound,
	golibvirt.ErrAccessDenied:     cloud.ErrDenied,
	golibvirt.ErrOperationDenied:  cloud.ErrDenied,
	golibvirt.ErrAuthFailed:       cloud.ErrDenied,
	golibvirt.ErrAuthUnavailable:  cloud.ErrDenied,
	golibvirt.ErrOperationTimeout: cloud.ErrThrottled, // too many jobs are waiting for the domain
	golibvirt.ErrOperationInvalid: cloud.ErrBusy,      // its state changed under us
}

func kindOf(err error) error {
	if refusal, ok := errors.AsType[golibvirt.Error](err); ok {
		return kinds[golibvirt.ErrorNumber(refusal.Code)]
	}
	return nil
}

func classify(err error) error { return cloud.Classified(kindOf(err), err) }

func ignoreGone(err error) error {
	if errors.Is(kindOf(err), cloud.ErrNotFound) {
		return nil
	}
	return err
}
