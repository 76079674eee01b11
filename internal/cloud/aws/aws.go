// Package aws lists and terminates EC2 instances, with the Elastic IP addresses
// and network interfaces that the adaptor makes for them.
package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Driver is the provider "aws".
var Driver = cloud.Driver{
	Name: "aws", Naming: vm.Naming{MaxName: 63, ID: instanceID}, PeerPodDelay: 5 * time.Minute, Open: open,
	Keys: cloud.Keys{
		Place:  []string{"AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_ROLE_ARN", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_EC2"},
		Subnet: "AWS_SUBNET_ID", Image: "PODVM_AMI_ID", TagSeparator: "=",
		FromServiceAccount: map[string]string{"eks.amazonaws.com/role-arn": "AWS_ROLE_ARN"},
	},
}

var (
	instanceID = regexp.MustCompile(`^i-([0-9a-f]{8}|[0-9a-f]{17})$`)
	// A region becomes part of a host name, and sts.s3-us-west-2.amazonaws.com would be somebody's bucket.
	regionName = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-[0-9]+$`)
)

type provider struct {
	ec2   *ec2.Client
	place cloud.Place
}

func open(ctx context.Context, c cloud.Config) (cloud.Provider, error) {
	region := c.Lookup("AWS_REGION", c.Region)
	options := []func(*config.LoadOptions) error{config.WithRegion(region.Value), config.WithLogger(logging.Nop{})}
	whose := cloud.Environment
	if c.HasCredentials("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY") {
		whose = cloud.Cluster
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(
			c.Adaptor["AWS_ACCESS_KEY_ID"], c.Adaptor["AWS_SECRET_ACCESS_KEY"], c.Adaptor["AWS_SESSION_TOKEN"])))
	}
	anyService, err := c.LookupEndpoint("AWS_ENDPOINT_URL", c.Endpoint, whose)
	if err != nil {
		return nil, err
	}
	ec2Only, err := c.LookupEndpoint("AWS_ENDPOINT_URL_EC2", c.Endpoint, whose)
	if err != nil {
		return nil, err
	}
	sdk, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, fmt.Errorf("loading the AWS configuration: %w", err)
	}
	if sdk.Region == "" {
		return nil, errors.New("neither the adaptor's configuration nor yours gives an AWS region; pass --region")
	}
	if !regionName.MatchString(sdk.Region) {
		return nil, fmt.Errorf("%q is not an AWS region; pass one such as --region us-east-1", sdk.Region)
	}

	identity, err := sts.NewFromConfig(sdk, func(o *sts.Options) {
		o.BaseEndpoint = override(o.BaseEndpoint, anyService.Value)
	}).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return nil, fmt.Errorf("asking AWS whose account this is: %w", classify(err))
	}
	client := ec2.NewFromConfig(sdk, func(o *ec2.Options) {
		o.HTTPClient = plainBodies{o.HTTPClient}
		o.BaseEndpoint = override(o.BaseEndpoint, cmp.Or(ec2Only.Value, anyService.Value))
	})
	doubt := cloud.DoubtCredentials(whose)
	// An adaptor without keys assumes a role, whose name gives its account.
	if role, err := arn.Parse(c.Adaptor["AWS_ROLE_ARN"]); err == nil && role.AccountID == aws.ToString(identity.Account) {
		doubt = ""
	}
	endpoint := aws.ToString(client.Options().BaseEndpoint)
	if adaptors := cmp.Or(c.Adaptor[ec2Only.Key], c.Adaptor[anyService.Key]); adaptors != "" && adaptors != endpoint {
		doubt = "the adaptor uses another endpoint"
	}
	return &provider{ec2: client, place: cloud.Place{
		Account:     "account " + aws.ToString(identity.Account),
		Region:      "region " + sdk.Region,
		Endpoint:    endpoint,
		Credentials: whose,
		Doubt:       cmp.Or(cloud.Doubt(region), doubt),
	}}, nil
}

// plainBodies hides the WriteTo of a request's body. The SDK's fails once an answer has begun
// to arrive, and on a busy machine net/http may call it after that, and drop the connection.
type plainBodies struct{ ec2.HTTPClient }

func (c plainBodies) Do(request *http.Request) (*http.Response, error) {
	if request.ContentLength > 0 {
		request.Body = struct{ io.ReadCloser }{request.Body}
	}
	return c.HTTPClient.Do(request)
}

func override(usual *string, endpoint string) *string {
	if endpoint == "" {
		return usual
	}
	return &endpoint
}

func (p *provider) Place() cloud.Place { return p.place }

func (p *provider) Close() error { return nil }

func classify(err error) error {
	var api smithy.APIError
	if !errors.As(err, &api) {
		return err
	}
	code := api.ErrorCode()
	if _, throttled := retry.DefaultThrottleErrorCodes[code]; throttled {
		return cloud.Classified(cloud.ErrThrottled, err)
	}
	switch code {
	case "UnauthorizedOperation", "AuthFailure", "AccessDenied", "InvalidClientTokenId", "ExpiredToken",
		"SignatureDoesNotMatch", "OperationNotPermitted":
		return cloud.Classified(cloud.ErrDenied, err)
	case "InvalidNetworkInterface.InUse", "InvalidIPAddress.InUse", "IncorrectInstanceState", "DependencyViolation":
		return cloud.Classified(cloud.ErrBusy, err)
	}
	if strings.HasSuffix(code, ".NotFound") {
		return cloud.Classified(cloud.ErrNotFound, err)
	}
	return err
}
