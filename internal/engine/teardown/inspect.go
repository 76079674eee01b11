package teardown

import (
	"context"
	"net/url"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Inspection is the verdicts, and all that they rest on.
type Inspection struct {
	Survey     peerpod.Survey
	Judgements []peerpod.Judgement
	Findings   []finding.Finding
	Gaps       []inventory.Gap
	// Place is nil if the cloud could not be reached.
	Place *Place
	// Warnings are sentences about how the cloud was reached.
	Warnings []string
}

// Place is where the VMs were listed.
type Place struct {
	Provider     string `json:"provider"`
	Experimental bool   `json:"experimental,omitempty"`
	cloud.Place
}

// String reads "aws account 123456789012, region eu-west-1, with your credentials".
func (p Place) String() string {
	provider := p.Provider
	if p.Experimental {
		provider += " (experimental)"
	}
	whose := map[cloud.Source]string{cloud.Cluster: ", with the adaptor's credentials", cloud.Environment: ", with your credentials"}
	return provider + " " + p.Place.String() + whose[p.Credentials]
}

// Inspect lists the VMs, reads the clusters, and judges.
func (s *Session) Inspect(ctx context.Context) (*Inspection, error) {
	s.show("Listing VMs, Pods and PeerPods…")
	defer s.show("")
	survey, gaps, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	judgements := peerpod.Judge(survey)
	if pod := s.request.Pod; pod != "" {
		judgements = slices.DeleteFunc(judgements, func(j peerpod.Judgement) bool { return !j.NamedAfter(pod, survey.Naming) })
	}
	tagged := func(j peerpod.Judgement) bool { return j.Tags[vm.ClusterTag] != "" }
	if survey.Here.Cluster.UID == "" && slices.ContainsFunc(judgements, tagged) {
		gaps = append(gaps, inventory.Gap{
			Resource: "namespaces", Reason: inventory.Forbidden, Message: "the UID of kube-system, which VMs are tagged with, could not be read",
		})
	}
	onSetup, setupGaps := s.checkSetup(ctx, survey)
	inspection := &Inspection{
		Survey: survey, Judgements: judgements, Warnings: s.adaptor.unread,
		Findings: append(peerpod.Findings(survey, judgements, s.request.Command), onSetup...),
		Gaps:     slices.Concat(gaps, setupGaps, peerpod.ElsewhereGaps(judgements)),
	}
	if s.closed == nil {
		place := s.cloud.Place()
		place.Endpoint = WithoutPassword(place.Endpoint)
		inspection.Place = &Place{s.driver.Name, s.driver.Experimental, place}
		if place.Warning != "" {
			inspection.Warnings = append(inspection.Warnings, place.Warning)
		}
	}
	return inspection, ctx.Err()
}

// checkSetup looks at what would keep VMs from leaking, or prove whose they are: peerpod-ctrl, and the adaptor's tags.
func (s *Session) checkSetup(ctx context.Context, survey peerpod.Survey) (findings []finding.Finding, gaps []inventory.Gap) {
	if !s.adaptor.found && survey.Here.Catalog.Resource(peerpod.PeerPodKind) == nil {
		return nil, nil
	}
	findings = peerpod.TagFindings(survey)
	deployments, gaps := list(ctx, s.setup, peerpod.Controller.Need, "")
	if len(gaps) == 0 {
		findings = append(findings, peerpod.ControllerFindings(deployments, s.adaptor.Namespace, s.adaptor.release)...)
	}
	for i := range findings {
		findings[i].Remedy = s.request.WithClusterFlags(findings[i].Remedy)
	}
	return findings, gaps
}

// WithoutPassword makes an address fit to show.
func WithoutPassword(value string) string {
	address, err := url.Parse(value)
	if err != nil || address.User == nil {
		return value
	}
	address.User = url.User(address.User.Username())
	return address.String()
}
