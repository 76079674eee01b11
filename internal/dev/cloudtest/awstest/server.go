// Package awstest is a loopback server for the few EC2 and STS calls that the aws
// provider makes. It exists to inject faults and to set launch times; the tests
// against moto check the same calls on an implementation that we did not write.
package awstest

import (
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
)

// The account, and the adaptor's credentials for it.
const (
	Account   = "123456789012"
	Region    = "eu-west-1"
	AccessKey = "AKIATESTADAPTOR"
	SecretKey = "adaptor-secret-key"
)

// Environment keeps the SDK from the user's files and from the metadata service.
var Environment = map[string]string{
	"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	"AWS_ACCESS_KEY_ID": "AKIATESTUSER", "AWS_SECRET_ACCESS_KEY": "user-secret-key",
	"AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "",
	"AWS_ENDPOINT_URL": "", "AWS_ENDPOINT_URL_EC2": "", "AWS_ENDPOINT_URL_STS": "",
}

// Isolate applies Environment to this process.
func Isolate(t *testing.T) {
	for key, value := range Environment {
		t.Setenv(key, value)
	}
}

// Server is one account. It is a cloudtest.Backend.
type Server struct {
	URL    string
	faults *cloudtest.Faults

	mu         sync.Mutex
	instances  []*instance
	interfaces []*networkInterface
	addresses  []*address
	volumes    []*volume
	made       int
}

// Start runs a server until the test ends.
func Start(t testing.TB, faults *cloudtest.Faults) *Server {
	s := &Server{faults: faults}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Config is the configuration of an adaptor that uses the EC2 API at that URL.
func Config(url string) cloud.Config {
	return cloud.Config{Adaptor: map[string]string{
		"CLOUD_PROVIDER": "aws", "AWS_REGION": Region, "AWS_ENDPOINT_URL": url,
		"AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": SecretKey,
	}}
}

// Config implements cloudtest.Backend.
func (s *Server) Config() cloud.Config { return Config(s.URL) }

// UnusedID implements cloudtest.Backend.
func (s *Server) UnusedID() string { return "i-0ffffffffffffffff" }

// CreateIn starts an instance with no side resources, in any region.
func (s *Server) CreateIn(region string, v cloudtest.VM) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.made++
	i := &instance{
		ID: fmt.Sprintf("i-%017x", s.made), State: "running", Type: "m6a.large", Launched: v.Created, Attached: v.Created,
		Tags: nameTag(v.Name), Subnet: v.Subnet, Image: v.Image, Root: "/dev/xvda", region: region,
	}
	for key, value := range v.Tags {
		i.Tags = append(i.Tags, tag{key, value})
	}
	s.instances = append(s.instances, i)
	s.attach(i, cloudtest.DataDisk{GiB: 30, DeletedWithVM: true})
	return i.ID
}

// attach gives the first volume the root device.
func (s *Server) attach(i *instance, disk cloudtest.DataDisk) string {
	id := fmt.Sprintf("vol-%s%02x", i.ID[len("i-00"):], len(i.Mappings))
	i.Mappings = append(i.Mappings, mapping{fmt.Sprintf("/dev/xvd%c", 'a'+len(i.Mappings)), id, disk.DeletedWithVM})
	s.volumes = append(s.volumes, &volume{ID: id, GiB: disk.GiB, instance: i.ID})
	return id
}

func (s *Server) find(id string) *instance {
	return s.instances[slices.IndexFunc(s.instances, func(i *instance) bool { return i.ID == id })]
}

// AttachDisk implements cloudtest.Backend.
func (s *Server) AttachDisk(id string, disk cloudtest.DataDisk) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.attach(s.find(id), disk)
}

// HasDisk implements cloudtest.Backend.
func (s *Server) HasDisk(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.volumes, func(v *volume) bool { return v.ID == id })
}

// Restart stops an instance and starts it again.
func (s *Server) Restart(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.find(id).Launched = time.Now()
}

// release does to an instance's interface and volumes what its termination does.
func (s *Server) release(i *instance) {
	s.move(i.ID, "")
	for _, m := range i.Mappings {
		s.volumes = slices.DeleteFunc(s.volumes, func(v *volume) bool { return v.ID == m.Volume && m.DeleteOnTermination })
	}
	i.Mappings = nil
}

// Create implements cloudtest.Backend.
func (s *Server) Create(v cloudtest.VM) string {
	id := s.CreateIn(Region, v)
	serial := id[len("i-"):]
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interfaces = append(s.interfaces, &networkInterface{
		ID: "eni-" + serial, Tags: nameTag("nic-" + id), Attachment: &attachment{"eni-attach-" + serial, id},
	})
	s.addresses = append(s.addresses, &address{
		ID: "eipalloc-" + serial, Tags: nameTag("eip-" + id),
		Association: "eipassoc-" + serial, Interface: "eni-" + serial, Instance: id,
	})
	return id
}

// Left implements cloudtest.Backend.
func (s *Server) Left(id string) (left []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range s.instances {
		if i.ID == id && i.State != "terminated" {
			left = append(left, i.ID)
		}
	}
	for _, nic := range s.interfaces {
		if nic.Tags[0].Value == "nic-"+id {
			left = append(left, nic.ID)
		}
	}
	for _, a := range s.addresses {
		if a.Tags[0].Value == "eip-"+id {
			left = append(left, a.ID)
		}
	}
	return left
}

// DropVM implements cloudtest.Backend. The instance is no longer even listed.
func (s *Server) DropVM(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(s.find(id))
	s.instances = slices.DeleteFunc(s.instances, func(i *instance) bool { return i.ID == id })
}

// Reattach moves one instance's interface and address to another.
func (s *Server) Reattach(from, to string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.move(from, to)
}

func (s *Server) move(from, to string) {
	for _, nic := range s.interfaces {
		if nic.Attachment != nil && nic.Attachment.Instance == from {
			nic.Attachment.Instance = to
			if to == "" {
				nic.Attachment = nil
			}
		}
	}
	for _, a := range s.addresses {
		if a.Instance == from {
			a.Instance = to
		}
	}
}
