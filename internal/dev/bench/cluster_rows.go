package main

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

const (
	plugin = "kubectl-owner"
	peer   = "kubectl-check-ownerreferences"
)

func (b *bench) linkTo(cluster *testcluster.Cluster) *faultproxy.Link {
	return faultproxy.StartLink(b, cluster.Access, 50*time.Millisecond, 100e6)
}

func (b *bench) loopback() {
	audit, other := b.auditBesideFloor("audit -A on loopback", b.cluster().Access, 5)
	atMost("peak memory in MB", audit.memory(), 1, 65)
	atMost("memory over the peer's", audit.memory(), other.memory(), 1.0/6)

	b.collectGarbage(b.cluster())
	before := b.serverCounters()
	audit.run()
	after := b.serverCounters()
	fmt.Printf("  one audit: %.0f requests, %.2f s of the API server's CPU\n", after.requests-before.requests, after.cpu-before.cpu)
}

func (b *bench) slowLink() {
	link := b.linkTo(b.cluster())
	audit, _ := b.auditBesideFloor("audit -A over 50 ms and 100 Mbit/s", link.Access, 8)
	before := link.Downloaded()
	audit.run()
	fmt.Printf("  one audit: %.1f MB downloaded\n", float64(link.Downloaded()-before)/1e6)
}

func (b *bench) auditBesideFloor(title string, access testcluster.Access, timesThePeer float64) (audit, other *contender) {
	shell := access.Shell(b)
	plain, zipped := b.floor("floor without gzip", access, false), b.floor("floor with gzip", access, true)
	// Exit code 0 at this level says that everything was read, and nothing was found.
	audit = b.command("audit -A", shell, plugin, "audit", "-A", "--fail-on=warning")
	uncompressed := b.command("audit -A --disable-compression", shell, plugin, "audit", "-A", "--fail-on=warning", "--disable-compression")
	other = b.ifInstalled(shell, peer)
	b.raceOn(b.cluster(), title, zipped, audit, plain, uncompressed, other)
	// Compressing is the server's work, so each audit is held to the floor that asks the same of it.
	atMost("time over the floor, both with gzip", audit.time(), zipped.time(), 1.15)
	atMost("time over the floor, both without", uncompressed.time(), plain.time(), 1.15)
	atMost("time over the peer's", audit.time(), other.time(), 1/timesThePeer)
	return audit, other
}

// listable returns the resources of a cluster that hold objects.
func (b *bench) listable(cluster *testcluster.Cluster) (resources []*inventory.Resource) {
	client, err := live.Connect(cluster.Config, "")
	must(b, err)
	catalog, _, err := client.Discover(b.Context())
	must(b, err)
	for _, r := range catalog.Resources() {
		if r.Supports("list", "delete") {
			resources = append(resources, r)
		}
	}
	return resources
}

// floor lists all metadata at once, unpaged, and discards it. It pays for no start-up,
// discovery or handshake, and with gzip it does not even unzip.
func (b *bench) floor(name string, access testcluster.Access, gzip bool) *contender {
	config := rest.CopyConfig(access.Config)
	config.DisableCompression = true
	client, err := rest.HTTPClientFor(config)
	must(b, err)
	header := http.Header{"Accept": {"application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}}
	if gzip {
		header.Set("Accept-Encoding", "gzip")
	}
	resources := b.listable(b.cluster())
	listAll := func() error {
		var lists errgroup.Group
		for _, r := range resources {
			path := "/apis/" + r.Preferred().GroupVersion().String()
			if r.Group == "" {
				path = "/api/v1"
			}
			lists.Go(func() error {
				return b.send(client, http.MethodGet, config.Host+path+"/"+r.Plural, header, nil, io.Discard)
			})
		}
		return lists.Wait()
	}
	testcluster.Eventually(b, listAll) // until the server's caches are full
	return timed(name, func() { must(b, listAll()) })
}

func (b *bench) send(client *http.Client, method, address string, header http.Header, body io.Reader, answer io.Writer) error {
	request, err := http.NewRequestWithContext(b.Context(), method, address, body)
	if err != nil {
		return err
	}
	request.Header = header.Clone()
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated {
		return fmt.Errorf("%s %s: %s", method, address, response.Status)
	}
	_, err = io.Copy(answer, response.Body)
	return err
}

type counters struct{ requests, cpu float64 }

func (b *bench) serverCounters() counters {
	metrics := b.cluster().Shell(b).Exits(b, 0, "kubectl", "get", "--raw", "/metrics").Stdout
	sum := func(series string) (total float64) {
		for _, match := range regexp.MustCompile(`(?m)^`+series+` (\S+)$`).FindAllStringSubmatch(metrics, -1) {
			value, err := strconv.ParseFloat(match[1], 64)
			must(b, err)
			total += value
		}
		return total
	}
	return counters{sum(`apiserver_request_total\{.*verb="(?:GET|LIST)".*\}`), sum(`process_cpu_seconds_total`)}
}

func (b *bench) oneNamespace() {
	// "No slower" has to allow for the noise of a run that takes a fraction of a second.
	const noise = 1.1
	deployments, err := b.cluster().Resource(b, "apps/v1", "Deployment", firstNamespace).List(b.Context(), metav1.ListOptions{Limit: 1})
	must(b, err)
	target := "deployment/" + deployments.Items[0].GetName()
	for _, args := range [][]string{{"audit"}, {"tree", target}, {"impact", target}} {
		among := func(cluster *testcluster.Cluster, objects int) *contender {
			b.floor("", cluster.Access, false) // to wait for the caches
			return b.command(fmt.Sprintf("among %d objects", objects), cluster.Shell(b), plugin, append(args, "-n", firstNamespace)...)
		}
		few, many := among(b.smallCluster(), b.objects/10), among(b.cluster(), b.objects)
		b.race(args[0]+" in one namespace", few, many)
		atMost("time among ten times as many", many.time(), few.time(), noise)
	}
}
