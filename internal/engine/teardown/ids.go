package teardown

import (
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// NamedID is an ID as the user gave it. Origin says where: "vms.txt, line 3".
type NamedID struct{ ID, Origin string }

// ResolveIDs refuses what cannot be an ID. One that names nothing passes, so that a second run is no error.
func (i *Inspection) ResolveIDs(named []NamedID) (map[string]bool, error) {
	survey := i.Survey
	if !survey.Listed {
		return nil, nil
	}
	listed, idOfName := map[string]bool{}, map[string]string{}
	for _, instance := range survey.VMs {
		listed[instance.ID], idOfName[instance.Name] = true, instance.ID
	}
	for _, j := range i.Judgements {
		listed[j.ID] = listed[j.ID] || j.MayBeElsewhere // its ID may be a number
	}
	ids := map[string]bool{}
	for _, n := range named {
		id, valid := survey.Naming.CanonicalID(n.ID)
		if !valid && survey.IDPrefix != "" && vm.StemOf(id) != "" { // as the table shows it
			id, valid = survey.Naming.CanonicalID(survey.IDPrefix + id)
		}
		switch {
		case listed[id] || valid:
		case n.ID != "" && idOfName[n.ID] != "":
			return nil, fmt.Errorf("%s: %q is a VM's name; its ID is %s", n.Origin, n.ID, idOfName[n.ID])
		case vm.StemOf(id) == "": // side resources can go by their VM's name
			return nil, fmt.Errorf("%s: %.80q is not the form of an instance ID on %s; -o name prints the IDs", n.Origin, n.ID, survey.Provider)
		}
		ids[id] = true
	}
	return ids, nil
}

// explainUnjudged accounts for the named IDs that have no verdict.
func explainUnjudged(p *plan.Plan, ids map[string]bool, survey peerpod.Survey, judgements []peerpod.Judgement) {
	judged, exists := map[string]bool{}, map[string]bool{}
	for _, j := range judgements {
		judged[j.ID] = true
	}
	for _, instance := range survey.VMs {
		exists[instance.ID] = instance.Exists()
	}
	var absent []string
	for id := range ids {
		switch {
		case judged[id]:
		case exists[id]:
			p.Leave(inventory.Ref{APIVersion: survey.Provider, Kind: "Instance", Name: id}, "It was named, but it is not a pod VM that this run covers.")
		default:
			absent = append(absent, id)
		}
	}
	if slices.Sort(absent); len(absent) > 0 {
		p.Warn("Named, but not found here: " + text.List(absent, 5) + ".")
	}
}
