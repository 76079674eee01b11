package sickcluster_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// The server takes no time on the bubble's clock, so all that passes on it is the audit's waiting.
func TestAnAuditWaitsOnlyWhileAControllerMayYetAct(t *testing.T) {
	const (
		settle   = 8 * time.Second
		head     = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: suspect, "
		orphan   = head + "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: 0-0}]}"
		unserved = head + "ownerReferences: [{apiVersion: apps/v1beta1, kind: Deployment, name: old, uid: 0-0}]}"
		stuck    = head + "finalizers: [example.com/hold], deletionTimestamp: '2026-01-01T00:00:00Z'}"
	)
	for name, tc := range map[string]struct {
		manifest string
		// age is how long after now the audit starts, and collected how long after that the object is deleted.
		age, collected time.Duration
		want           []string
		waits          time.Duration
	}{
		"an owner that stays missing":        {manifest: orphan, want: []string{audit.OwnerMissing}, waits: settle},
		"an orphan that is collected soon":   {manifest: orphan, collected: time.Second, waits: settle / 4},
		"an orphan that is collected late":   {manifest: orphan, collected: settle - time.Second, waits: settle},
		"a version that is not served":       {manifest: unserved, want: []string{audit.OwnerVersionUnserved}},
		"a deletion that is stuck for hours": {manifest: stuck, age: 3 * time.Hour, want: []string{audit.DeletionBlocked}},
		"a deletion that is only late":       {manifest: stuck, age: 6 * time.Minute, want: []string{audit.DeletionBlocked}, waits: settle},
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster(t)
			namespace := c.Namespace(t)
			c.LoadIn(t, namespace, tc.manifest)
			configMaps, ctx := c.Resource(t, "v1", "ConfigMap", namespace), t.Context()
			t.Cleanup(func() { _ = configMaps.Delete(context.Background(), "suspect", metav1.DeleteOptions{}) })
			outside, now := testcluster.NewOutside(t), time.Now()
			client := func() (*live.Client, error) { return live.Connect(outside.Config(c.Config), "") }
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(now.Add(tc.age)))
				if tc.collected > 0 {
					time.AfterFunc(tc.collected, func() {
						outside.Do(func() {
							if err := configMaps.Delete(ctx, "suspect", metav1.DeleteOptions{}); err != nil {
								t.Error(err)
							}
						})
					})
				}
				start := time.Now()
				audited, err := engine.Audit(t.Context(), source.Source{Connect: client, Concurrency: 1}, engine.AuditRequest{
					Scope: engine.Scope{Namespace: namespace}, Settle: settle, Checks: audit.Options{StuckAfter: engine.DefaultStuckAfter},
				})
				if err != nil {
					t.Fatal(err)
				}
				var checks []string
				for _, f := range audited.Findings {
					checks = append(checks, f.Check)
				}
				if waited := time.Since(start); waited != tc.waits || !slices.Equal(checks, tc.want) {
					t.Errorf("found %v after %v, want %v after %v", checks, waited, tc.want, tc.waits)
				}
			})
		})
	}
}
