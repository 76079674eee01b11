package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

const faults = 200

// findings times an audit of the cluster as real ones are, with something wrong in each namespace.
func (b *bench) findings() {
	longAgo := time.Now().Add(-3 * time.Hour).UTC().Format(time.RFC3339)
	lasting := []string{
		fmt.Sprintf(`"deletionTimestamp":%q,"deletionGracePeriodSeconds":0,"finalizers":["example.com/cleanup"]`, longAgo),
		`"ownerReferences":[{"apiVersion":"apps/v1beta2","kind":"Deployment","name":"old","uid":"0-0"}]`,
	}
	missing := []string{`"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"gone","uid":"0-0"}]`}
	cluster, link := b.cluster(), b.linkTo(b.cluster())
	for _, way := range []struct {
		title  string
		access testcluster.Access
	}{{"on loopback", cluster.Access}, {"over 50 ms and 100 Mbit/s", link.Access}} {
		shell := way.access.Shell(b)
		args := []string{"audit", "-A", "--fail-on=never"}

		b.plant(longAgo, lasting)
		floor, audit := b.floor("floor with gzip", way.access, true), b.command("audit -A", shell, plugin, args...)
		b.raceOn(cluster, fmt.Sprintf("audit -A %s, with %d findings that no lag explains", way.title, faults), floor, audit)
		atMost("time over the floor", audit.time(), floor.time(), 1.3)

		b.plant(longAgo, missing)
		audit, other := b.command("audit -A", shell, plugin, args...), b.ifInstalled(shell, peer)
		b.raceOn(cluster, fmt.Sprintf("audit -A %s, with %d missing owners", way.title, faults), audit, other)
		atMost("time over the peer's", audit.time(), other.time(), 1.0/4)
	}
	b.plant(longAgo, nil)
}

// plant writes the faulty objects, which take turns at those fields of their metadata, and waits until an audit finds them all.
// They go straight into etcd, since the API server sets a deletion's time itself.
func (b *bench) plant(created string, metadata []string) {
	entries, want := make([]entry, faults), 0
	for i := range entries {
		namespace, fault := fmt.Sprintf("team-%04d", i%(b.objects/objectsPerNamespace)), `"generation":1`
		if len(metadata) > 0 {
			fault, want = metadata[i%len(metadata)], faults
		}
		entries[i] = entry{
			Key: fmt.Appendf(nil, "/registry/cache.example.com/backups/%s/faulty-%d", namespace, i),
			Value: fmt.Appendf(nil, `{"apiVersion":"cache.example.com/v1","kind":"Backup","metadata":{"namespace":%q,"name":"faulty-%d","uid":"f-%[2]d","creationTimestamp":%q,%s}}`,
				namespace, i, created, fault),
		}
	}
	etcd{b, b.cluster().EtcdURL()}.put(entries)
	testcluster.Eventually(b, func() error {
		found := b.cluster().Shell(b).Run(b, plugin, "audit", "-A", "--settle=0", "-o", "jsonpath={.findings[*].check}").Stdout
		if got := len(strings.Fields(found)); got != want {
			return fmt.Errorf("an audit has %d findings, not %d", got, want)
		}
		return nil
	})
}
