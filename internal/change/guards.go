package change

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// guardLife is how long one look-up answers for other writes. It is about the
// time that a write can spend in flight anyway.
const guardLife = 100 * time.Millisecond

// guards checks conditions on other objects, for one run.
type guards struct {
	client *Client
	// slow says that the last look-up took so long that one made ahead of its write would expire.
	slow atomic.Bool

	mu     sync.Mutex
	latest map[plan.Guard]*verdict
}

type verdict struct {
	mu    sync.Mutex
	asked time.Time
	err   error
}

func newGuards(client *Client) *guards {
	return &guards{client: client, latest: map[plan.Guard]*verdict{}}
}

// checkAll asks once more if the first answers have waited long for the last, as under a 429.
func (g *guards) checkAll(ctx context.Context, all []plan.Guard) error {
	for range 2 {
		start := time.Now()
		for _, guard := range all {
			if err := g.check(ctx, guard); err != nil {
				return err
			}
		}
		if len(all) < 2 || time.Since(start) < time.Second {
			break
		}
	}
	return nil
}

func (g *guards) check(ctx context.Context, guard plan.Guard) error {
	fresh := time.Now().Add(-guardLife)
	g.mu.Lock()
	v := g.latest[guard]
	if v == nil {
		v = &verdict{}
		g.latest[guard] = v
	}
	g.mu.Unlock()

	v.mu.Lock()
	defer v.mu.Unlock()
	if v.asked.Before(fresh) {
		v.asked = time.Now()
		if guard.Selector == "" {
			v.err = g.named(ctx, guard)
		} else {
			v.err = g.noneMatch(ctx, guard)
		}
		g.slow.Store(time.Since(v.asked) > guardLife/2)
	}
	return v.err
}

func (g *guards) named(ctx context.Context, guard plan.Guard) error {
	live, err := g.client.get(ctx, guard.Object, metadataOnly)
	switch {
	case err != nil:
		return fmt.Errorf("cannot check %s: %w", guard.Object, err)
	case guard.Absent && live != nil:
		return skip("%s", guard.Otherwise)
	case guard.Absent:
		return nil
	case live == nil:
		return skip("%s no longer exists", guard.Object)
	case live.UID != guard.Object.UID:
		return skip("%s was deleted and created again, with UID %s", guard.Object, live.UID)
	case live.DeletionTimestamp != nil:
		return skip("%s is being deleted", guard.Object)
	default:
		return nil
	}
}

func (g *guards) noneMatch(ctx context.Context, guard plan.Guard) error {
	request, err := g.client.request(ctx, http.MethodGet, guard.Object)
	if err != nil {
		return err
	}
	var list metav1.PartialObjectMetadataList
	body, err := send(ctx, request.Param("labelSelector", guard.Selector), metadataList)
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	switch {
	case err != nil:
		return fmt.Errorf("cannot check for a %s with %s: %w", guard.Object.Kind, guard.Selector, err)
	case len(list.Items) > 0:
		return skip("%s", guard.Otherwise)
	default:
		return nil
	}
}
