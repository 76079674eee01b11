package azure_test

import (
	"errors"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud/azure"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/azuretest"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

var subject = cloudtest.Subject{
	Driver:  azure.Driver,
	Start:   func(t *testing.T, f *cloudtest.Faults) cloudtest.Backend { return azuretest.Start(t, f) },
	Secrets: []string{azuretest.Secret, azuretest.UserSecret},
}

func TestConformance(t *testing.T) {
	azuretest.Isolate(t)
	cloudtest.Run(t, subject)
}

func TestOpen(t *testing.T) {
	azuretest.Isolate(t)
	t.Setenv("AZURE_RESOURCE_GROUP", "mine")
	cloudtest.RunOpenings(t, subject, map[string]cloudtest.Opening{
		"the user's credentials ignore the cluster's authority": {Whose: cloud.Environment, Edit: func(c *cloud.Config) {
			c.Adaptor["AZURE_CLIENT_SECRET"], c.Adaptor["AZURE_AUTHORITY_HOST"] = "", c.Endpoint+"/nothing-here"
		}},
		"the user's group":     {Edit: cloudtest.Without("AZURE_RESOURCE_GROUP"), Doubt: "gives no AZURE_RESOURCE_GROUP"},
		"no subscription":      {Edit: cloudtest.Without("AZURE_SUBSCRIPTION_ID"), Error: "gives no AZURE_SUBSCRIPTION_ID"},
		"a group with a slash": {Edit: cloudtest.With("AZURE_RESOURCE_GROUP", "a/b"), Error: "not a valid AZURE_RESOURCE_GROUP"},
		"a wrong secret":       {Edit: cloudtest.With("AZURE_CLIENT_SECRET", azuretest.Secret+"x"), Error: "AADSTS7000215", Denied: true},
		"a region":             {Edit: func(c *cloud.Config) { c.Region = "eastus" }, Error: "leave out --region"},
	})
}

// start returns a server with one VM, whose ID is as the adaptor writes it.
func start(t *testing.T) (server *azuretest.Server, p cloud.Provider, id string) {
	azuretest.Isolate(t)
	server = azuretest.Start(t, &cloudtest.Faults{})
	return server, cloudtest.Open(t, azure.Driver, server.Config()), server.Create(cloudtest.PodVM)
}

func TestWhatATeardownKeeps(t *testing.T) {
	name := cloudtest.PodVM.Name
	for title, c := range map[string]struct {
		arrange func(s *azuretest.Server, id, gateway string)
		kept    []string
	}{
		"a data disk": {func(s *azuretest.Server, id, _ string) {
			s.Add(id, azuretest.Side{Type: azuretest.Disks, Name: "pvc-1", Holder: id, Data: true})
		}, []string{"pvc-1"}},
		"a data disk with the OS disk's name": {func(s *azuretest.Server, id, _ string) {
			s.Edit(id, azuretest.Disks, func(side *azuretest.Side) { side.Data = true })
		}, []string{name + "-disk"}},
		"a disk that another VM has": {func(s *azuretest.Server, id, gateway string) {
			s.Edit(id, azuretest.Disks, func(side *azuretest.Side) { side.Holder = gateway })
		}, []string{name + "-disk"}},
		"an interface that another VM has, and its address": {func(s *azuretest.Server, id, gateway string) {
			s.Edit(id, azuretest.Interfaces, func(side *azuretest.Side) { side.Holder = gateway })
		}, []string{name + "-net-5e6f7a8b", name + "-net"}},
		"names that only start alike": {func(s *azuretest.Server, id, _ string) {
			s.Add(id, azuretest.Side{Type: azuretest.Disks, Name: name + "-disk-copy"})
			s.Add(id, azuretest.Side{Type: azuretest.Interfaces, Name: name + "-network"})
			s.Add(id, azuretest.Side{Type: azuretest.Addresses, Name: name + "-net-11111111-net"})
		}, []string{name + "-disk-copy", name + "-network", name + "-net-11111111-net"}},
		"nothing, though operations cannot be polled": {func(s *azuretest.Server, _, _ string) { s.HideOperations = true }, nil},
	} {
		t.Run(title, func(t *testing.T) {
			server, p, id := start(t)
			c.arrange(server, id, server.Create(cloudtest.VM{Name: "gateway"}))
			err := cloudtest.Teardown(t, p, strings.ToLower(id))
			var left []string
			for _, resource := range server.Left(id) {
				left = append(left, path.Base(resource))
			}
			if err != nil || !slices.Equal(left, c.kept) {
				t.Errorf("the teardown returned %v and left %v, want %v", err, left, c.kept)
			}
		})
	}
}

func TestAFailedOperationGivesItsReason(t *testing.T) {
	server, p, id := start(t)
	server.OperationError = "InternalOperationError"
	if err := cloudtest.Teardown(t, p, strings.ToLower(id)); err == nil || err.Error() != "InternalOperationError: The operation failed." {
		t.Errorf("got %v", err)
	}
}

func TestAnIDFromAnotherGroupIsNeitherGoneNorDeleted(t *testing.T) {
	server, p, id := start(t)
	elsewhere := strings.ToLower(strings.Replace(id, azuretest.Group, "other", 1))
	if _, err := p.Get(t.Context(), elsewhere); err == nil || errors.Is(err, cloud.ErrNotFound) {
		t.Errorf("Get returned %v", err)
	}
	if err := p.Delete(t.Context(), vm.Instance{ID: elsewhere}); err == nil || server.Faults.Count(cloudtest.Write) > 0 {
		t.Errorf("Delete returned %v", err)
	}
}

func TestAMissingGroupProvesNothing(t *testing.T) {
	server, _, _ := start(t)
	config := server.Config()
	config.Adaptor["AZURE_RESOURCE_GROUP"] = "other"
	p := cloudtest.Open(t, azure.Driver, config)
	cloudtest.WantNothingProved(t, p, p.Place().IDPrefix+cloudtest.PodVM.Name)
}

func TestLeftoversKeepTheirVMsNameAgeAndTags(t *testing.T) {
	server, p, _ := start(t)
	id := server.Create(cloudtest.VM{Name: "podvm-db-11111111", Created: cloudtest.PodVM.Created, Tags: map[string]string{"team": "blue"}})
	server.DropVM(id)
	got, err := p.Get(t.Context(), strings.ToLower(id))
	if err != nil || got.State != vm.Gone || got.Name != "podvm-db-11111111" || !got.Created.Equal(cloudtest.PodVM.Created) || got.Tags["team"] != "blue" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestStates(t *testing.T) {
	server, p, id := start(t)
	for _, c := range []struct {
		provisioning, disk string
		want               vm.State
	}{
		{"Creating", "Attached", vm.Starting},
		{"Succeeded", "Attached", vm.Running},
		{"Succeeded", "Reserved", vm.Stopped},
		{"Succeeded", "Frozen", vm.Stopped},
		{"Failed", "Attached", vm.Running},
		{"Failed", "", vm.Stopped},
		{"Deleting", "Attached", vm.Deleting},
	} {
		server.SetStatus(id, c.provisioning)
		server.Edit(id, azuretest.Disks, func(side *azuretest.Side) { side.DiskState = c.disk })
		if got, err := p.Get(t.Context(), strings.ToLower(id)); err != nil || got.State != c.want {
			t.Errorf("%+v is read as %q (%v)", c, got.State, err)
		}
	}
}
