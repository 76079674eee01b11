// Package cloudtest is the conformance suite that every provider passes. A provider
// brings a Backend, which its real client talks to; the suite injects the faults.
package cloudtest

import (
	"context"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
)

// PageSize is the most items that a back end should put on a page, whatever it is asked for.
const PageSize = 100

// VM is a machine to create.
type VM struct {
	Name    string
	Created time.Time
	Tags    map[string]string
	// Subnet and Image are plain names. A back end that has no such thing ignores them.
	Subnet, Image string
}

// DataDisk is a disk to attach to a VM.
type DataDisk struct {
	Name          string
	GiB           int64
	DeletedWithVM bool
}

// Backend is a cloud on loopback. Its methods act directly, and meet no fault.
type Backend interface {
	// Config is that of an adaptor that uses this back end, credentials included.
	Config() cloud.Config
	// Create starts a VM with every side resource that the adaptor can give one, and
	// returns the ID as the adaptor would write it in a PeerPod.
	Create(VM) (id string)
	// Left names what exists of a VM and its side resources, in a stable order.
	Left(id string) []string
	// DropVM removes a VM, but not its side resources.
	DropVM(id string)
	// AttachDisk gives a VM a data disk, and returns the ID by which the provider should name it.
	AttachDisk(id string, disk DataDisk) (diskID string)
	// HasDisk reports whether that data disk still exists.
	HasDisk(diskID string) bool
	// UnusedID is of the provider's form, and names nothing.
	UnusedID() string
}

// Subject is a provider under test.
type Subject struct {
	Driver cloud.Driver
	// Start returns a new, empty back end, which ends with the test.
	Start func(*testing.T, *Faults) Backend
	// Secrets are the credentials in the back end's Config.
	Secrets []string

	NoTags          bool // the adaptor cannot tag this cloud's VMs
	NoSideResources bool
	NoSubnets       bool
	NoImages        bool // the list of VMs does not give their images
	NoDiskSizes     bool
	NoDeleteWithVM  bool // a data disk cannot be set to be deleted with its VM
	NoPages         bool // the API has neither pages nor a bulk read
}

// Run runs the suite.
func Run(t *testing.T, s Subject) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()
			r := &run{T: t, Subject: s, ctx: ctx, faults: &Faults{}}
			r.backend = s.Start(t, r.faults)
			r.provider = Open(t, s.Driver, r.backend.Config())
			c.test(r)
		})
	}
}

// Open opens a provider for the length of a test.
func Open(t *testing.T, d cloud.Driver, c cloud.Config) cloud.Provider {
	t.Helper()
	p, err := d.Open(t.Context(), c)
	if err != nil {
		t.Fatalf("opening %s: %v", d.Name, err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}
