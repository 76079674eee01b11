package argocd

import (
	"cmp"
	"encoding/json"
	"regexp"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
)

// sourceFields is where an Application's spec, or an ApplicationSet's template, takes manifests from.
type sourceFields struct {
	Source         json.RawMessage
	Sources        []json.RawMessage
	SourceHydrator struct{ DrySource json.RawMessage }
}

func (s sourceFields) all() []json.RawMessage {
	switch {
	case len(s.Sources) > 0:
		return s.Sources
	case s.SourceHydrator.DrySource != nil:
		return []json.RawMessage{s.SourceHydrator.DrySource}
	default:
		return []json.RawMessage{s.Source}
	}
}

func (s sourceFields) list() (sources []controller.Source) {
	for _, written := range s.all() {
		var source struct{ RepoURL, Path, Chart, TargetRevision string }
		if json.Unmarshal(written, &source) == nil && source.RepoURL != "" {
			sources = append(sources, controller.Source{
				Repository: withoutCredentials(source.RepoURL), Path: cmp.Or(source.Chart, source.Path), Revision: source.TargetRevision,
			})
		}
	}
	return sources
}

func (s sourceFields) digest() string { return controller.SpecDigest(s.all()...) }

// credentials are the user and the query of a URL, wherever in a text it stands.
var credentials = regexp.MustCompile(`(://)(?:[^/\s]*@)?([^?\s"]*)(?:\?[^\s"]*)?`)

func withoutCredentials(text string) string { return credentials.ReplaceAllString(text, "$1$2") }
