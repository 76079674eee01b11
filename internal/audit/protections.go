package audit

import "github.com/kubectl-owner/kubectl-owner/internal/protect"

// protections fetches the policies' bodies on demand, so a cluster that has none pays nothing.
var protections = family{checks: protect.Checks, run: func(p *pass) {
	statuses, gaps := protect.Statuses(p.model, p.selects)
	findings := protect.Holds(p.model, p.Prediction)
	for _, status := range statuses {
		findings = append(findings, status.Findings(p.inv)...)
	}
	p.adopt(findings, gaps)
}}
