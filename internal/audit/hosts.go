package audit

import "github.com/kubectl-owner/kubectl-owner/internal/pivot"

var legacyHosts = family{
	checks: pivot.AuditChecks, needs: pivot.AuditNeeds(),
	run: func(p *pass) { p.adopt(pivot.LegacyOwners(p.inv), nil) },
}
