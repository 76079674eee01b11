package alibaba

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/alibabatest"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

var subject = cloudtest.Subject{
	Driver:  Driver,
	Start:   func(t *testing.T, f *cloudtest.Faults) cloudtest.Backend { return alibabatest.Start(t, f) },
	Secrets: []string{alibabatest.AccessKey, alibabatest.SecretKey, alibabatest.WrongKey, alibabatest.Token},
}

func TestConformance(t *testing.T) {
	alibabatest.Isolate(t)
	cloudtest.Run(t, subject)
}

func TestConformanceWhereTheInterfaceGoesWithItsInstance(t *testing.T) {
	alibabatest.Isolate(t)
	s := subject
	s.Start = func(t *testing.T, f *cloudtest.Faults) cloudtest.Backend {
		server := alibabatest.Start(t, f)
		// An address that loses its instance unawares has a test of its own.
		server.DeleteOnRelease = !strings.Contains(t.Name(), "gone_VM")
		return server
	}
	cloudtest.Run(t, s)
}

func TestOpen(t *testing.T) {
	alibabatest.Isolate(t)
	const keyID = "ALIBABACLOUD_ACCESS_KEY_ID"
	cloudtest.RunOpenings(t, subject, map[string]cloudtest.Opening{
		"the adaptor's default region":      {Edit: cloudtest.Without("REGION"), Doubt: "gives no REGION"},
		"another region":                    {Edit: func(c *cloud.Config) { c.Region = "eu-central-1" }, Doubt: "not eu-central-1"},
		"no adaptor":                        {Edit: func(c *cloud.Config) { c.Adaptor = nil }, Error: "gives no REGION"},
		"a region with a dot":               {Edit: cloudtest.With("REGION", "cn.beijing/"), Error: "not a valid REGION"},
		"a storage host for a region":       {Edit: cloudtest.With("REGION", "oss-cn-beijing"), Error: "not a valid REGION"},
		"the user's credentials":            {Edit: cloudtest.Without(keyID), Whose: cloud.Environment, Doubt: "another account"},
		"a temporary key without its token": {Edit: cloudtest.With(keyID, alibabatest.TemporaryKey), Error: "InvalidSecurityToken", Denied: true},
		"a temporary key and its token": {Edit: func(c *cloud.Config) {
			c.Adaptor[keyID], c.Adaptor["ALIBABACLOUD_SECURITY_TOKEN"] = alibabatest.TemporaryKey, alibabatest.Token
		}},
		"the user's credentials for the account of the adaptor's role": {Whose: cloud.Environment, Edit: func(c *cloud.Config) {
			c.Adaptor[keyID], c.Adaptor["ALIBABA_CLOUD_ROLE_ARN"] = "", "acs:ram::"+alibabatest.Account+":role/caa"
		}},
		"the user's credentials for another account": {Whose: cloud.Environment, Doubt: "another account", Edit: func(c *cloud.Config) {
			c.Adaptor[keyID], c.Adaptor["ALIBABA_CLOUD_ROLE_ARN"] = "", "acs:ram::"+alibabatest.Account+"7:role/caa"
		}},
		"an unknown key": {Edit: cloudtest.With(keyID, "other"), Error: "InvalidAccessKeyId.NotFound", Denied: true},
		"a wrong secret": {Edit: cloudtest.With(keyID, alibabatest.WrongKey), Error: "SignatureDoesNotMatch", Denied: true},
	})
}

