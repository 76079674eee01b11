package compat

import (
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestFirstRelease(t *testing.T) {
	if *record != "" && !t.Run("stored files", recordStoredFiles) {
		return
	}
	t.Run("commands and flags", testCommandsAndFlags)
	t.Run("check names", testCheckNames)
	t.Run("snapshot", testSnapshot)

	// These share the cluster as the recorded runs left it. The last two change it.
	cluster := restore(t, savedObjects(t, "cluster-after.jsonl"))
	for _, test := range []struct {
		name string
		run  func(*testing.T, *testcluster.Cluster)
	}{{"baseline", testBaseline}, {"pivot list", testPivotList}, {"report fields", testReportFields}, {"journals", testJournals}} {
		t.Run(test.name, func(t *testing.T) { test.run(t, cluster) })
	}
}
