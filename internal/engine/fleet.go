package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// stalledAfter is how long a cluster may send nothing before the next one starts beside it.
const stalledAfter = 5 * time.Second

// FleetRequest says how to audit several clusters.
type FleetRequest struct {
	Clusters int
	// Parallel is how many to read at once.
	Parallel int
	// Audit audits one of them, and calls alive whenever that answers.
	Audit func(i int, alive func())
}

// AuditFleet gives each cluster its turn, so that the last one starts by half the time that ctx leaves.
func AuditFleet(ctx context.Context, fleet FleetRequest) error {
	wait := stalledAfter
	if deadline, limited := ctx.Deadline(); limited {
		rounds := (fleet.Clusters-1)/fleet.Parallel + 1
		wait = min(wait, time.Until(deadline)/time.Duration(2*rounds))
	}
	takeTurns(fleet.Clusters, fleet.Parallel, wait, fleet.Audit)
	return source.Interruption(ctx)
}

// Unaudited is the answer for a source that gave nothing: one gap. The cluster is nil for a dump.
func Unaudited(cluster *inventory.Cluster, request AuditRequest, cause error) *Audited {
	inv := inventory.New(time.Now())
	inv.Cluster = cluster
	gap := live.GapOf("*", "", cause)
	if errors.Is(cause, inventory.ErrNotFound) {
		gap.Reason = inventory.NotCollected
	}
	return &Audited{Answer: answerOn(inv, nil, gap), NotExcluded: request.Exclude, Failed: true}
}

// takeTurns runs n jobs, at most limit at once. A job that has not called alive for
// stalledAfter runs on, but no longer counts: it is waiting, not working.
func takeTurns(n, limit int, stalledAfter time.Duration, job func(i int, alive func())) {
	turns := make(chan struct{}, min(limit, n))
	var running sync.WaitGroup
	for i := range n {
		turns <- struct{}{}
		running.Go(func() {
			yield := sync.OnceFunc(func() { <-turns })
			defer yield()
			stalled := time.AfterFunc(stalledAfter, yield)
			defer stalled.Stop()
			job(i, func() { stalled.Reset(stalledAfter) })
		})
	}
	running.Wait()
}
