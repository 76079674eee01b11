package audit

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/gitops"
)

var managers = family{checks: gitops.Checks, run: func(p *pass) {
	findings, gaps := gitops.Audit(p.model)
	p.Gaps = append(p.Gaps, gaps...)
	for _, f := range findings {
		reported := len(p.Findings)
		if p.report(f.On, f.Finding); len(p.Findings) > reported {
			p.Managers = append(p.Managers, f.Managers...)
		}
	}
}}

// namesGitOpsCheck reports whether one was asked for by name. They read Helm's records too, unless Helm's own checks are skipped.
func (o Options) namesGitOpsCheck() bool {
	return slices.ContainsFunc(managers.checks, func(check finding.Check) bool { return slices.Contains(o.Checks, check.Name) && o.Runs(check.Name) })
}
