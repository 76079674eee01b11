package live_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

func fiveSecrets(t *testing.T) *fixture {
	return newFixture(t, numbered(5, func(name string) string { return object("Secret", name, "") }))
}

func TestAFaultThatPassesLeavesNoTraceAndOneThatLastsIsAGap(t *testing.T) {
	f := fiveSecrets(t)
	f.proxy.LimitPages(2)
	for name, fault := range map[string]faultproxy.Fault{
		"429": faultproxy.Throttle(1), "500": faultproxy.InternalError, "expired token": faultproxy.Expired,
		"cut stream": faultproxy.Cut(0.6), "cut connection": f.proxy.Sever(0.6),
	} {
		t.Log(name)
		f.inject(2, faultproxy.Request.Continues, fault)
		inv := f.read()
		f.wantGaps(inv)
		wantEqual(t, "Secrets", len(inv.OfKind(secrets)), 5)

		f.inject(-1, faultproxy.Request.Continues, fault)
		inv = f.readWith(live.Options{Kinds: only(secrets)})
		f.wantGaps(inv, "secrets: unavailable")
		wantEqual(t, "absence is proved", inv.ProvesAbsent(f.key(secrets, "n04")), false)
	}
}

func TestAListThatExpiresStartsAgain(t *testing.T) {
	f := fiveSecrets(t)
	f.proxy.LimitPages(2)
	f.inject(1, faultproxy.Request.Continues, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		f.delete("Secret", "n00")
		faultproxy.Expired(w, r, server)
	})
	wantEqual(t, "the first attempt is forgotten", f.read().ProvesAbsent(f.key(secrets, "n00")), true)
}

func TestPagesAskedForAheadAreOfOneMoment(t *testing.T) {
	f := fiveSecrets(t)
	f.proxy.LimitPages(2)
	pages := 0
	f.proxy.Inject(func(r faultproxy.Request) faultproxy.Fault {
		if !r.IsList() {
			return nil
		}
		if pages++; pages > 1 {
			return nil
		}
		// The first page breaks off after its token, which would skip n01 once the page is read again.
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			defer func() {
				testcluster.Eventually(t, func() error {
					if f.requests(faultproxy.Request.Continues) == 0 {
						return errors.New("the second page was not asked for ahead")
					}
					return nil
				})
				f.load(object("Secret", "a", ""))
			}()
			faultproxy.Cut(0.9)(w, r, server)
		}
	})
	inv := f.readWith(live.Options{Kinds: only(secrets)})
	f.wantGaps(inv)
	wantEqual(t, "Secrets", len(inv.OfKind(secrets)), 6)
}

func TestPagesThatAreNoLongerWantedAreAbandoned(t *testing.T) {
	f := fiveSecrets(t)
	f.proxy.LimitPages(2)
	asked, abandoned := make(chan struct{}), make(chan struct{})
	lists, later := 0, 0
	f.proxy.Inject(func(r faultproxy.Request) faultproxy.Fault {
		if !r.IsList() {
			return nil
		}
		if lists++; lists == 1 {
			return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				defer func() {
					<-asked
					f.load(object("Secret", "a", ""))
				}()
				faultproxy.Cut(0.9)(w, r, server)
			}
		}
		if !r.Continues() {
			return nil
		}
		if later++; later > 1 {
			return faultproxy.Before(func() {
				select {
				case <-abandoned:
				case <-time.After(30 * time.Second):
					t.Error("the page that followed the broken one is still asked for")
				}
			})
		}
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			defer close(abandoned)
			close(asked)
			faultproxy.Hang(w, r, server)
		}
	})
	f.wantGaps(f.readWith(live.Options{Kinds: only(secrets)}))
}

func TestThrottledDiscoveryIsNotWaitedForTwiceOver(t *testing.T) {
	f := fiveSecrets(t)
	f.inject(-1, of(""), faultproxy.Throttle(1))
	_, err := f.client.Read(t.Context(), live.Options{})
	wantEqual(t, "it is refused", err != nil, true)
	wantEqual(t, "requests, with client-go's own ten retries", f.requests(of("")), 11)
}

func TestRetryAfterIsWaitedFor(t *testing.T) {
	f := fiveSecrets(t)
	f.inject(1, of("secrets"), faultproxy.Throttle(1))
	start := time.Now()
	f.wantGaps(f.read())
	if waited := time.Since(start); waited < time.Second { // load can only lengthen it
		t.Errorf("asked again after %s", waited)
	}
}

