package powervs

import (
	"errors"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/ibmiamtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/powervstest"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

var subject = cloudtest.Subject{
	Driver:  Driver,
	Start:   func(t *testing.T, f *cloudtest.Faults) cloudtest.Backend { return powervstest.Start(t, f) },
	Secrets: []string{ibmiamtest.Key, ibmiamtest.UserKey, ibmiamtest.Token}, NoTags: true, NoSideResources: true, NoPages: true,
}

func TestConformance(t *testing.T) {
	ibmiamtest.Isolate(t)
	cloudtest.Run(t, subject)
}

func TestOpen(t *testing.T) {
	ibmiamtest.Isolate(t)
	cloudtest.RunOpenings(t, subject, map[string]cloudtest.Opening{
		"the user's key and the cluster's endpoint": {Edit: cloudtest.Without("IBMCLOUD_API_KEY"), Error: "pass it as --endpoint"},
		"the user's key": {Whose: cloud.Environment, Edit: func(c *cloud.Config) {
			c.Endpoint, c.Adaptor["IBMCLOUD_API_KEY"] = c.Adaptor["IBMCLOUD_POWER_API_ENDPOINT"], ""
		}},
		"another zone":      {Edit: func(c *cloud.Config) { c.Region = "lon06" }, Doubt: "is dal12, not lon06"},
		"a zone with a dot": {Edit: cloudtest.With("POWERVS_ZONE", "dal.12"), Error: "not a valid POWERVS_ZONE"},
		"no workspace":      {Edit: cloudtest.Without("POWERVS_SERVICE_INSTANCE_ID"), Error: "gives no POWERVS_SERVICE_INSTANCE_ID"},
	})
}

func TestEndpointOf(t *testing.T) {
	for _, c := range []struct{ given, zone, want string }{
		{"", "dal12", "https://dal.power-iaas.cloud.ibm.com"},
		{"", "eu-de-1", "https://eu-de.power-iaas.cloud.ibm.com"},
		{"", "us-south", "https://us-south.power-iaas.cloud.ibm.com"},
		{"power-iaas.cloud.ibm.com", "lon06", "https://lon.power-iaas.cloud.ibm.com"},
		{"private.dal.power-iaas.cloud.ibm.com", "dal12", "https://private.dal.power-iaas.cloud.ibm.com"},
	} {
		if got := endpointOf(c.given, c.zone); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func start(t *testing.T) (*powervstest.Server, cloud.Provider) {
	ibmiamtest.Isolate(t)
	server := powervstest.Start(t, &cloudtest.Faults{})
	return server, cloudtest.Open(t, Driver, server.Config())
}

func TestStates(t *testing.T) {
	server, p := start(t)
	cloudtest.WantStates(t, p, &server.Fleet, map[string]vm.State{
		"BUILD": vm.Starting, "RESIZE": vm.Starting, "ERROR": vm.Stopped, "SHUTOFF": vm.Stopped,
	})
}

func TestAMissingWorkspaceProvesNothing(t *testing.T) {
	server, _ := start(t)
	config := server.Config()
	config.Adaptor["POWERVS_SERVICE_INSTANCE_ID"] = server.UnusedID()
	cloudtest.WantNothingProved(t, cloudtest.Open(t, Driver, config), server.UnusedID())
}

func TestANewVMIsNeitherGoneNorOldNorDeletable(t *testing.T) {
	server, p := start(t)
	server.Lagging = true
	id := server.Create(cloudtest.VM{Name: cloudtest.PodVM.Name})
	server.SetStatus(id, "BUILD")
	got, err := p.Get(t.Context(), id)
	if err != nil || !got.Created.IsZero() || got.Size != "s922-0.5x2" {
		t.Fatalf("got %+v, %v", got, err)
	}
	if err := p.Delete(t.Context(), got); !errors.Is(err, cloud.ErrBusy) {
		t.Errorf("Delete returned %v", err)
	}
}
