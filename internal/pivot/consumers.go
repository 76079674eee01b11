package pivot

import (
	"cmp"
	"path"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// claimedHostDetail is the name of the host that a Metal3Machine has taken. CAPM3 ignores the namespace before it.
var claimedHostDetail = inventory.NewDetail(need("pivot-metal3machine-host", metal3MachineKind), func(body []byte) (string, error) {
	machine, err := inventory.Fields[struct {
		Metadata struct{ Annotations map[string]string }
	}](body)
	_, name := path.Split(machine.Metadata.Annotations[hostAnnotation])
	return name, err
})

// metal3Machine names the host's consumer, if that is one that CAPM3 would act on.
func (h *host) metal3Machine() (key inventory.Key, consumed bool) {
	key = h.Consumer.keyIn(h.Namespace)
	return key, key.GroupKind == metal3MachineKind && key.Namespace == h.Namespace
}

// mismatches finds the hosts and Metal3Machines that do not name each other. CAPM3 is
// then half-way through taking or releasing the host, or has lost track of it.
func (s *source) mismatches(hosts []*host, machines []*inventory.Object) []finding.Finding {
	var findings []finding.Finding
	report := func(o *inventory.Object, format string, args ...any) {
		found := newFinding(checkMismatch, finding.Error, o.Ref(), format, args...)
		found.Message += " Wait until CAPM3 has made them agree, or mend the one that is wrong."
		findings = append(findings, found)
	}
	byName := map[string]*host{}
	for _, h := range hosts {
		byName[h.Name] = h
		key, consumed := h.metal3Machine()
		if !consumed {
			continue
		}
		machine := s.inv.Get(key)
		if machine == nil {
			if s.absent(key) {
				report(h.Object, "%s has Metal3Machine %s as its spec.consumerRef, which does not exist.", h, key.Name)
			}
			continue
		}
		switch name, known := detail(s, claimedHostDetail, machine); {
		case !known || machine.Terminating():
		case name != h.Name:
			report(h.Object, "%s has Metal3Machine %s as its spec.consumerRef, whose annotation %s names %s.", h, key.Name, hostAnnotation, cmp.Or(name, "no host"))
		case h.State == "available" && h.Pending == "":
			report(h.Object, "%s is consumed by Metal3Machine %s, and is not provisioned.", h, key.Name)
		}
	}
	for _, machine := range machines {
		name, _ := detail(s, claimedHostDetail, machine)
		switch h := byName[name]; {
		case name == "" || machine.Terminating():
		case h == nil && s.absent(objectName{Name: name}.key(HostKind, machine.Namespace)):
			report(machine, "%s has taken host %s, which does not exist.", machine, name)
		case h != nil && h.known && h.Consumer.keyIn(h.Namespace) != machine.Key():
			report(machine, "%s has taken host %s, whose spec.consumerRef names %s.", machine, name, cmp.Or(h.Consumer.Name, "nothing"))
		}
	}
	return findings
}
