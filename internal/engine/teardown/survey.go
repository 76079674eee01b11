package teardown

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// survey lists the VMs, and then reads the clusters.
func (s *Session) survey(ctx context.Context) (peerpod.Survey, []inventory.Gap, error) {
	survey := peerpod.Survey{
		Provider: s.driver.Name, Naming: s.driver.Naming, PeerPodDelay: s.driver.PeerPodDelay, Supported: Providers(),
		Adaptor: s.adaptor.Adaptor, MinAge: s.request.MinAge, Now: time.Now(),
	}
	var gaps []inventory.Gap
	err := s.closed
	if err == nil {
		listing, cancel := context.WithTimeout(ctx, s.request.Timeout)
		defer cancel()
		survey.Doubt, survey.IDPrefix = s.cloud.Place().Doubt, s.cloud.Place().IDPrefix
		survey.VMs, err = s.cloud.List(listing)
	}
	if survey.Listed = err == nil; !survey.Listed {
		survey.VMs, gaps = nil, append(gaps, cloudGap(s.driver.Name, err))
	}
	if survey.Here, err = readPods(ctx, s.here, survey); err != nil {
		return survey, nil, err
	}
	gaps = append(gaps, podGaps(survey.Here)...)
	for _, other := range s.others {
		inv, otherGaps := readOther(ctx, other, survey)
		survey.Others, gaps = append(survey.Others, inv), append(gaps, otherGaps...)
	}
	return survey, gaps, ctx.Err()
}

func readPods(ctx context.Context, cluster source.Source, survey peerpod.Survey) (*inventory.Inventory, error) {
	reading, err := cluster.Read(ctx, source.Options{
		Kinds: func(r *inventory.Resource) bool {
			return r.GroupKind() == peerpod.PodKind || r.GroupKind() == peerpod.PeerPodKind
		},
		Needs: peerpod.Needs(survey.Naming, survey.VMs),
	})
	if err != nil {
		return nil, err
	}
	return reading.Inventory, nil
}

// podGaps are those that bear on peer pods. A broken metrics API, say, hides nothing that matters here.
func podGaps(inv *inventory.Inventory) []inventory.Gap {
	return slices.DeleteFunc(slices.Clone(inv.Gaps()), func(gap inventory.Gap) bool {
		return !slices.Contains([]string{"*", "pods", "*." + peerpod.PeerPodKind.Group, inv.Catalog.ResourceName(peerpod.PeerPodKind)}, gap.Resource)
	})
}

func readOther(ctx context.Context, other OtherCluster, survey peerpod.Survey) (*inventory.Inventory, []inventory.Gap) {
	inv, err := readPods(ctx, other.Source, survey)
	if err != nil {
		inv = inventory.New(survey.Now)
		inv.Cluster = &inventory.Cluster{Context: other.Context}
		inv.AddGaps(live.GapOf("*", "", err))
	}
	gaps := podGaps(inv)
	for i := range gaps {
		gaps[i].Message = "context " + other.Context + ": " + gaps[i].Message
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
