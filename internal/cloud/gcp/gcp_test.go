package gcp_test

import (
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud/gcp"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/gcptest"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

var subject = cloudtest.Subject{
	Driver:  gcp.Driver,
	Start:   func(t *testing.T, f *cloudtest.Faults) cloudtest.Backend { return gcptest.Start(t, f) },
	Secrets: []string{gcptest.Token, "PRIVATE KEY"}, NoSideResources: true, NoImages: true,
}

func TestConformance(t *testing.T) {
	gcptest.Isolate(t)
	cloudtest.Run(t, subject)
}

func TestOpen(t *testing.T) {
	gcptest.Isolate(t)
	const notAKey = "not the JSON key of a service account"
	cloudtest.RunOpenings(t, subject, map[string]cloudtest.Opening{
		"the user's credentials": {Edit: cloudtest.Without("GCP_CREDENTIALS"), Whose: cloud.Environment},
		"another zone":           {Edit: func(c *cloud.Config) { c.Region = "us-east1-b" }, Doubt: "not us-east1-b"},
		"no project":             {Edit: cloudtest.Without("GCP_PROJECT_ID"), Error: "gives no GCP_PROJECT_ID"},
		"a zone with a slash":    {Edit: cloudtest.With("GCP_ZONE", "a/b"), Error: "not a valid GCP_ZONE"},
		"a key that is not JSON": {Edit: cloudtest.With("GCP_CREDENTIALS", "PRIVATE KEY"), Error: notAKey},
		"another type of credential": {Error: notAKey, Edit: func(c *cloud.Config) {
			c.Adaptor["GCP_CREDENTIALS"] = strings.Replace(c.Adaptor["GCP_CREDENTIALS"], "service_account", "external_account", 1)
		}},
		"a revoked key": {Error: "invalid_grant", Denied: true, Edit: func(c *cloud.Config) {
			c.Adaptor["GCP_CREDENTIALS"] = gcptest.Key(c.Endpoint + "/revoked")
		}},
		"an endpoint with a password": {Error: "--endpoint must be of the form", Edit: func(c *cloud.Config) {
			c.Endpoint = strings.Replace(c.Endpoint, "//", "//me:"+gcptest.Token+"@", 1)
		}},
	})
}

func start(t *testing.T) (*gcptest.Server, cloud.Provider) {
	gcptest.Isolate(t)
	server := gcptest.Start(t, &cloudtest.Faults{})
	return server, cloudtest.Open(t, gcp.Driver, server.Config())
}

func TestStates(t *testing.T) {
	server, p := start(t)
	cloudtest.WantStates(t, p, &server.Fleet, map[string]vm.State{
		"STAGING": vm.Starting, "REPAIRING": vm.Starting, "STOPPING": vm.Stopped, "TERMINATED": vm.Stopped,
	})
}

func TestAMissingProjectProvesNothing(t *testing.T) {
	server, _ := start(t)
	config := server.Config()
	config.Adaptor["GCP_PROJECT_ID"] = "other"
	cloudtest.WantNothingProved(t, cloudtest.Open(t, gcp.Driver, config), server.UnusedID())
}

func TestAFailedOperationGivesItsReason(t *testing.T) {
	server, p := start(t)
	server.OperationError = "INTERNAL_ERROR"
	if err := cloudtest.Teardown(t, p, server.Create(cloudtest.PodVM)); err == nil || err.Error() != "INTERNAL_ERROR: The operation failed." {
		t.Errorf("got %v", err)
	}
}

func TestASlowDeleteEndsThoughOperationsCannotBeRead(t *testing.T) {
	server, p := start(t)
	server.HideOperations = true
	server.Faults.Hold(true)
	server.Faults.Set(func(op cloudtest.Op, n int) cloudtest.Fault {
		if op == cloudtest.Write && n == 3 {
			go server.Faults.Hold(false)
		}
		return cloudtest.None
	})
	id := server.Create(cloudtest.PodVM)
	if err := cloudtest.Teardown(t, p, id); err != nil || len(server.Left(id)) > 0 {
		t.Errorf("the teardown returned %v, and left %v", err, server.Left(id))
	}
}

func TestALocalSSDIsNoDataDisk(t *testing.T) {
	server, p := start(t)
	server.LocalSSD = true
	id := server.Create(cloudtest.PodVM)
	if err := cloudtest.Teardown(t, p, id); err != nil || len(server.Left(id)) > 0 {
		t.Errorf("the teardown returned %v, and left %v", err, server.Left(id))
	}
}
