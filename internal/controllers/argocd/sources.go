package argocd

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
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

func (s sourceFields) digest() string { return digest(s.all()...) }

// credentials are the user and the query of a URL, wherever in a text it stands.
var credentials = regexp.MustCompile(`(://)(?:[^/\s]*@)?([^?\s"]*)(?:\?[^\s"]*)?`)

func withoutCredentials(text string) string { return credentials.ReplaceAllString(text, "$1$2") }

// digest tells whether some JSON has changed, and keeps none of it. Empty fields do not count, since Argo CD drops them.
func digest(documents ...json.RawMessage) string {
	sum := sha256.New()
	for _, document := range documents {
		var value any
		_ = json.Unmarshal(document, &value)                 // one that is absent stays nil
		_ = json.NewEncoder(sum).Encode(withoutEmpty(value)) // what was decoded encodes
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

func withoutEmpty(value any) any {
	switch typed := value.(type) {
	case map[string]any:
		for key, field := range typed {
			typed[key] = withoutEmpty(field)
		}
		if maps.DeleteFunc(typed, func(_ string, field any) bool { return field == nil }); len(typed) == 0 {
			return nil
		}
	case []any:
		for i, item := range typed {
			typed[i] = withoutEmpty(item)
		}
		if len(typed) == 0 {
			return nil
		}
	default:
		if value == "" || value == false {
			return nil
		}
	}
	return value
}
