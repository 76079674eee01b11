package aws_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud/aws"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/awstest"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

func TestConformance(t *testing.T) {
	awstest.Isolate(t)
	cloudtest.Run(t, cloudtest.Subject{
		Driver:  aws.Driver,
		Start:   func(t *testing.T, f *cloudtest.Faults) cloudtest.Backend { return awstest.Start(t, f) },
		Secrets: []string{awstest.AccessKey, awstest.SecretKey},
	})
}

func TestSideResourcesPutToAnotherUseAreKept(t *testing.T) {
	awstest.Isolate(t)
	server := awstest.Start(t, &cloudtest.Faults{})
	id := server.Create(cloudtest.VM{Name: "podvm-web-0a1b2c3d"})
	server.Reattach(id, server.Create(cloudtest.VM{Name: "gateway"}))
	if err := cloud.Teardown(t.Context(), cloudtest.Open(t, aws.Driver, server.Config()), id, time.Millisecond); err != nil {
		t.Fatal(err)
	}
	if left := server.Left(id); len(left) != 2 || left[0] == id {
		t.Errorf("want the interface and the address left, got %v", left)
	}
}

func TestAVMMadeDuringAListIsNotGone(t *testing.T) {
	awstest.Isolate(t)
	faults := &cloudtest.Faults{}
	server := awstest.Start(t, faults)
	faults.Set(func(_ cloudtest.Op, n int) cloudtest.Fault {
		if n == 2 {
			server.Create(cloudtest.PodVM)
		}
		return cloudtest.None
	})
	all, err := cloudtest.Open(t, aws.Driver, server.Config()).List(t.Context())
	if err != nil || len(all) != 1 || all[0].State != vm.Running {
		t.Errorf("listed %+v, %v", all, err)
	}
}

func TestARestartDoesNotMakeAVMYounger(t *testing.T) {
	awstest.Isolate(t)
	server := awstest.Start(t, &cloudtest.Faults{})
	id := server.Create(cloudtest.PodVM)
	server.Restart(id)
	got, err := cloudtest.Open(t, aws.Driver, server.Config()).Get(t.Context(), id)
	if err != nil || !got.Created.Equal(cloudtest.PodVM.Created) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestPlace(t *testing.T) {
	awstest.Isolate(t)
	server := awstest.Start(t, &cloudtest.Faults{})
	for name, c := range map[string]struct {
		edit         func(*cloud.Config)
		doubt, error string
	}{
		"the adaptor's region by flag": {edit: func(c *cloud.Config) { c.Region = awstest.Region }},
		"another region":               {edit: func(c *cloud.Config) { c.Region = "us-east-2" }, doubt: "is eu-west-1, not us-east-2"},
		"the user's credentials": {
			edit:  func(c *cloud.Config) { delete(c.Adaptor, "AWS_SECRET_ACCESS_KEY"); c.Endpoint = server.URL },
			doubt: "another account",
		},
		"the user's credentials for the account of the adaptor's role": {edit: func(c *cloud.Config) {
			c.Endpoint = server.URL
			c.Adaptor = map[string]string{"AWS_REGION": awstest.Region, "AWS_ROLE_ARN": "arn:aws:iam::" + awstest.Account + ":role/caa"}
		}},
		"the user's credentials and the cluster's endpoint": {
			edit:  func(c *cloud.Config) { delete(c.Adaptor, "AWS_SECRET_ACCESS_KEY") },
			error: "pass it as --endpoint",
		},
		"another endpoint":            {edit: func(c *cloud.Config) { c.Endpoint = awstest.Start(t, &cloudtest.Faults{}).URL }, doubt: "another endpoint"},
		"no region":                   {edit: func(c *cloud.Config) { delete(c.Adaptor, "AWS_REGION") }, error: "pass --region"},
		"a storage host for a region": {edit: func(c *cloud.Config) { c.Adaptor["AWS_REGION"] = "s3-us-west-2" }, error: "not an AWS region"},
		"a region with a dot":         {edit: func(c *cloud.Config) { c.Adaptor["AWS_REGION"] = "eu.west/" }, error: "not an AWS region"},
	} {
		t.Run(name, func(t *testing.T) {
			config := server.Config()
			c.edit(&config)
			if c.error != "" {
				if _, err := aws.Driver.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), c.error) {
					t.Fatalf("got %v, want %q", err, c.error)
				}
				return
			}
			place := cloudtest.Open(t, aws.Driver, config).Place()
			if place.Account != "account "+awstest.Account || (place.Doubt == "") != (c.doubt == "") || !strings.Contains(place.Doubt, c.doubt) {
				t.Errorf("got %#v, want the doubt %q", place, c.doubt)
			}
		})
	}
}
