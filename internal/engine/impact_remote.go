package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// FollowElsewhere follows a deletion into the other clusters that it reaches. SourcesAt gives the ways to read the cluster at an address, best first.
// A cluster that cannot be read stays a gap, as does one that only those others lead to.
func (i *Impacted) FollowElsewhere(ctx context.Context, sourcesAt func(address string) []source.Source) (others []predict.Elsewhere, err error) {
	byAddress := map[string][]controller.Remote{}
	for _, remote := range i.Impact.Remotes() {
		byAddress[remote.Address] = append(byAddress[remote.Address], remote)
	}
	for _, address := range slices.Sorted(maps.Keys(byAddress)) {
		remotes := byAddress[address]
		there, err := followThere(ctx, sourcesAt(address), remotes)
		if interrupted := source.Interruption(ctx); interrupted != nil {
			return nil, interrupted
		} else if err != nil {
			i.Gaps = append(i.Gaps, inventory.Gap{Resource: "*", Reason: inventory.Unavailable, Message: "cluster " + address + " could not be read: " + err.Error()})
		}
		if there == nil {
			continue
		}
		i.Gaps = slices.DeleteFunc(i.Gaps, func(gap inventory.Gap) bool {
			return slices.ContainsFunc(remotes, func(remote controller.Remote) bool { return remote.Gap == gap })
		})
		for _, gap := range there.Gaps {
			if gap.Message != "" {
				gap.Message = ": " + gap.Message
			}
			gap.Message = "in context " + there.Inventory.Cluster.Context + gap.Message
			i.Gaps = append(i.Gaps, gap)
		}
		others = append(others, predict.Elsewhere{Cluster: there.Inventory.Cluster, Impact: there.Impact})
	}
	i.Gaps = inventory.SortGaps(i.Gaps)
	return others, nil
}

// FollowElsewhere is Impacted's for a preview. The gate has judged only this cluster, so a loss in another stays a gap.
func (p *Previewed) FollowElsewhere(ctx context.Context, sourcesAt func(address string) []source.Source) ([]predict.Elsewhere, error) {
	others, err := p.Impacted.FollowElsewhere(ctx, sourcesAt)
	for _, other := range others {
		if len(other.Objects) > other.Total().Kept || len(other.Outside)+len(other.Refusals) > 0 {
			p.Gaps = inventory.SortGaps(append(p.Gaps, inventory.Gap{
				Resource: "*", Reason: inventory.Unmodelled,
				Message: "the change deletes objects in the cluster of context " + other.Cluster.Context + ", which the gate does not judge",
			}))
		}
	}
	return others, err
}

// followThere uses the first source that can be read. With none, it returns nothing.
func followThere(ctx context.Context, sources []source.Source, remotes []controller.Remote) (_ *Impacted, err error) {
	for _, from := range sources {
		var reading *source.Reading
		if reading, err = from.Read(ctx, source.Options{Namespace: remotes[0].Namespace, Needs: predict.Needs}); err == nil {
			return impactOf(ctx, reading, func() (predict.Scenario, error) { return predict.Scenario{Remotes: remotes}, nil })
		}
	}
	return nil, err
}
