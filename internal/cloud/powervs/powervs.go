// Package powervs lists and deletes the instances of one IBM Power Virtual Server
// workspace. The adaptor gives them no tags, and nothing that outlives them.
package powervs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	pvm "github.com/IBM-Cloud/power-go-client/power/client/p_cloud_p_vm_instances"
	volumes "github.com/IBM-Cloud/power-go-client/power/client/p_cloud_volumes"
	"github.com/go-openapi/runtime"
	transport "github.com/go-openapi/runtime/client"
	"github.com/go-openapi/strfmt"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud/ibmiam"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Driver is the provider "ibmcloud-powervs".
var Driver = cloud.Driver{
	Name: "ibmcloud-powervs", Naming: vm.Naming{MaxName: 47, ID: uuid}, Open: open,
	// The adaptor waits up to 150s for the VM to be built, and 750s more for its address.
	Experimental: true, PeerPodDelay: 20 * time.Minute,
	Keys: cloud.Keys{Place: []string{"POWERVS_SERVICE_INSTANCE_ID", "POWERVS_ZONE"}, Subnet: "POWERVS_NETWORK_ID", Image: "POWERVS_IMAGE_ID"},
}

var (
	uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	// A zone is its region and a number: dal12 is in dal, and eu-de-1 in eu-de.
	zoneName = regexp.MustCompile(`^([a-z]+(?:-[a-z]+)*)-?[0-9]*$`)
)

// provider uses the SDK's clients for instances and volumes alone: a session links every other one too.
type provider struct {
	instances pvm.ClientService
	volumes   volumes.ClientService
	signed    runtime.ClientAuthInfoWriterFunc
	workspace string
	place     cloud.Place
}

func open(_ context.Context, c cloud.Config) (cloud.Provider, error) {
	whose := ibmiam.Whose(c)
	workspace, zone := c.Lookup("POWERVS_SERVICE_INSTANCE_ID", ""), c.Lookup("POWERVS_ZONE", c.Region)
	given, err := c.LookupEndpoint("IBMCLOUD_POWER_API_ENDPOINT", c.Endpoint, whose)
	if err := cmp.Or(err, workspace.Require(uuid), zone.Require(zoneName)); err != nil {
		return nil, err
	}
	endpoint := given
	endpoint.Value = endpointOf(given.Value, zone.Value)
	if err := endpoint.RequireURL(); err != nil {
		return nil, err
	}
	address, err := url.Parse(endpoint.Value)
	if err != nil {
		return nil, err
	}
	session, err := ibmiam.SignIn(c)
	if err != nil {
		return nil, err
	}
	crn := fmt.Sprintf("crn:v1:bluemix:public:power-iaas:%s:a/%s:%s::", zone.Value, session.Account, workspace.Value)
	api := transport.New(address.Host, address.Path, []string{address.Scheme})
	p := &provider{
		instances: pvm.New(api, strfmt.Default),
		volumes:   volumes.New(api, strfmt.Default),
		workspace: workspace.Value,
		signed: func(r runtime.ClientRequest, _ strfmt.Registry) error {
			token, err := session.GetToken()
			return cmp.Or(err, r.SetHeaderParam("Authorization", "Bearer "+token), r.SetHeaderParam("CRN", crn))
		},
		place: cloud.Place{
			Account: "account " + session.Account, Region: "workspace " + workspace.Value + " in " + zone.Value,
			Credentials: whose, Doubt: cloud.Doubt(workspace, zone),
		},
	}
	if given.Value != "" {
		p.place.Endpoint = endpoint.Value
	}
	return p, nil
}

// endpointOf completes an endpoint as the adaptor's SDK does: it may lack its scheme and its region.
func endpointOf(given, zone string) string {
	endpoint := cmp.Or(given, "power-iaas.cloud.ibm.com")
	if strings.HasPrefix(endpoint, "power-iaas.") {
		endpoint = zoneName.FindStringSubmatch(zone)[1] + "." + endpoint
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	return endpoint
}

func (p *provider) Place() cloud.Place { return p.place }

func (p *provider) Close() error { return nil }

func classify(err error) error { return cloud.Classified(cloud.KindOfStatus(statusOf(err)), err) }

// statusOf reads both the errors that the API declares and those, such as 429, that it does not.
func statusOf(err error) int {
	var declared interface{ Code() int }
	if errors.As(err, &declared) {
		return declared.Code()
	}
	if other, ok := errors.AsType[*runtime.APIError](err); ok {
		return other.Code
	}
	return 0
}
