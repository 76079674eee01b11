// Package azuretest is a loopback server for the calls that the azure provider makes to
// Resource Manager and Entra ID. We wrote it from the SDK's models: it is not Azure.
package azuretest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
)

// The resource group, and the secrets that open it.
const (
	Subscription = "11111111-2222-3333-4444-555555555555"
	Group        = "Peer-Pods"
	Secret       = "adaptor-client-secret"
	UserSecret   = "user-client-secret"

	tenant    = "66666666-7777-8888-9999-000000000000"
	groupPath = "/subscriptions/" + Subscription + "/resourceGroups/" + Group + "/providers/"
)

// The types of resource.
const (
	Machines   = "Microsoft.Compute/virtualMachines"
	Disks      = "Microsoft.Compute/disks"
	Interfaces = "Microsoft.Network/networkInterfaces"
	Addresses  = "Microsoft.Network/publicIPAddresses"
)

// Isolate keeps the SDK to the user's variables, away from the metadata service and the
// az command. Since the SDK signs in only over TLS, it also has this process trust these
// servers, and dial no other host. Call it before any test runs in parallel.
func Isolate(t *testing.T) {
	authority := Start(t, &cloudtest.Faults{})
	for key, value := range map[string]string{
		"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential", "AZURE_AUTHORITY_HOST": authority.URL,
		"AZURE_TENANT_ID": tenant, "AZURE_CLIENT_ID": "user", "AZURE_CLIENT_SECRET": UserSecret,
		"AZURE_SUBSCRIPTION_ID": "", "AZURE_RESOURCE_GROUP": "", "AZURE_REGIONAL_AUTHORITY_NAME": "", "MSAL_FORCE_REGION": "",
	} {
		t.Setenv(key, value)
	}
	transport := authority.Client().Transport.(*http.Transport).Clone()
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			return nil, fmt.Errorf("tests dial only loopback, not %s", address)
		}
		return (&net.Dialer{}).DialContext(ctx, network, address)
	}
	usual := http.DefaultTransport
	http.DefaultTransport = transport
	t.Cleanup(func() { http.DefaultTransport = usual })
}

// Side is a disk, an interface or an address.
type Side struct {
	Type, Name string
	// Holder is the ID of the VM or interface to which it is attached, while that exists.
	Holder string
	// Data makes a disk a data disk.
	Data      bool
	DiskState string

	madeFor string
	vm      cloudtest.VM
}

// ID is the resource's ID.
func (s Side) ID() string { return groupPath + s.Type + "/" + s.Name }

// Server is one resource group. It is a cloudtest.Backend. No side resource goes with
// its VM, which is the case in which the provider has most to do.
type Server struct {
	*httptest.Server
	cloudtest.Fleet
	// OperationError is the code with which deletes of VMs fail after being accepted.
	OperationError string
	// HideOperations denies the polling of operations.
	HideOperations bool
	// Lagging makes the list of VMs empty, whatever exists.
	Lagging bool

	mu    sync.Mutex
	sides []*Side
}

// Start runs a server until the test ends.
func Start(t testing.TB, faults *cloudtest.Faults) *Server {
	s := &Server{}
	s.Faults, s.NewID = faults, func(_ int, name string) string { return groupPath + Machines + "/" + name }
	s.Server = httptest.NewTLSServer(s.routes())
	t.Cleanup(s.Close)
	return s
}

// Config implements cloudtest.Backend.
func (s *Server) Config() cloud.Config {
	return cloud.Config{Endpoint: s.URL, Adaptor: map[string]string{
		"CLOUD_PROVIDER": "azure", "AZURE_SUBSCRIPTION_ID": Subscription, "AZURE_RESOURCE_GROUP": Group,
		"AZURE_TENANT_ID": tenant, "AZURE_CLIENT_ID": "adaptor", "AZURE_CLIENT_SECRET": Secret, "AZURE_AUTHORITY_HOST": s.URL,
	}}
}

// UnusedID implements cloudtest.Backend.
func (s *Server) UnusedID() string { return s.NewID(0, "podvm-absent-ffffffff") }

// Create implements cloudtest.Backend.
func (s *Server) Create(v cloudtest.VM) string {
	id := s.Fleet.Create(v)
	nic := Side{Type: Interfaces, Name: v.Name + "-net-5e6f7a8b", Holder: id}
	for _, side := range []Side{nic, {Type: Addresses, Name: v.Name + "-net", Holder: nic.ID()}, {Type: Disks, Name: v.Name + "-disk", Holder: id}} {
		side.vm = v
		s.Add(id, side)
	}
	return id
}

// Add makes a resource, which Left counts as that VM's.
func (s *Server) Add(id string, side Side) {
	s.mu.Lock()
	defer s.mu.Unlock()
	side.madeFor = id
	s.sides = append(s.sides, &side)
}

// Edit changes that VM's resources of one type.
func (s *Server) Edit(id, resourceType string, change func(*Side)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, side := range s.sides {
		if side.madeFor == id && side.Type == resourceType {
			change(side)
		}
	}
}

// Left implements cloudtest.Backend.
func (s *Server) Left(id string) []string {
	left := s.Fleet.Left(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, side := range s.sides {
		if side.madeFor == id {
			left = append(left, side.ID())
		}
	}
	return left
}

// current returns the resources of a type, with no Holder where that has gone.
func (s *Server) current(resourceType string) (sides []Side) {
	exists := map[string]bool{}
	for _, m := range s.All() {
		exists[m.ID] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, side := range s.sides {
		exists[side.ID()] = true
	}
	for _, side := range s.sides {
		if !exists[side.Holder] {
			side.Holder = ""
		}
		if side.Type == resourceType {
			sides = append(sides, *side)
		}
	}
	return sides
}

func (s *Server) remove(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sides = slices.DeleteFunc(s.sides, func(side *Side) bool { return side.ID() == id })
}
