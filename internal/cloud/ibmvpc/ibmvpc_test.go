package ibmvpc_test

import (
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud/ibmvpc"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/ibmiamtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/ibmvpctest"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

var subject = cloudtest.Subject{
	Driver:  ibmvpc.Driver,
	Start:   func(t *testing.T, f *cloudtest.Faults) cloudtest.Backend { return ibmvpctest.Start(t, f) },
	Secrets: []string{ibmiamtest.Key, ibmiamtest.UserKey, ibmiamtest.Token}, NoSideResources: true, NoDiskSizes: true,
}

func TestConformance(t *testing.T) {
	ibmiamtest.Isolate(t)
	cloudtest.Run(t, subject)
}

func TestOpen(t *testing.T) {
	ibmiamtest.Isolate(t)
	cloudtest.RunOpenings(t, subject, map[string]cloudtest.Opening{
		"the user's key and the cluster's endpoint": {Edit: cloudtest.Without("IBMCLOUD_API_KEY"), Error: "pass it as --endpoint"},
		"the user's key ignores the cluster's token service": {Whose: cloud.Environment, Doubt: "another account", Edit: func(c *cloud.Config) {
			c.Endpoint = c.Adaptor["IBMCLOUD_VPC_ENDPOINT"]
			c.Adaptor["IBMCLOUD_API_KEY"], c.Adaptor["IBMCLOUD_IAM_ENDPOINT"] = "", c.Endpoint+"/nothing-here"
		}},
		"a wrong key":     {Edit: cloudtest.With("IBMCLOUD_API_KEY", ibmiamtest.Key+"x"), Error: "No such API key", Denied: true},
		"no VPC":          {Edit: cloudtest.Without("IBMCLOUD_VPC_ID")},
		"a VPC by name":   {Edit: cloudtest.With("IBMCLOUD_VPC_ID", "prod"), Error: "not a valid IBMCLOUD_VPC_ID"},
		"no region":       {Edit: cloudtest.Without("IBMCLOUD_VPC_ENDPOINT"), Error: "such as --region us-south"},
		"a bare endpoint": {Edit: cloudtest.With("IBMCLOUD_VPC_ENDPOINT", "localhost"), Error: "must be of the form"},
	})
}

func start(t *testing.T, edit func(*cloud.Config)) (*ibmvpctest.Server, cloud.Provider) {
	ibmiamtest.Isolate(t)
	server := ibmvpctest.Start(t, &cloudtest.Faults{})
	config := server.Config()
	edit(&config)
	return server, cloudtest.Open(t, ibmvpc.Driver, config)
}

func TestStates(t *testing.T) {
	server, p := start(t, func(*cloud.Config) {})
	cloudtest.WantStates(t, p, &server.Fleet, map[string]vm.State{"pending": vm.Starting, "failed": vm.Stopped, "deleting": vm.Deleting})
}

func TestAWrongPathProvesNothing(t *testing.T) {
	server, p := start(t, func(c *cloud.Config) { c.Adaptor["IBMCLOUD_VPC_ENDPOINT"] += "/other" })
	cloudtest.WantNothingProved(t, p, server.UnusedID())
}

func TestAVMInAnotherVPCIsNeitherListedNorGone(t *testing.T) {
	server, p := start(t, cloudtest.With("IBMCLOUD_VPC_ID", "r010-99999999-2222-3333-4444-555555555555"))
	id := server.Create(cloudtest.PodVM)
	if all, err := p.List(t.Context()); err != nil || len(all) > 0 {
		t.Errorf("List returned %v, %v", all, err)
	}
	if _, err := p.Get(t.Context(), id); err != nil {
		t.Error(err)
	}
}
