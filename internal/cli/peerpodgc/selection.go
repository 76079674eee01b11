package peerpodgc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// namedID is an ID as the user gave it, and where.
type namedID struct{ id, place string }

func (o *options) readIDs() ([]namedID, error) {
	var named []namedID
	for _, id := range o.instances {
		named = append(named, namedID{strings.TrimSpace(id), "--instance"})
	}
	if !o.cmd.Flags().Changed("instances-from") {
		return named, nil
	}
	content, err := dump.ReadText(o.instancesFrom, o.env.In)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(content), "\n") {
		line, _, _ = strings.Cut(line, "#")
		for id := range strings.FieldsSeq(line) {
			named = append(named, namedID{id, fmt.Sprintf("%s, line %d", dump.Name(o.instancesFrom), i+1)})
		}
	}
	return named, nil
}

func (o *options) parseTags() (map[string]string, error) {
	tags := map[string]string{}
	for _, tag := range o.tags {
		key, value, paired := strings.Cut(tag, "=")
		if !paired || key == "" {
			return nil, cli.UsageError(o.cmd, "--tag %q is not KEY=VALUE", tag)
		}
		if other, repeated := tags[key]; repeated && other != value {
			return nil, cli.UsageError(o.cmd, "--tag gives %q two values, and a VM must match every --tag", key)
		}
		tags[key] = value
	}
	return tags, nil
}

// resolveIDs refuses what cannot be an ID. One that names nothing passes, so that a second run is no error.
func resolveIDs(named []namedID, survey peerpod.Survey) (map[string]bool, error) {
	listed, idOfName := map[string]bool{}, map[string]string{}
	for _, instance := range survey.VMs {
		listed[instance.ID], idOfName[instance.Name] = true, instance.ID
	}
	ids := map[string]bool{}
	for _, n := range named {
		id, valid := survey.Naming.CanonicalID(n.id)
		if !valid && survey.IDPrefix != "" && vm.StemOf(id) != "" { // as the table shows it
			id, valid = survey.Naming.CanonicalID(survey.IDPrefix + id)
		}
		switch {
		case listed[id] || valid:
		case n.id != "" && idOfName[n.id] != "":
			return nil, fmt.Errorf("%s: %q is a VM's name; its ID is %s", n.place, n.id, idOfName[n.id])
		case vm.StemOf(id) == "": // side resources can go by their VM's name
			return nil, fmt.Errorf("%s: %.80q is not the form of an instance ID on %s; -o name prints the IDs", n.place, n.id, survey.Provider)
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
