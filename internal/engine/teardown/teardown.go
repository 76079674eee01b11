// Package teardown answers which pod VMs have leaked, and plans their removal. It reads the
// adaptor's configuration, the cloud and the clusters, has package peerpod judge them, and
// checks each verdict again just before its delete. It links every cloud's SDK, so only
// kubectl peerpod-gc imports it.
package teardown

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud/providers"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Request says where to look, and how to judge.
type Request struct {
	// Namespace is the adaptor's, or empty for the usual ones.
	Namespace string
	// Provider, Region and Endpoint, if set, override the adaptor's.
	Provider, Region, Endpoint string
	Secret, SSHSecret          SecretName
	// Others share the cloud account.
	Others []OtherCluster
	// Pod, if set, narrows the run to the VMs that are named after pods of that name.
	Pod             string
	MinAge, Timeout time.Duration

	// Command words a remedy that runs peerpod-gc again. WithClusterFlags points any other kubectl command at this cluster.
	Command          peerpod.Command
	WithClusterFlags func(command string) string
}

// SecretName names one of the adaptor's Secrets, or none if empty.
type SecretName struct {
	Name string
	// Chosen says that the user gave the name, and so expects the Secret to exist.
	Chosen bool
}

// OtherCluster is a cluster that shares the cloud account.
type OtherCluster struct {
	Context string
	Source  source.Source
}

// Session reads the cloud and the clusters, as often as it is asked to.
type Session struct {
	request Request
	here    source.Source
	others  []OtherCluster
	// setup holds the adaptor's DaemonSets and peerpod-ctrl's Deployments.
	setup   *source.Reading
	show    func(progress string)
	adaptor *adaptor
	driver  cloud.Driver
	// cloud is nil if it could not be opened, for the reason in closed.
	cloud  cloud.Provider
	closed error
}

// Providers names the supported clouds.
func Providers() (names []string) {
	for _, driver := range providers.All {
		names = append(names, driver.Name)
	}
	return names
}

// ExperimentalProviders names those that have been run only against fakes.
func ExperimentalProviders() (names []string) {
	for _, driver := range providers.All {
		if driver.Experimental {
			names = append(names, driver.Name)
		}
	}
	return names
}

// Open fails only if this cluster is out of reach. Without the cloud or another cluster, there is a gap.
func Open(ctx context.Context, cluster source.Source, request Request) (*Session, error) {
	s := &Session{request: request, here: forRereading(cluster), show: cluster.Show}
	for _, other := range request.Others {
		s.others = append(s.others, OtherCluster{other.Context, forRereading(other.Source)})
	}
	s.show("Reading the adaptor's configuration…")
	defer s.show("")
	var err error
	if s.setup, err = s.here.Discover(ctx, ""); err != nil {
		return nil, err
	}
	if s.adaptor, err = readAdaptor(ctx, s.setup, request); err != nil {
		return nil, err
	}
	if s.driver, s.closed = s.chooseDriver(ctx); s.closed != nil {
		return s, nil
	}
	config := s.adaptor.configure(ctx, s.driver, request)
	s.show("Connecting to " + s.driver.Name + "…")
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	s.cloud, s.closed = s.driver.Open(ctx, config)
	return s, nil
}

// forRereading keeps one connection, and shows no progress: it is read again while changes show theirs.
func forRereading(cluster source.Source) source.Source {
	cluster.Connect, cluster.Progress = sync.OnceValues(cluster.Connect), nil
	return cluster
}

// Close ends the connection to the cloud.
func (s *Session) Close() {
	if s.closed == nil {
		_ = s.cloud.Close() // nothing is in flight
	}
}

func (s *Session) chooseDriver(ctx context.Context) (cloud.Driver, error) {
	name := cmp.Or(s.request.Provider, s.adaptor.settings["CLOUD_PROVIDER"].value)
	if name == "" {
		inv, err := readPods(ctx, s.here, peerpod.Survey{})
		if err != nil {
			return cloud.Driver{}, err
		}
		named := peerpod.ProvidersIn(inv)
		if len(named) != 1 {
			return cloud.Driver{}, fmt.Errorf("no CLOUD_PROVIDER was found in ConfigMap %s/%s; "+
				"if this cluster runs peer pods, pass the adaptor's namespace with -n, or --provider", s.adaptor.Namespace, peerpod.ConfigMapName)
		}
		name = named[0]
	}
	at := slices.IndexFunc(providers.All, func(d cloud.Driver) bool { return d.Name == name })
	if at < 0 {
		return cloud.Driver{}, fmt.Errorf("the provider is %q, and only the VMs of %s can be listed", name, text.List(Providers(), len(providers.All)))
	}
	return providers.All[at], nil
}
