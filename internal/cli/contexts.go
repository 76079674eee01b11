package cli

import (
	"maps"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

// At lists a source for each kubeconfig context whose server has that address, by name. A dump leads to none.
func (s *Source) At(address string) (sources []source.Source) {
	if !s.Live() {
		return nil
	}
	raw, _ := s.Env.Config.ToRawKubeConfigLoader().RawConfig() // reading the first cluster reports a broken file
	for _, name := range slices.Sorted(maps.Keys(raw.Contexts)) {
		if cluster := raw.Clusters[raw.Contexts[name].Cluster]; cluster != nil && controller.Address(cluster.Server) == address {
			other := *s
			other.Env = s.Env.Other("", name)
			sources = append(sources, other.Open())
		}
	}
	return sources
}
