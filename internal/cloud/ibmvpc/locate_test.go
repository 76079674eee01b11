package ibmvpc

import (
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/ibmiamtest"
)

func TestLocate(t *testing.T) {
	ibmiamtest.Isolate(t)
	const frankfurt, dallas = "https://eu-de.iaas.cloud.ibm.com/v1", "https://us-south.iaas.cloud.ibm.com/v1"
	for _, c := range []struct {
		endpoint, zone, flag, want string
		doubted                    bool
	}{
		{endpoint: frankfurt + "/", zone: "us-south-1", want: frankfurt},
		{zone: "eu-de-2", want: frankfurt},
		{zone: "eu-de-2", flag: "eu-de", want: frankfurt},
		{endpoint: frankfurt, flag: "us-south", want: dallas, doubted: true},
		{flag: "us-south-3", want: dallas, doubted: true},
		{zone: "eu-de.example/"},
		{endpoint: frankfurt, flag: "eu.de"},
	} {
		config := cloud.Config{Region: c.flag, Adaptor: map[string]string{"IBMCLOUD_VPC_ENDPOINT": c.endpoint, "IBMCLOUD_ZONE": c.zone}}
		if got, doubt, err := locate(config, cloud.Cluster); got != c.want || (doubt != "") != c.doubted || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %q, %v", c, got, doubt, err)
		}
	}
}
