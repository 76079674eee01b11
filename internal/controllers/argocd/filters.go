package argocd

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// kindFilter is an entry of resource.exclusions or resource.inclusions.
type kindFilter struct {
	APIGroups []string `json:"apiGroups,omitempty"`
	Kinds     []string `json:"kinds,omitempty"`
	Clusters  []string `json:"clusters,omitempty"`
}

var alwaysExcluded = []kindFilter{
	{APIGroups: []string{"events.k8s.io", "metrics.k8s.io"}},
	{APIGroups: []string{""}, Kinds: []string{"Event"}},
	{APIGroups: []string{"coordination.k8s.io"}, Kinds: []string{"Lease"}},
}

// matches applies one of Argo CD's globs. It leaves open those with sets or alternatives, which text.Glob reads otherwise.
func matches(pattern, value string) answer {
	if strings.ContainsAny(pattern, "[{") {
		return maybe
	}
	return answerOf(text.Glob(pattern).Matches(value))
}

// matchesServer is matches for a server whose URL may be unknown.
func matchesServer(pattern, url string) answer {
	if url == "" && pattern != "*" {
		return maybe
	}
	return matches(pattern, url)
}

// anyOf is yes for an empty list, as Argo CD's filters are.
func anyOf(patterns []string, value string, match func(pattern, value string) answer) answer {
	best := answerOf(len(patterns) == 0)
	for _, pattern := range patterns {
		best = max(best, match(pattern, value))
	}
	return best
}

func (f kindFilter) matches(kind schema.GroupKind, server string) answer {
	if len(f.Kinds) > 0 && !slices.Contains(f.Kinds, "*") && !slices.Contains(f.Kinds, kind.Kind) {
		return no
	}
	return min(anyOf(f.APIGroups, kind.Group, matches), anyOf(f.Clusters, server, matchesServer))
}

// excludes reports whether it is certain that Argo CD does not look at that kind on that server.
func (s *settings) excludes(kind schema.GroupKind, server string) bool {
	excluded := func(f kindFilter) bool { return f.matches(kind, server) == yes }
	if slices.ContainsFunc(alwaysExcluded, excluded) || slices.ContainsFunc(s.Exclusions, excluded) {
		return true
	}
	return !slices.ContainsFunc(s.Inclusions, func(f kindFilter) bool { return f.matches(kind, server) != no }) &&
		slices.ContainsFunc(s.Inclusions, func(f kindFilter) bool { return anyOf(f.Clusters, server, matchesServer) == yes })
}
