package peerpod

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// Batch is unclaimed VMs that seem to have one origin: they are named after one pod, have one
// subnet, image and set of tags, and were launched in one rhythm. They follow each other in Judge's order.
type Batch struct {
	// Evidence is a clause: "subnet a (as this cluster's); launched about every 5m, from 3d to 2d ago".
	Evidence string
	Size     int

	stem, firstID, lastID string
}

// String is a sentence that names the VMs, and gives the evidence.
func (b *Batch) String() string {
	if b.Size == 1 {
		return b.firstID + ": " + b.Evidence + "."
	}
	return fmt.Sprintf("%s named after %s, %s to %s: %s.", text.Count(b.Size, "VM"), b.stem, b.firstID, b.lastID, b.Evidence)
}

// Batches lists those of the VMs, each once.
func Batches(judgements []Judgement) (batches []*Batch) {
	for _, j := range judgements {
		if j.Batch != nil {
			batches = append(batches, j.Batch)
		}
	}
	return slices.Compact(batches)
}

// addBatches takes sorted judgements.
func (j *joined) addBatches(all []Judgement) {
	batched := func(v Judgement) bool { return v.Verdict == Unclaimed && v.State != vm.Gone }
	for len(all) > 0 {
		alike, first := 1, all[0]
		for alike < len(all) && batched(all[alike]) == batched(first) && all[alike].stem == first.stem && all[alike].looks == first.looks {
			alike++
		}
		if batched(first) {
			for _, series := range splitAtPauses(all[:alike]) {
				batch := &Batch{Size: len(series), stem: first.stem, firstID: series[0].ID, lastID: series[len(series)-1].ID}
				batch.Evidence = strings.TrimPrefix(first.looks+"; "+j.rhythm(series), "; ")
				for i := range series {
					series[i].Batch = batch
				}
			}
		}
		all = all[alike:]
	}
}

// splitAtPauses starts a new series after a pause that is much longer than the usual one between launches.
func splitAtPauses(vms []Judgement) (series [][]Judgement) {
	pause, start := max(4*medianInterval(vms), 15*time.Minute), 0
	for i := 1; i <= len(vms); i++ {
		if i == len(vms) || vms[i].Created.IsZero() != vms[i-1].Created.IsZero() || vms[i].Created.Sub(vms[i-1].Created) > pause {
			series, start = append(series, vms[start:i]), i
		}
	}
	return series
}

// medianInterval is 0 for fewer than three VMs, which have no rhythm.
func medianInterval(vms []Judgement) time.Duration {
	if len(vms) < 3 {
		return 0
	}
	intervals := make([]time.Duration, len(vms)-1)
	for i := range intervals {
		intervals[i] = vms[i+1].Created.Sub(vms[i].Created)
	}
	slices.Sort(intervals)
	return intervals[(len(intervals)-1)/2]
}

func (j *joined) rhythm(series []Judgement) string {
	age := func(v Judgement) string { return duration.HumanDuration(max(j.Now.Sub(v.Created), 0)) }
	first, last := series[0], series[len(series)-1]
	switch interval := medianInterval(series); {
	case first.Created.IsZero():
		return "launched at an unknown time"
	case len(series) == 1:
		return "launched on its own, " + age(first) + " ago"
	case interval < time.Second:
		return "launched between " + age(first) + " and " + age(last) + " ago"
	default:
		return "launched about every " + duration.HumanDuration(interval) + ", from " + age(first) + " to " + age(last) + " ago"
	}
}

// traits are what this cluster's VMs are known to have, from the adaptor's settings and the VMs that its PeerPods name.
type traits struct{ subnets, images, tags valueSet }

// valueSet is empty if nothing is known.
type valueSet []string

func (j *joined) usualTraits() traits {
	t := traits{subnets: slices.Clone(j.Adaptor.Subnets), images: slices.Clone(j.Adaptor.Images)}
	for _, m := range j.machines {
		if len(trustedOf(j.ours(m))) > 0 && m.State != vm.Gone && !j.taggedForeign(m) {
			t.subnets.add(m.Subnet)
			t.images.add(m.Image)
			t.tags.add(listTags(m.Tags))
		}
	}
	return t
}

func (s *valueSet) add(value string) {
	if value != "" && !s.has(value) {
		*s = append(*s, value)
	}
}

// has also matches a name to a path that ends in it, since a setting may give either.
func (s valueSet) has(value string) bool {
	return slices.ContainsFunc(s, func(known string) bool {
		return strings.HasSuffix(strings.ToLower("/"+known), strings.ToLower("/"+value))
	})
}

func (s valueSet) excludes(value string) bool { return value != "" && len(s) > 0 && !s.has(value) }

func (s valueSet) compare(what, value string) []string {
	switch {
	case value == "":
		return nil
	case len(s) == 0:
		return []string{what + " " + value}
	case s.has(value):
		return []string{what + " " + value + " (as this cluster's)"}
	default:
		return []string{what + " " + value + " (NOT this cluster's " + text.List(s, 2) + ")"}
	}
}

func (t traits) describe(instance vm.Instance) string {
	tags := t.tags.compare("tags", listTags(instance.Tags))
	if tags == nil && len(t.tags) > 0 {
		tags = []string{"no tags (this cluster's VMs have " + text.List(t.tags, 2) + ")"}
	}
	parts := slices.Concat(t.subnets.compare("subnet", instance.Subnet), t.images.compare("image", instance.Image), tags)
	return azureBoilerplate.ReplaceAllString(strings.Join(parts, ", "), "")
}

// azureBoilerplate is the part of a resource's ID that would only make the evidence hard to read.
var azureBoilerplate = regexp.MustCompile(`(?i)/subscriptions/[^/]+/resourceGroups/|/providers/Microsoft\.\w+`)

// listTags leaves out EC2's tag for the VM's name, which no two VMs share.
func listTags(tags map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if key != "Name" {
			pairs = append(pairs, key+"="+tags[key])
		}
	}
	return strings.Join(pairs, ",")
}
