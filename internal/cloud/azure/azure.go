// Package azure lists and deletes the virtual machines of one resource group, with
// the OS disks, network interfaces and public addresses that the adaptor makes for them.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	azcloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v4"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v2"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Driver is the provider "azure".
var Driver = cloud.Driver{
	Name: "azure", Naming: vm.Naming{MaxName: 63, ID: instanceID, FoldCase: true}, Open: open,
	Experimental: true, PeerPodDelay: 10 * time.Minute,
	// No key decides the place of an older VM: its ID says where it is.
	Keys: cloud.Keys{Subnet: "AZURE_SUBNET_ID", Image: "AZURE_IMAGE_ID", TagSeparator: "="},
}

var (
	instanceID = regexp.MustCompile(
		`^/subscriptions/[0-9a-f-]{36}/resourcegroups/[^/\s]+/providers/microsoft\.compute/virtualmachines/\w[\w.-]*$`)
	subscriptionID = regexp.MustCompile(`^[0-9a-fA-F-]{36}$`)
	groupName      = regexp.MustCompile(`^[\pL\pN_().-]*[\pL\pN_()-]$`)
)

type provider struct {
	machines   *armcompute.VirtualMachinesClient
	disks      *armcompute.DisksClient
	interfaces *armnetwork.InterfacesClient
	addresses  *armnetwork.PublicIPAddressesClient
	group      string
	place      cloud.Place
}

func open(ctx context.Context, c cloud.Config) (cloud.Provider, error) {
	if c.Region != "" {
		return nil, errors.New("on Azure, VMs are found by AZURE_RESOURCE_GROUP, whatever their region; leave out --region")
	}
	subscription, group := c.Lookup("AZURE_SUBSCRIPTION_ID", ""), c.Lookup("AZURE_RESOURCE_GROUP", "")
	if err := cmp.Or(subscription.Require(subscriptionID), group.Require(groupName), c.EndpointFlag().RequireURL()); err != nil {
		return nil, err
	}
	options := azcore.ClientOptions{
		Transport: &http.Client{Timeout: cloud.RequestTimeout},
		Retry:     policy.RetryOptions{RetryDelay: 250 * time.Millisecond},
	}
	credential, whose, err := newCredential(c, options)
	if err != nil {
		return nil, fmt.Errorf("loading the Azure credentials: %w", err)
	}
	manager := azcloud.ServiceConfiguration{Endpoint: "https://management.azure.com", Audience: "https://management.core.windows.net/"}
	if c.Endpoint != "" {
		manager = azcloud.ServiceConfiguration{Endpoint: c.Endpoint, Audience: strings.TrimSuffix(c.Endpoint, "/")}
	}
	if _, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{manager.Audience + "/.default"}}); err != nil {
		return nil, fmt.Errorf("signing in to Azure: %w", classify(err))
	}
	options.Cloud.Services = map[azcloud.ServiceName]azcloud.ServiceConfiguration{azcloud.ResourceManager: manager}

	p := &provider{group: group.Value, place: cloud.Place{
		Account: "subscription " + subscription.Value, Region: "resource group " + group.Value,
		Endpoint: c.Endpoint, Credentials: whose, Doubt: cloud.Doubt(subscription, group),
		IDPrefix: strings.ToLower("/subscriptions/" + subscription.Value + "/resourceGroups/" + group.Value +
			"/providers/Microsoft.Compute/virtualMachines/"),
	}}
	// Registering a resource provider is a write, which the SDK would otherwise make unasked.
	client := &arm.ClientOptions{ClientOptions: options, DisableRPRegistration: true}
	var errs [4]error
	p.machines, errs[0] = armcompute.NewVirtualMachinesClient(subscription.Value, credential, client)
	p.disks, errs[1] = armcompute.NewDisksClient(subscription.Value, credential, client)
	p.interfaces, errs[2] = armnetwork.NewInterfacesClient(subscription.Value, credential, client)
	p.addresses, errs[3] = armnetwork.NewPublicIPAddressesClient(subscription.Value, credential, client)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	return p, nil
}

func newCredential(c cloud.Config, options azcore.ClientOptions) (azcore.TokenCredential, cloud.Source, error) {
	whose := cloud.Environment
	if c.HasCredentials("AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET") {
		whose = cloud.Cluster
	}
	authority := c.SideEndpoint("AZURE_AUTHORITY_HOST", whose)
	options.Cloud.ActiveDirectoryAuthorityHost = authority
	// Discovery asks the public cloud about the authority, and a private one may not reach it.
	noDiscovery := authority != ""
	if whose == cloud.Cluster {
		credential, err := azidentity.NewClientSecretCredential(
			c.Adaptor["AZURE_TENANT_ID"], c.Adaptor["AZURE_CLIENT_ID"], c.Adaptor["AZURE_CLIENT_SECRET"],
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: noDiscovery})
		return credential, whose, err
	}
	credential, err := azidentity.NewDefaultAzureCredential(
		&azidentity.DefaultAzureCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: noDiscovery})
	return credential, whose, err
}

func (p *provider) Place() cloud.Place { return p.place }

func (p *provider) Close() error { return nil }
