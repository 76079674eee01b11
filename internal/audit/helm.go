package audit

import (
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var helmReleases = family{checks: helm.Checks, needs: helm.Needs(), run: (*pass).checkReleases}

// RunsHelm reports whether any check reads Helm's records.
func (o Options) RunsHelm() bool { return o.runsAny(helmReleases) || o.namesGitOpsCheck() }

func (p *pass) checkReleases() {
	ix := helm.NewIndex(p.inv)
	findings, gaps := ix.Audit()
	findings = append(findings, ix.Stuck(p.options.StuckAfter)...)
	p.Gaps = append(p.Gaps, gaps...)
	for _, f := range findings {
		var labels inventory.Pairs
		if o := p.inv.Get(f.Object.Key()); o != nil {
			labels = o.Labels
		}
		// What a release does in other namespaces concerns its own too, unless single objects were asked about.
		ofItsKind := inventory.Key{GroupKind: f.Object.Key().GroupKind, Namespace: f.Owner.Namespace}
		if p.wants(f, labels) || p.options.Runs(f.Check) && p.selects(ofItsKind, labels) {
			p.Findings = append(p.Findings, f)
		}
	}
}
