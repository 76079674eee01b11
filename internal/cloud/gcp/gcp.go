// Package gcp lists and deletes the Compute Engine instances of one zone. The
// adaptor gives them nothing that outlives them.
package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Driver is the provider "gcp".
var Driver = cloud.Driver{
	Name: "gcp", Naming: vm.Naming{MaxName: 63, ID: resourceName}, Open: open,
	Experimental: true, PeerPodDelay: 5 * time.Minute,
	// The adaptor's TAGS become Resource Manager tags, which a list of instances does not hold.
	Keys: cloud.Keys{Place: []string{"GCP_PROJECT_ID", "GCP_ZONE"}, Subnet: "GCP_SUBNETWORK"},
}

var (
	resourceName = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	projectID    = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*$`)
)

type provider struct {
	instances     *compute.InstancesService
	operations    *compute.ZoneOperationsService
	project, zone string
	place         cloud.Place
}

func open(ctx context.Context, c cloud.Config) (cloud.Provider, error) {
	project, zone := c.Lookup("GCP_PROJECT_ID", ""), c.Lookup("GCP_ZONE", c.Region)
	if err := cmp.Or(project.Require(projectID), zone.Require(resourceName), c.EndpointFlag().RequireURL()); err != nil {
		return nil, err
	}
	// A token source keeps its context, to renew tokens with.
	lasting := context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Timeout: cloud.RequestTimeout})
	tokens, whose, err := newTokenSource(lasting, c)
	if err != nil {
		return nil, err
	}
	if _, err := tokens.Token(); err != nil {
		return nil, fmt.Errorf("signing in to Google Cloud: %w", classify(err))
	}
	service, err := compute.NewService(ctx, option.WithHTTPClient(oauth2.NewClient(lasting, tokens)))
	if err != nil {
		return nil, err
	}
	if c.Endpoint != "" {
		const apiPath = "/compute/v1"
		service.BasePath = strings.TrimSuffix(strings.TrimSuffix(c.Endpoint, "/"), apiPath) + apiPath + "/"
	}
	return &provider{
		instances: service.Instances, operations: service.ZoneOperations, project: project.Value, zone: zone.Value,
		place: cloud.Place{
			Account: "project " + project.Value, Region: "zone " + zone.Value,
			Endpoint: c.Endpoint, Credentials: whose, Doubt: cloud.Doubt(project, zone),
		},
	}, nil
}

func newTokenSource(ctx context.Context, c cloud.Config) (oauth2.TokenSource, cloud.Source, error) {
	if !c.HasCredentials("GCP_CREDENTIALS") {
		tokens, err := google.DefaultTokenSource(ctx, compute.ComputeScope)
		if err != nil {
			return nil, "", fmt.Errorf("the adaptor's GCP_CREDENTIALS could not be read, nor yours: %w", err)
		}
		return tokens, cloud.Environment, nil
	}
	// The other types of credential can name a file to read or a program to run. The
	// parser's error is dropped, since it can quote the key.
	key, err := google.JWTConfigFromJSON([]byte(c.Adaptor["GCP_CREDENTIALS"]), compute.ComputeScope)
	if err != nil {
		return nil, "", errors.New("the adaptor's GCP_CREDENTIALS is not the JSON key of a service account; correct it in the adaptor's Secret")
	}
	return key.TokenSource(ctx), cloud.Cluster, nil
}

func (p *provider) Place() cloud.Place { return p.place }

func (p *provider) Close() error { return nil }

func classify(err error) error {
	if signIn, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return cloud.Classified(cmp.Or(cloud.KindOfStatus(signIn.Response.StatusCode), cloud.ErrDenied),
			errors.New(strings.Join(strings.Fields(signIn.Error()), " ")))
	}
	api, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return err
	}
	because := func(reasons ...string) bool {
		return slices.ContainsFunc(api.Errors, func(e googleapi.ErrorItem) bool { return slices.Contains(reasons, e.Reason) })
	}
	kind := cloud.KindOfStatus(api.Code)
	switch {
	case because("rateLimitExceeded", "userRateLimitExceeded"): // a 403
		kind = cloud.ErrThrottled
	case because("resourceNotReady"): // a 400
		kind = cloud.ErrBusy
	}
	return cloud.Classified(kind, fmt.Errorf("%d %s", api.Code, cmp.Or(api.Message, http.StatusText(api.Code))))
}

// is404 is true of a missing project too.
func is404(err error) bool {
	api, ok := errors.AsType[*googleapi.Error](err)
	return ok && api.Code == http.StatusNotFound
}
