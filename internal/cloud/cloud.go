// Package cloud is the interface behind which each provider's package lists and
// deletes VMs. It decides which settings and credentials may be used together,
// and when a teardown is over, but never which VM should go. It imports only vm.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Driver describes a provider. Making one costs nothing: work starts at Open.
type Driver struct {
	// Name is as in CLOUD_PROVIDER and a PeerPod's spec.cloudProvider.
	Name   string
	Naming vm.Naming
	// Experimental says that the provider has been run only against a fake of our own.
	Experimental bool
	// PeerPodDelay is the longest that the adaptor takes, after a VM's creation, to write its PeerPod.
	PeerPodDelay time.Duration
	Keys         Keys
	// Open connects. The context bounds the call, not the life of the Provider.
	Open func(context.Context, Config) (Provider, error)
}

// Keys names those of the adaptor's settings that bear on a verdict.
type Keys struct {
	// Place decide in which account and region the adaptor makes VMs.
	Place []string
	// Subnet and Image hold what the adaptor gives as a VM's vm.Instance.Subnet and Image.
	Subnet, Image string
	// TagSeparator stands between a key and its value in TAGS. It is empty if TAGS does not reach vm.Instance.Tags.
	TagSeparator string
	// FromServiceAccount maps an annotation of the adaptor's ServiceAccount to the setting that the cloud's webhook makes of it.
	FromServiceAccount map[string]string
}

// Provider is one account and region of a cloud. It is safe for concurrent use.
// Its errors wrap ErrNotFound, ErrDenied, ErrThrottled or ErrBusy where one fits,
// and hold no credential.
type Provider interface {
	Place() Place

	// List returns every VM, whatever its name, with its side resources; and, as
	// vm.Gone, each pod VM of which only side resources are left. It makes a few
	// paged calls, and fails unless all succeed.
	List(ctx context.Context) ([]vm.Instance, error)

	// Get returns what List would of one canonical ID. ErrNotFound means that neither
	// the VM nor a side resource exists. It never means that the project, group or
	// zone does not.
	Get(ctx context.Context, id string) (vm.Instance, error)

	// Disks returns the disks of a VM that List or Get returned, and that is not vm.Gone. It
	// fails unless it has seen them all.
	Disks(ctx context.Context, instance vm.Instance) ([]vm.Disk, error)

	// Delete asks for the removal of what Get has just returned, and need not wait for
	// it: Teardown calls it again while anything is left. What is already gone is no error.
	//
	// The process may be killed between any two requests, so remove first whatever
	// could not be traced to the VM once that is gone, and the VM as late as the cloud allows.
	Delete(ctx context.Context, instance vm.Instance) error

	Close() error
}

// Place says where a Provider acts.
type Place struct {
	// Account and Region are worded for a sentence: "account 123456789012", "zone us-east1-b".
	Account string `json:"account"`
	Region  string `json:"region"`
	// Endpoint is set unless it is the cloud's usual one. It holds no password.
	Endpoint string `json:"endpoint,omitempty"`
	// Credentials says whose are used: Cluster, or Environment for the user's own.
	Credentials Source `json:"credentials,omitempty"`
	// Doubt is empty if this is known to be where the adaptor makes its VMs. Otherwise
	// it is a clause that says why not, and a VM that is not found here may still exist.
	Doubt string `json:"doubt,omitempty"`
	// IDPrefix starts every canonical ID here, on a cloud whose IDs say where the VM is.
	IDPrefix string `json:"-"`
	// Warning is a sentence to show with the plan.
	Warning string `json:"warning,omitempty"`
}

// String reads "account 123456789012, region eu-west-1".
func (p Place) String() string {
	place := strings.Trim(p.Account+", "+p.Region, ", ")
	if p.Endpoint != "" {
		place += ", at " + p.Endpoint
	}
	return place
}

// The kinds of failure that a caller acts on. Wrap one with Classified.
var (
	ErrNotFound  = errors.New("not found")
	ErrDenied    = errors.New("access denied") // also for bad or expired credentials
	ErrThrottled = errors.New("throttled")
	ErrBusy      = errors.New("busy") // still attached, or in another operation: it will pass
)

// Classified marks an SDK's error as being of a kind, if there is one.
func Classified(kind, err error) error {
	if kind == nil || err == nil {
		return err
	}
	return fmt.Errorf("%w: %w", kind, err)
}

// IgnoreNotFound is for a delete, to which "already gone" is success.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
