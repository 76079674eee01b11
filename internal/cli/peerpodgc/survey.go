package peerpodgc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud/providers"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// surveyor reads the cloud and the clusters, as often as it is asked to.
type surveyor struct {
	*options
	here    *live.Client
	others  []otherCluster
	adaptor *adaptor
	driver  cloud.Driver
	// cloud is nil if it could not be opened, for the reason in closed.
	cloud  cloud.Provider
	closed error
}

type otherCluster struct {
	context string
	client  *live.Client
	err     error
}

// connect fails only if this cluster is out of reach. Without the cloud or another cluster, there is a gap.
func (o *options) connect(ctx context.Context, progress *cli.Progress) (*surveyor, error) {
	s := &surveyor{options: o}
	var err error
	if s.here, err = o.env.Connect(); err != nil {
		return nil, err
	}
	progress.Show("Reading the adaptor's configuration…")
	if _, _, err := s.here.Discover(ctx); err != nil {
		return nil, err
	}
	if s.adaptor, err = o.readAdaptor(ctx, s.here); err != nil {
		return nil, err
	}
	for _, name := range o.alsoContexts {
		client, err := o.env.Other("", name).Connect()
		s.others = append(s.others, otherCluster{name, client, err})
	}
	if s.driver, s.closed = s.chooseDriver(ctx); s.closed == nil {
		progress.Show("Connecting to " + s.driver.Name + "…")
		ctx, cancel := context.WithTimeout(ctx, o.timeout)
		defer cancel()
		s.cloud, s.closed = s.driver.Open(ctx, s.adaptor.config)
	}
	return s, nil
}

func (s *surveyor) close() {
	if s.closed == nil {
		_ = s.cloud.Close() // nothing is in flight
	}
}

func (s *surveyor) chooseDriver(ctx context.Context) (cloud.Driver, error) {
	name := cmp.Or(s.provider, s.adaptor.provider())
	if name == "" {
		inv, err := s.readCluster(ctx, s.here, peerpod.Survey{})
		if err != nil {
			return cloud.Driver{}, err
		}
		named := peerpod.ProvidersIn(inv)
		if len(named) != 1 {
			return cloud.Driver{}, fmt.Errorf("no CLOUD_PROVIDER was found in ConfigMap %s/%s; "+
				"if this cluster runs peer pods, pass the adaptor's namespace with -n, or --provider", s.adaptor.namespace, configMapName)
		}
		name = named[0]
	}
	at := slices.IndexFunc(providers.All, func(d cloud.Driver) bool { return d.Name == name })
	if at < 0 {
		return cloud.Driver{}, fmt.Errorf("the provider is %q, and only the VMs of %s can be listed", name, text.List(supported(), len(providers.All)))
	}
	return providers.All[at], nil
}

// survey lists the VMs, and then reads the clusters.
func (s *surveyor) survey(ctx context.Context) (peerpod.Survey, []inventory.Gap, error) {
	survey := peerpod.Survey{Provider: s.driver.Name, Naming: s.driver.Naming, Supported: supported(), MinAge: s.minAge, Now: time.Now()}
	var gaps []inventory.Gap
	err := s.closed
	if err == nil {
		listing, cancel := context.WithTimeout(ctx, s.timeout)
		defer cancel()
		survey.Doubt, survey.IDPrefix = s.cloud.Place().Doubt, s.cloud.Place().IDPrefix
		survey.VMs, err = s.cloud.List(listing)
	}
	if survey.Listed = err == nil; !survey.Listed {
		survey.VMs, gaps = nil, append(gaps, cloudGap(s.driver.Name, err))
	}
	if survey.Here, err = s.readCluster(ctx, s.here, survey); err != nil {
		return survey, nil, err
	}
	for _, other := range s.others {
		inv, otherGaps := s.readOther(ctx, other, survey)
		survey.Others, gaps = append(survey.Others, inv), append(gaps, otherGaps...)
	}
	return survey, gaps, ctx.Err()
}

func (s *surveyor) readCluster(ctx context.Context, client *live.Client, survey peerpod.Survey) (*inventory.Inventory, error) {
	inv, err := client.Read(ctx, live.Options{
		Kinds: func(r *inventory.Resource) bool {
			return r.GroupKind() == peerpod.PodKind || r.GroupKind() == peerpod.PeerPodKind
		},
		Needs: peerpod.Needs(survey.Naming, survey.VMs),
	})
	if err != nil {
		return nil, err
	}
	return inv, nil
}

// podGaps are those that bear on peer pods. A broken metrics API, say, hides nothing that matters here.
func podGaps(inv *inventory.Inventory) []inventory.Gap {
	return slices.DeleteFunc(slices.Clone(inv.Gaps()), func(gap inventory.Gap) bool {
		return !slices.Contains([]string{"*", "pods", "*." + peerpod.PeerPodKind.Group, inv.Catalog.ResourceName(peerpod.PeerPodKind)}, gap.Resource)
	})
}

func (s *surveyor) readOther(ctx context.Context, other otherCluster, survey peerpod.Survey) (*inventory.Inventory, []inventory.Gap) {
	var inv *inventory.Inventory
	err := other.err
	if err == nil {
		inv, err = s.readCluster(ctx, other.client, survey)
	}
	if err != nil {
		inv = inventory.New(survey.Now)
		inv.Cluster = &inventory.Cluster{Context: other.context}
		inv.AddGaps(live.GapOf("*", "", err))
	}
	gaps := podGaps(inv)
	for i := range gaps {
		gaps[i].Message = "context " + other.context + ": " + gaps[i].Message
	}
	return inv, gaps
}

func cloudGap(provider string, err error) inventory.Gap {
	gap := inventory.Gap{Resource: "instances", Reason: inventory.Unavailable, Message: err.Error()}
	if provider != "" {
		gap.Resource += "." + provider
	}
	switch {
	case errors.Is(err, cloud.ErrDenied):
		gap.Reason = inventory.Forbidden
	case errors.Is(err, context.DeadlineExceeded):
		gap.Reason = inventory.Timeout
	}
	return gap
}
