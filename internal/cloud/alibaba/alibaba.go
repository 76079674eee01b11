// Package alibaba lists and deletes the ECS instances of one region, with the second
// network interface and the elastic IP address that the adaptor can give them.
package alibaba

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/aliyun/credentials-go/credentials"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Driver is the provider "alibabacloud". An address that has lost its instance goes by its own ID.
var Driver = cloud.Driver{
	Name: "alibabacloud", Naming: vm.Naming{MaxName: 63, ID: regexp.MustCompile(`^(i|eip)-[0-9a-z]{8,}$`)}, Open: open,
	Experimental: true, PeerPodDelay: 5 * time.Minute,
	Keys: cloud.Keys{
		Place:  []string{"REGION", "ALIBABACLOUD_ACCESS_KEY_ID", "ALIBABA_CLOUD_ROLE_ARN"},
		Subnet: "VSWITCH_ID", Image: "IMAGEID", TagSeparator: "=",
	},
}

var (
	instanceID = regexp.MustCompile(`^i-[0-9a-z]{8,}$`)
	// A region becomes part of a host name, and ecs.oss-cn-beijing.aliyuncs.com would be somebody's bucket.
	regionName = regexp.MustCompile(`^[a-z]{2}(-[a-z0-9]+)+$`)
)

// adaptorsDefaultRegion is where an adaptor works whose REGION is not set.
const adaptorsDefaultRegion = "cn-beijing"

type provider struct {
	region string
	key    *credentials.CredentialModel
	place  cloud.Place
}

func open(ctx context.Context, c cloud.Config) (cloud.Provider, error) {
	region, endpoint := c.Lookup("REGION", c.Region), c.EndpointFlag()
	// The place stays in doubt, since a REGION that was removed leaves no trace.
	if c.Adaptor["CLOUD_PROVIDER"] == "alibabacloud" && c.Adaptor["REGION"] == "" && c.Region == "" {
		region.Value = adaptorsDefaultRegion
	}
	endpoint.Value = strings.ReplaceAll(endpoint.Value, productMark, ecs.name)
	if err := cmp.Or(region.Require(regionName), endpoint.RequireURL()); err != nil {
		return nil, err
	}
	key, whose, err := loadKey(c)
	if err != nil {
		return nil, fmt.Errorf("the adaptor's Alibaba Cloud credentials could not be read, nor yours: %w", err)
	}
	p := &provider{region: region.Value, key: key, place: cloud.Place{
		Region: "region " + region.Value, Endpoint: c.Endpoint, Credentials: whose,
		Doubt: cmp.Or(cloud.Doubt(region), cloud.DoubtCredentials(whose)),
	}}
	identity, err := read[struct{ AccountID string }](ctx, p, sts, "GetCallerIdentity", nil)
	if err != nil {
		return nil, fmt.Errorf("asking Alibaba Cloud whose account this is: %w", err)
	}
	p.place.Account = "account " + identity.AccountID
	// An adaptor without keys assumes a role, whose name gives its account.
	if strings.HasPrefix(c.Adaptor["ALIBABA_CLOUD_ROLE_ARN"], "acs:ram::"+identity.AccountID+":") {
		p.place.Doubt = cloud.Doubt(region)
	}
	return p, nil
}

// loadKey asks the SDK's chain once, since that is not safe for concurrent use.
func loadKey(c cloud.Config) (*credentials.CredentialModel, cloud.Source, error) {
	const id, secret = "ALIBABACLOUD_ACCESS_KEY_ID", "ALIBABACLOUD_ACCESS_KEY_SECRET"
	if c.HasCredentials(id, secret) {
		return &credentials.CredentialModel{
			AccessKeyId: new(c.Adaptor[id]), AccessKeySecret: new(c.Adaptor[secret]), SecurityToken: new(c.Adaptor["ALIBABACLOUD_SECURITY_TOKEN"]),
		}, cloud.Cluster, nil
	}
	chain, err := credentials.NewCredential(nil)
	if err != nil {
		return nil, "", err
	}
	key, err := chain.GetCredential()
	return key, cloud.Environment, err
}

func (p *provider) Place() cloud.Place { return p.place }

func (p *provider) Close() error { return nil }
