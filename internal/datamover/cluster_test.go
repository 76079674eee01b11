package datamover

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
)

const (
	aProfile  = "nnf.cray.hpe.com/v1alpha11 NnfDataMovementProfile "
	aMovement = "nnf.cray.hpe.com/v1alpha11 NnfDataMovement "
	aWorkflow = "dataworkflowservices.github.io/v1alpha7 Workflow "
)

func TestVerifyChecksTheProfilesUsers(t *testing.T) {
	c := Cluster(t, Needs...)
	c.Add(aProfile+"nnf-system/default", Body("data: {default: true}"))
	job := func(name, status, directive string) {
		c.Add(aWorkflow+"jobs/"+name, Body("{status: "+status+", spec: {dwDirectives: ['#DW jobdw profile=other-kind', '#DW "+directive+"']}}"))
	}
	job("unknown-profile", "{state: Proposal}", "copy_in profile=nowhere")
	job("unpinned", "{state: Proposal, ready: true}", "copy_out")
	job("copy-to-come", "{state: PreRun}", "copy_out profile=default")
	job("copy-done", "{state: DataIn, ready: true}", "copy_in")
	job("sound", "{state: Setup}", "copy_in profile=default")
	pinned := Body("data: {pinned: true}")
	c.Add(aProfile+"jobs/sound-1", pinned)
	c.Add(aProfile+"jobs/ended-1", pinned, OwnedBy(c.Unlisted(aWorkflow+"jobs/ended")))
	c.Add(aProfile+"jobs/stripped-0", pinned)
	c.Add(aMovement+"jobs/old-style", Body("{spec: {profile: default}}"))
	c.Add(aMovement+"jobs/old-and-finished", Body("{status: {state: Finished}}"))
	c.Add(aMovement+"jobs/dangling", Body("{spec: {profileReference: {name: ended-0, namespace: jobs}}, status: {state: Finished}}"))

	m, _ := Convert(nil, testOptions)
	if err := m.Verify(c.Inventory); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range m.Findings {
		got = append(got, f.Object.Name+" "+f.Check+" "+string(f.Severity))
	}
	slices.Sort(got)
	if diff := cmp.Diff([]string{
		"copy-to-come dm-workflow-unpinned error",
		"dangling dm-movement-profile-missing warning",
		"ended-1 dm-pin-outlived error",
		"old-style dm-movement-in-flight warning",
		"old-style dm-movement-profile-missing error",
		"stripped-0 dm-pin-outlived error",
		"unknown-profile dm-workflow-profile-missing error",
		"unpinned dm-workflow-unpinned error",
	}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestPinnedProfileIsNeverTouched(t *testing.T) {
	c := Cluster(t, Needs...)
	c.Add(aProfile+"nnf-system/default", Body("data: {pinned: true}"))
	options := testOptions
	options.Overwrite = true
	m := convert(t, file("profiles: {default: {command: cp}, other: {command: cp}}"), options)
	if p, err := m.Plan(c.Inventory); err != nil || len(p.Changes()) > 0 || !strings.Contains(said(m), "error "+checkProfilePinned) {
		t.Errorf("planned %v, %v, and:\n%s", p.Changes(), err, said(m))
	}
}

func TestRenamedProfileThatAJobStillNames(t *testing.T) {
	c := Cluster(t, Needs...)
	c.Serve("nnf.cray.hpe.com/v1alpha11", ProfileKind.Kind, true)
	c.Add(aWorkflow+"jobs/late", Body("spec: {dwDirectives: ['#DW copy_in profile=Big_Files']}"))
	options := testOptions
	options.Renames = map[string]string{"Big_Files": "big"}
	m := convert(t, file("profiles: {default: {command: cp}, Big_Files: {command: cp}}"), options)
	if p, err := m.Plan(c.Inventory); err != nil || len(p.Changes()) != 2 || !strings.Contains(said(m), "renamed to big") {
		t.Errorf("planned %v, %v, and:\n%s", p.Changes(), err, said(m))
	}
	if m.ReadsBack(c.Inventory) == nil {
		t.Error("profiles that were never written read back equal")
	}
}

func TestProfileThatIsBeingDeletedDoesNotReadBack(t *testing.T) {
	equal := Body("data: {default: true, command: cp, slots: 0, maxSlots: 0, logStdout: false, storeStdout: false, progressIntervalSeconds: 0, createDestDir: true}")
	for leaving, options := range map[bool][]Option{false: {equal}, true: {equal, Terminating("example.com/hold")}} {
		c := Cluster(t, Needs...)
		c.Add(aProfile+"nnf-system/default", options...)
		m := convert(t, file("profiles: {default: {command: cp}}"), testOptions)
		if _, err := m.Plan(c.Inventory); err != nil || m.Findings.Blocking() != leaving || (m.ReadsBack(c.Inventory) != nil) != leaving {
			t.Errorf("being deleted %v: %v, and:\n%s", leaving, err, said(m))
		}
	}
}
