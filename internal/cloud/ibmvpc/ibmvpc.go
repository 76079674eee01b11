// Package ibmvpc lists and deletes the virtual server instances of one IBM Cloud
// VPC. The adaptor gives them nothing that outlives them.
package ibmvpc

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/IBM/go-sdk-core/v5/core"
	"github.com/IBM/vpc-go-sdk/vpcv1"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud/ibmiam"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Driver is the provider "ibmcloud".
var Driver = cloud.Driver{
	Name: "ibmcloud", Naming: vm.Naming{MaxName: 63, ID: resourceID}, Open: open,
	Experimental: true, PeerPodDelay: 5 * time.Minute,
	Keys: cloud.Keys{
		Place:  []string{"IBMCLOUD_VPC_ENDPOINT", "IBMCLOUD_ZONE", "IBMCLOUD_VPC_ID", "IBMCLOUD_API_KEY"},
		Subnet: "IBMCLOUD_VPC_SUBNET_ID", Image: "IBMCLOUD_PODVM_IMAGE_ID", TagSeparator: ":",
	},
}

var (
	resourceID   = regexp.MustCompile(`^([0-9a-z]{4}[_-])?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	regionOrZone = regexp.MustCompile(`^([a-z]+-[a-z]+)(-[0-9]+)?$`)
	usualURL     = regexp.MustCompile(`^https://([a-z]+-[a-z]+)(\.private)?\.iaas\.cloud\.ibm\.com/v1$`)
)

type provider struct {
	vpc     *vpcv1.VpcV1
	search  *core.BaseService
	account string
	vpcID   *string // nil for the whole region
	place   cloud.Place
}

func open(_ context.Context, c cloud.Config) (cloud.Provider, error) {
	whose := ibmiam.Whose(c)
	endpoint, doubt, err := locate(c, whose)
	if err != nil {
		return nil, err
	}
	p := &provider{place: cloud.Place{Region: "every VPC", Credentials: whose, Doubt: cmp.Or(doubt, cloud.DoubtCredentials(whose))}}
	if vpc := c.Lookup("IBMCLOUD_VPC_ID", ""); vpc.Value != "" {
		if err := vpc.Require(resourceID); err != nil {
			return nil, err
		}
		p.vpcID, p.place.Region, p.place.Doubt = &vpc.Value, "VPC "+vpc.Value, cmp.Or(p.place.Doubt, cloud.Doubt(vpc))
	}
	if usual := usualURL.FindStringSubmatch(endpoint); usual != nil {
		p.place.Region += " in " + usual[1]
	} else {
		p.place.Endpoint = endpoint
	}

	session, err := ibmiam.SignIn(c)
	if err != nil {
		return nil, err
	}
	p.account, p.place.Account = session.Account, "account "+session.Account
	if p.vpc, err = vpcv1.NewVpcV1(&vpcv1.VpcV1Options{URL: endpoint, Authenticator: session}); err != nil {
		return nil, err
	}
	searchURL := cmp.Or(c.SideEndpoint("GLOBAL_SEARCH_URL", whose), "https://api.global-search-tagging.cloud.ibm.com")
	if p.search, err = core.NewBaseService(&core.ServiceOptions{URL: searchURL, Authenticator: session}); err != nil {
		return nil, err
	}
	p.vpc.Service.Client.Timeout, p.search.Client.Timeout = cloud.RequestTimeout, cloud.RequestTimeout
	return p, nil
}

// locate finds the region's endpoint. An adaptor that is given none takes its node's region,
// which must be that of IBMCLOUD_ZONE.
func locate(c cloud.Config, whose cloud.Source) (endpoint, doubt string, err error) {
	zone, flag := c.Lookup("IBMCLOUD_ZONE", c.Region), c.Endpoint
	if flag == "" && c.Region != "" {
		if flag = endpointOf(c.Region); flag == "" {
			return "", "", fmt.Errorf("%q is not an IBM Cloud region; pass one such as --region us-south", c.Region)
		}
	}
	given, err := c.LookupEndpoint("IBMCLOUD_VPC_ENDPOINT", flag, whose)
	if err := cmp.Or(err, given.RequireURL()); err != nil {
		return "", "", err
	}
	if endpoint = cmp.Or(withVersion(given.Value), endpointOf(zone.Value)); endpoint == "" {
		return "", "", fmt.Errorf("neither %s nor %s gives an IBM Cloud region; pass one such as --region us-south", given.Key, zone.Key)
	}
	if endpoint != cmp.Or(withVersion(c.Adaptor[given.Key]), endpointOf(c.Adaptor[zone.Key])) {
		doubt = "the adaptor's configuration does not point to " + endpoint
	}
	return endpoint, doubt, nil
}

func endpointOf(region string) string {
	if match := regionOrZone.FindStringSubmatch(region); match != nil {
		return "https://" + match[1] + ".iaas.cloud.ibm.com/v1"
	}
	return ""
}

func withVersion(endpoint string) string {
	if endpoint == "" {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSuffix(endpoint, "/"), "/v1") + "/v1"
}

func (p *provider) Place() cloud.Place { return p.place }

func (p *provider) Close() error { return nil }

func classify(response *core.DetailedResponse, err error) error {
	return cloud.Classified(cloud.KindOfStatus(statusOf(response)), err)
}

func statusOf(response *core.DetailedResponse) int {
	if response == nil {
		return 0
	}
	return response.StatusCode
}
