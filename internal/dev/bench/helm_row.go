package main

import (
	"io"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
)

// helm compares what Helm's checks add to an audit with the time to fetch the records.
func (b *bench) helm() {
	cluster := b.seedReleases()
	b.helmBesideFetch("Helm's checks on loopback", cluster, cluster.Access)
	b.helmBesideFetch("Helm's checks over 50 ms and 100 Mbit/s", cluster, b.linkTo(cluster).Access)
}

func (b *bench) helmBesideFetch(title string, cluster *testcluster.Cluster, access testcluster.Access) {
	var checks []string
	for _, check := range helm.Checks {
		checks = append(checks, check.Name)
	}
	audit := []string{"audit", "-A", "--fail-on=warning"}
	with := b.command("audit -A", access.Shell(b), plugin, audit...)
	without := b.command("audit -A without them", access.Shell(b), plugin, append(audit, "--skip", strings.Join(checks, ","))...)
	zipped := b.fetchRecords("the records, as Helm asks for them", access, "gzip")
	plain := b.fetchRecords("the records without gzip", access, "identity")
	b.raceOn(cluster, title, with, without, zipped, plain)
	atMost("time added over Helm's fetch", with.time()-without.time(), zipped.time(), 1)
}

// fetchRecords lists the records at once and discards them, neither unzipped nor decoded.
func (b *bench) fetchRecords(name string, access testcluster.Access, encoding string) *contender {
	client, err := rest.HTTPClientFor(access.Config)
	must(b, err)
	address := access.Config.Host + "/api/v1/secrets?labelSelector=" + helm.RecordSelector.String()
	header := http.Header{"Accept": {runtime.ContentTypeProtobuf}, "Accept-Encoding": {encoding}}
	return timed(name, func() { must(b, b.send(client, http.MethodGet, address, header, nil, io.Discard)) })
}
