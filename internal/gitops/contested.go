package gitops

import (
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// namedManagers is how many managers a sentence names before it counts the rest.
const namedManagers = 4

// threat is a way in which one manager deletes an object under the others.
type threat struct {
	severity finding.Severity
	sentence string
}

// contested reports an object that one manager wants, and that another may delete.
func (ix *Index) contested(o *inventory.Object) []Finding {
	memberships, releases := ix.memberships[o], ix.releases(o)
	wanted := len(releases) > 0 || slices.ContainsFunc(memberships, func(m membership) bool { return m.Listed })
	if len(memberships)+len(releases) < 2 || !wanted {
		return nil
	}
	// The marks pass to and fro between two that both list it, so the owner is the first by name, which a baseline can match.
	f := Finding{On: o, Finding: finding.Finding{Check: Contested, Severity: finding.Info, Owner: new(memberships[0].of.object.Ref())}}
	var names []string
	var threats []threat
	for _, m := range memberships {
		names, f.Managers = append(names, m.of.String()), append(f.Managers, m.of.object.Key())
		if m.Tracked {
			threats = append(m.threats(memberships), threats...)
		} else {
			threats = append(threats, m.threats(memberships)...)
		}
		if m.awaitsPruning() {
			f.Outcome = finding.Outcome{Fate: finding.Kept, Eventually: finding.Unknown} // whichever syncs first decides
		}
	}
	for _, release := range releases {
		names, f.Managers = append(names, releaseName(release)), append(f.Managers, release.Record.Key())
		if release.Deletes {
			threats = append(threats, threat{finding.Error, release.Threat})
		}
	}
	f.Message = o.String() + " has more than one manager: " + text.List(names, namedManagers) + ". "
	if len(threats) == 0 {
		f.Message += "None of them would delete it, but each can undo the others' changes."
	} else {
		slices.SortStableFunc(threats, func(a, b threat) int { return b.severity.Rank() - a.severity.Rank() })
		var sentences []string
		for _, t := range threats[:min(len(threats), namedManagers)] {
			sentences = append(sentences, t.sentence)
		}
		f.Severity, f.Message = threats[0].severity, f.Message+strings.Join(sentences, " ")
	}
	f.Remedy = keeperRemedy(o, memberships, releases)
	return []Finding{f}
}

func releaseName(release helm.Lister) string { return "Helm release " + release.ID.String() }

// awaitsPruning reports whether the application's next automatic sync deletes the member.
func (m membership) awaitsPruning() bool { return m.Tracked && !m.Listed && m.Prunable && m.of.Prunes }

func (m membership) threats(all []membership) []threat {
	name := m.of.String()
	if !m.Tracked {
		// Its next sync gives the object its own marks, and whatever does not spare it now will not then.
		spared := m.of.tool.keep.partlyOn(m.Object) ||
			slices.ContainsFunc(all, func(other membership) bool { return other.of.tool == m.of.tool && other.Tracked && !other.Prunable })
		neverPruned := m.of.tool == argoCD && (len(m.Object.Owners) > 0 || m.Object.GroupKind() == graph.CRD)
		if spared || neverPruned || !m.of.Prunes {
			return nil
		}
		return []threat{{finding.Error, name + " takes it over when it next syncs, and can then delete it."}}
	}
	pruned := m.Prunable && m.of.Prunes
	switch deleted := m.goesWithApplication(); {
	case m.awaitsPruning():
		return []threat{{finding.Error, name + " tracks it and does not list it, so its next sync can delete it."}}
	case pruned && deleted:
		return []threat{{finding.Error, "Taking it out of " + name + ", or deleting that, deletes it."}}
	case pruned:
		return []threat{{finding.Error, "Taking it out of " + name + " deletes it."}}
	case deleted:
		return []threat{{finding.Error, "Deleting " + name + " deletes it."}}
	case m.Prunable && m.of.tool == argoCD: // Flux has no pruning by hand
		return []threat{{finding.Warning, "A sync of " + name + " with pruning deletes it, once it is not in those manifests."}}
	default:
		return nil
	}
}

// keeperRemedy leaves the object to the application that applied it last or, failing that, to the first that lists it.
func keeperRemedy(o *inventory.Object, memberships []membership, releases []helm.Lister) string {
	listing := slices.DeleteFunc(slices.Clone(memberships), func(m membership) bool { return !m.Listed || m.of.object.Terminating() })
	if len(listing) == 0 {
		if len(releases) == 0 {
			return ""
		}
		return memberships[0].of.tool.keep.command(o) // it is Helm's, and an application only tracks it
	}
	keeper := listing[max(0, slices.IndexFunc(listing, func(m membership) bool { return m.Tracked }))].of
	return finding.Remedy("transfer", o, "--"+keeper.tool.Flag, keeper.object.Namespace+"/"+keeper.object.Name)
}

// command annotates the live object.
func (k keepMark) command(o *inventory.Object) string {
	return text.Command(slices.Concat([]string{"kubectl", "annotate"}, o.Ref().Args(), []string{"--overwrite", k.key + "=" + k.valueFor(o)})...)
}