func TestEndpointOf(t *testing.T) {
	for _, c := range []struct {
		api                product
		region, flag, want string
	}{
		{ecs, "cn-beijing", "", "https://ecs.cn-beijing.aliyuncs.com"},
		{ecs, "cn-hangzhou", "", "https://ecs-cn-hangzhou.aliyuncs.com"},
		{vpc, "cn-hangzhou", "", "https://vpc.aliyuncs.com"},
		{vpc, "cn-beijing", "https://{product}-vpc.cn-beijing.aliyuncs.com", "https://vpc-vpc.cn-beijing.aliyuncs.com"},
	} {
		p := provider{region: c.region, place: cloud.Place{Endpoint: c.flag}}
		if got := p.endpointOf(c.api); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func start(t *testing.T) (*alibabatest.Server, cloud.Provider) {
	alibabatest.Isolate(t)
	server := alibabatest.Start(t, &cloudtest.Faults{})
	return server, cloudtest.Open(t, Driver, server.Config())
}

func TestStates(t *testing.T) {
	server, p := start(t)
	cloudtest.WantStates(t, p, &server.Fleet, map[string]vm.State{"Pending": vm.Starting, "Stopping": vm.Stopped, "Stopped": vm.Stopped})
}

func TestAMissingRegionProvesNothing(t *testing.T) {
	server, _ := start(t)
	config := server.Config()
	config.Region = "cn-nowhere"
	cloudtest.WantNothingProved(t, cloudtest.Open(t, Driver, config), server.UnusedID())
}

func TestAnInstanceThatIsNotListedIsNotGone(t *testing.T) {
	server, p := start(t)
	server.Unlisted = true
	withSides, bare := server.Create(cloudtest.PodVM), server.Create(cloudtest.PodVM)
	server.Edit(bare, func(s *alibabatest.Sides) { s.Interface, s.Address = nil, nil })
	for _, id := range []string{withSides, bare} {
		if got, err := p.Get(t.Context(), id); !errors.Is(err, cloud.ErrBusy) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestAnEmptyListOfDisksProvesNothing(t *testing.T) {
	server, p := start(t)
	server.DisksUnlisted = true
	if disks, err := p.Disks(t.Context(), vm.Instance{ID: server.Create(cloudtest.PodVM)}); err == nil {
		t.Errorf("got %v", disks)
	}
}

func TestANewInstanceIsNotFromTheFuture(t *testing.T) {
	if got := parseTime(time.Now().UTC().Format("2006-01-02T15:04Z")); got.IsZero() || got.After(time.Now()) {
		t.Errorf("got %v", got)
	}
}

func TestWhatATeardownKeeps(t *testing.T) {
	for title, c := range map[string]struct {
		edit func(sides *alibabatest.Sides, gateway string)
		kept []string
	}{
		"an interface that another VM has, and its address": {func(s *alibabatest.Sides, gateway string) { s.Interface.Instance = gateway }, []string{"eni", "eip"}},
		"an address that another VM has":                    {func(s *alibabatest.Sides, gateway string) { s.Address.BoundTo = gateway }, []string{"eip"}},
		"an address that is not the adaptor's": {func(s *alibabatest.Sides, _ string) {
			s.Address.Description, s.Address.BoundTo, s.Address.Status = "", "", "Available"
		}, []string{"eip"}},
	} {
		t.Run(title, func(t *testing.T) {
			server, p := start(t)
			id, gateway := server.Create(cloudtest.PodVM), server.Create(cloudtest.VM{Name: "gateway"})
			server.Edit(id, func(s *alibabatest.Sides) { c.edit(s, gateway) })
			err := cloudtest.Teardown(t, p, id)
			if left := server.Left(id); err != nil || !slices.EqualFunc(left, c.kept, strings.HasPrefix) {
				t.Errorf("the teardown returned %v and left %v, want %v", err, left, c.kept)
			}
		})
	}
}

func TestAnAddressThatLostItsInstanceGoesByItsOwnID(t *testing.T) {
	server, p := start(t)
	id := server.Create(cloudtest.PodVM)
	server.DropVM(id)
	server.Edit(id, func(s *alibabatest.Sides) { s.Interface, s.Address.BoundTo, s.Address.Status = nil, "", "Available" })
	all, err := p.List(t.Context())
	if err != nil || len(all) != 1 || all[0].ID != server.Left(id)[0] || all[0].State != vm.Gone || !all[0].Created.Equal(cloudtest.PodVM.Created) {
		t.Fatalf("listed %+v, %v", all, err)
	}
	if _, valid := Driver.Naming.CanonicalID(all[0].ID); !valid {
		t.Errorf("%s cannot be named", all[0].ID)
	}
	if err := cloudtest.Teardown(t, p, all[0].ID); err != nil || len(server.Left(id)) > 0 {
		t.Errorf("the teardown returned %v, and left %v", err, server.Left(id))
	}
}

func TestNoAddressIsMissedWhenThePagesShift(t *testing.T) {
	server, p := start(t)
	var ids []string
	for range cloudtest.PageSize + 2 {
		ids = append(ids, server.Create(cloudtest.PodVM))
	}
	server.Faults.Set(func(_ cloudtest.Op, n int) cloudtest.Fault {
		if n == 3 { // the second page of addresses
			server.Edit(ids[0], func(s *alibabatest.Sides) { s.Address = nil })
		}
		return cloudtest.None
	})
	if got, err := p.Get(t.Context(), ids[cloudtest.PageSize]); err != nil || len(got.Resources) != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}
