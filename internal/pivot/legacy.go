package pivot

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// ownerlessSince is the CAPM3 that stopped making a Metal3Machine its host's owner, and began to set block-move.
var ownerlessSince = version.MajorMinor(1, 14)

// readCAPM3 finds the version in clusterctl's inventory, or else in the image's tag. It is nil if neither has one.
func (s *source) readCAPM3() *version.Version {
	var claimed []string
	for _, provider := range s.inv.OfKind(providerKind) {
		if facts, _ := providerDetail.Of(provider); facts.Name == "metal3" && facts.Type == infrastructureProvider {
			claimed = append(claimed, facts.Version)
		}
	}
	for _, d := range s.deployments {
		claimed = append(claimed, d.CAPM3)
	}
	for _, spelling := range claimed {
		if parsed, err := version.ParseGeneric(spelling); err == nil {
			return parsed
		}
	}
	return nil
}

func (s *source) capm3OwnsHosts() bool { return s.capm3 != nil && s.capm3.LessThan(ownerlessSince) }

func isMetal3Machine(ref metav1.OwnerReference) bool {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() == metal3MachineKind
}

// isLegacyOwner reports whether the reference is a leftover, which CAPM3 would not put back.
func (s *source) isLegacyOwner(host *inventory.Object, ref metav1.OwnerReference) bool {
	if host.GroupKind() != HostKind || !isMetal3Machine(ref) {
		return false
	}
	if !s.capm3OwnsHosts() {
		return true
	}
	facts, known := hostDetail.Of(host)
	return known && facts.Consumer.Name != ref.Name
}

func (s *source) withoutLegacyOwners(host *inventory.Object) []metav1.OwnerReference {
	return slices.DeleteFunc(slices.Clone(host.Owners), func(ref metav1.OwnerReference) bool { return s.isLegacyOwner(host, ref) })
}

// AuditNeeds let LegacyOwners tell CAPM3's version. Without them its advice covers every version.
func AuditNeeds() []inventory.Need { return []inventory.Need{providerDetail.Need} }

// LegacyOwners finds the hosts, in any namespace, that a Metal3Machine owns.
func LegacyOwners(inv *inventory.Inventory) []finding.Finding {
	hosts := inv.OfKind(HostKind)
	if len(hosts) == 0 {
		return nil
	}
	s := newSource(inv, "")
	var findings []finding.Finding
	for _, host := range hosts {
		for _, ref := range host.Owners {
			if isMetal3Machine(ref) {
				findings = append(findings, s.ownedByMachine(host, ref))
			}
		}
	}
	return findings
}

func (s *source) ownedByMachine(host *inventory.Object, ref metav1.OwnerReference) finding.Finding {
	found := finding.Finding{
		Check: checkLegacyOwner, Severity: finding.Warning, Object: host.Ref(), Owner: new(inventory.OwnerRef(ref, host.Namespace)),
		Message: fmt.Sprintf("%s is owned by Metal3Machine %s: when that machine is deleted or moved away, "+
			"the garbage collector can take the host too.", host, ref.Name),
		Remedy: prepareCommand(host.Namespace),
	}
	switch {
	case !s.isLegacyOwner(host, ref):
		found.Message += fmt.Sprintf(" CAPM3 v%s puts this owner back if it is removed. Upgrade to v%s to be rid of it.", s.capm3, ownerlessSince)
		found.Remedy = ""
	case s.capm3 == nil:
		found.Message += fmt.Sprintf(" CAPM3 before v%s puts this owner back if it is removed, so upgrade that first.", ownerlessSince)
	}
	return found
}

// checkOwners reports the leftovers, and says once why the owners that CAPM3 keeps are left.
func (a *assessor) checkOwners() {
	var kept []string
	for _, h := range a.hosts {
		for _, ref := range a.owners(h.Object) {
			switch {
			case a.isLegacyOwner(h.Object, ref):
				a.findings = append(a.findings, a.ownedByMachine(h.Object, ref))
			case isMetal3Machine(ref):
				kept = append(kept, h.Name)
			}
		}
	}
	if len(kept) > 0 {
		a.add(checkOwnerKept, finding.Info, a.namespaceRef(),
			"CAPM3 v%s makes a Metal3Machine the owner of its host (%s), and would put the owner back. It is left: a host moves with its owner.",
			a.capm3, text.List(kept, namesShown))
	}
}

func prepareCommand(namespace string, more ...string) string {
	return text.Command(append([]string{"kubectl", "pivot-prepare", "-n", namespace}, more...)...)
}
