// Package alibabatest is a loopback server for the ECS, VPC and STS calls that the alibaba
// provider makes. We wrote it from the SDK's models: it is not Alibaba Cloud.
package alibabatest

import (
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
)

// The region, and the credentials that open it.
const (
	Region    = "cn-beijing"
	AccessKey = "LTAIADAPTOR"
	SecretKey = "adaptor-secret-key"
	// WrongKey is one whose signatures never match.
	WrongKey = "LTAIWRONG"

	// TemporaryKey is good only together with Token.
	TemporaryKey = "STS.ADAPTOR"
	Token        = "adaptor-security-token"
	Account      = "1234567890123456"

	userKey = "LTAIUSER"
)

// Isolate gives the user a key, and keeps the SDK from their files and from the metadata service.
func Isolate(t *testing.T) {
	for key, value := range map[string]string{
		"ALIBABA_CLOUD_ACCESS_KEY_ID": userKey, "ALIBABA_CLOUD_ACCESS_KEY_SECRET": "user-secret-key", "ALIBABA_CLOUD_SECURITY_TOKEN": "",
		"ALIBABA_CLOUD_ECS_METADATA_DISABLED": "true", "ALIBABA_CLOUD_CLI_PROFILE_DISABLED": "true",
		"ALIBABA_CLOUD_CREDENTIALS_FILE": os.DevNull, "REGION": "",
	} {
		t.Setenv(key, value)
	}
}

// Interface is a secondary network interface, as on the wire.
type Interface struct {
	ID       string `json:"NetworkInterfaceId"`
	Name     string `json:"NetworkInterfaceName"`
	Instance string `json:"InstanceId"`
}

// Address is an elastic IP address, as on the wire.
type Address struct {
	ID          string `json:"AllocationId"`
	Name        string
	Description string
	Status      string
	BoundTo     string `json:"InstanceId"`
	Allocated   string `json:"AllocationTime"`
}

// Sides are one instance's. A nil one is gone.
type Sides struct {
	Interface *Interface
	Address   *Address
}

// Server is one region of one account. It is a cloudtest.Backend.
type Server struct {
	URL string
	cloudtest.Fleet
	// DeleteOnRelease makes an interface go with its instance. The adaptor asks for that last.
	DeleteOnRelease bool
	// Unlisted makes the list of instances empty, as it can be for a key that may not see them.
	Unlisted bool
	// DisksUnlisted does the same to the list of disks.
	DisksUnlisted bool

	mu    sync.Mutex
	order []string
	sides map[string]*Sides
}

// Start runs a server until the test ends.
func Start(t testing.TB, faults *cloudtest.Faults) *Server {
	s := &Server{sides: map[string]*Sides{}}
	s.Faults, s.NewID = faults, func(serial int, _ string) string { return fmt.Sprintf("i-2ze%017x", serial) }
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Config implements cloudtest.Backend.
func (s *Server) Config() cloud.Config {
	return cloud.Config{Endpoint: s.URL, Adaptor: map[string]string{
		"CLOUD_PROVIDER": "alibabacloud", "REGION": Region,
		"ALIBABACLOUD_ACCESS_KEY_ID": AccessKey, "ALIBABACLOUD_ACCESS_KEY_SECRET": SecretKey,
	}}
}

// UnusedID implements cloudtest.Backend.
func (s *Server) UnusedID() string { return s.NewID(0, "") }

// Create implements cloudtest.Backend.
func (s *Server) Create(v cloudtest.VM) string {
	id := s.Fleet.Create(v)
	serial := strings.TrimPrefix(id, "i-")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.order = append(s.order, id)
	s.sides[id] = &Sides{
		&Interface{ID: "eni-" + serial, Name: "peerpod-nic-" + id, Instance: id},
		&Address{
			ID: "eip-" + serial, Description: "Peerpod External Network EIP", Status: "InUse", BoundTo: "eni-" + serial,
			Allocated: v.Created.UTC().Format("2006-01-02T15:04:05Z"),
		},
	}
	return id
}

// Edit changes an instance's side resources. A rule of the Faults may call it.
func (s *Server) Edit(id string, change func(*Sides)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sides := s.sides[id]; sides != nil {
		change(sides)
	}
}

// Left implements cloudtest.Backend.
func (s *Server) Left(id string) []string {
	left := s.Fleet.Left(id)
	s.Edit(id, func(sides *Sides) {
		s.settle()
		if sides.Interface != nil {
			left = append(left, sides.Interface.ID)
		}
		if sides.Address != nil {
			left = append(left, sides.Address.ID)
		}
	})
	return left
}

// settle frees the interfaces of instances that have gone.
func (s *Server) settle() {
	exists := map[string]bool{"": true}
	for _, m := range s.All() {
		exists[m.ID] = true
	}
	for _, sides := range s.sides {
		if sides.Interface == nil || exists[sides.Interface.Instance] {
			continue
		}
		if sides.Interface.Instance = ""; s.DeleteOnRelease {
			sides.Interface, sides.Address.Status = nil, "Unassociating"
		}
	}
}