func TestARequestThatNeverEndsIsATimeoutGap(t *testing.T) {
	f := fiveSecrets(t)
	for _, fault := range []faultproxy.Fault{faultproxy.Hang, faultproxy.Stall(0.5)} {
		f.as(f.cluster.Access)
		f.client.LimitSilence(300 * time.Millisecond)
		f.inject(-1, of("secrets"), fault)
		f.wantGaps(f.readWith(live.Options{Kinds: only(secrets)}), "secrets: timeout")
	}

	config := rest.CopyConfig(f.proxy.Config)
	config.Timeout = time.Second
	client, err := live.Connect(config, "")
	f.must(err)
	var inv *inventory.Inventory
	testcluster.Eventually(t, func() (err error) { // on a loaded machine discovery can time out too
		inv, err = client.Read(t.Context(), live.Options{Kinds: only(secrets)})
		return err
	})
	wantEqual(t, "gaps", inv.Gaps(), []inventory.Gap{{Resource: "secrets", Reason: inventory.Timeout, Message: "no answer within 1s"}})
}

func TestARunThatIsEndedKeepsWhatItHas(t *testing.T) {
	f := fiveSecrets(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.inject(-1, of("configmaps"), func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		cancel()
		faultproxy.Hang(w, r, server)
	})
	inv, err := f.client.Read(ctx, live.Options{Namespace: f.namespace, Concurrency: 1, Kinds: only(secrets, configMaps, schema.GroupKind{Kind: "Service"})})
	f.must(err)
	f.wantGaps(inv, "configmaps: timeout", "services: timeout")
	wantEqual(t, "Secrets", len(inv.OfKind(secrets)), 5)
}

func TestDiscoveryIsTriedAgainAndThenFailsTheRead(t *testing.T) {
	f := fiveSecrets(t)
	f.inject(2, of(""), faultproxy.Cut(0.5))
	f.wantGaps(f.read())
	for _, fault := range []faultproxy.Fault{faultproxy.InternalError, faultproxy.NoRoute} {
		f.inject(-1, of(""), fault)
		if _, err := f.client.Read(t.Context(), live.Options{}); err == nil || !strings.Contains(err.Error(), f.proxy.Config.Host) {
			t.Errorf("the error does not name the server: %v", err)
		}
	}
}

// deleteAndAwait removes a cluster-scoped object, and waits until discovery has forgotten its group.
func (f *fixture) deleteAndAwait(t testcluster.T, object, group string) {
	f.cluster.Delete(t, f.loaded.Get(t, object), metav1.DeletePropagationBackground)
	direct, err := live.Connect(f.cluster.Config, "")
	f.must(err)
	testcluster.Eventually(t, func() error {
		catalog, _, err := direct.Discover(t.Context())
		if catalog.GroupFailed(group) || slices.ContainsFunc(catalog.Resources(), func(r *inventory.Resource) bool { return r.Group == group }) {
			return fmt.Errorf("%s is still in discovery", group)
		}
		return err
	})
}

func TestADeadAggregatedAPIIsAGap(t *testing.T) {
	f := newFixture(t, `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.dead.example}
spec: {group: dead.example, version: v1, groupPriorityMinimum: 100, versionPriority: 1, service: {namespace: default, name: gone}}`)
	defer f.deleteAndAwait(t, "APIService/v1.dead.example", "dead.example")
	for _, fault := range []faultproxy.Fault{nil, faultproxy.PlainJSON} {
		f.inject(-1, of(""), fault)
		testcluster.Eventually(t, func() error {
			if !f.read().Catalog.GroupFailed("dead.example") {
				return fmt.Errorf("dead.example has not failed")
			}
			return nil
		})
		f.wantGaps(f.read(), "*.dead.example: unavailable")
	}
}

func TestACRDDeletedDuringTheScanProvesNothing(t *testing.T) {
	f := newFixture(t, crd("brief.example", "Mayfly", "v1"))
	mayflies := schema.GroupKind{Group: "brief.example", Kind: "Mayfly"}
	f.inject(-1, of("mayflys.brief.example"), once(func() {
		f.deleteAndAwait(t, "CustomResourceDefinition/mayflys.brief.example", mayflies.Group)
	}))
	inv := f.readWith(live.Options{Kinds: only(mayflies)})
	f.wantGaps(inv, "mayflys.brief.example: unavailable")
	wantEqual(t, "absence is proved", inv.ProvesAbsent(f.key(mayflies, "a")), false)
}
