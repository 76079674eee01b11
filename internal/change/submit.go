package change

import (
	"context"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// longestThrottle bounds the waits of one write that the server keeps turning away.
const longestThrottle = 30 * time.Second

// submission is a request that writes.
type submission struct {
	verb                string
	object              inventory.Ref
	contentType, accept string
	body                []byte
}

// submit sends a write, and again only after a 429 or a refusal, which store nothing. client-go would
// also repeat one that may have landed, and would not ask the guards first.
func (w *write) submit(ctx context.Context, s submission) ([]byte, error) {
	for start := time.Now(); ; {
		request, err := w.prepare(ctx, s)
		if err != nil {
			return nil, err
		}
		w.sent = true
		// Cancelling a write in flight would only hide its outcome.
		answer, err := send(context.WithoutCancel(ctx), request.MaxRetries(0), s.accept)
		// An undo has just removed the guard, and the server takes a moment to notice.
		lifted := w.Reverts != 0 && len(w.Needs) > 0 && !w.dryRun() && apierrors.IsForbidden(err) && guard.Said(err.Error())
		if !apierrors.IsTooManyRequests(err) && !lifted {
			return answer, err
		}
		w.sent = false
		seconds, _ := apierrors.SuggestsClientDelay(err)
		pause := time.Duration(max(seconds, 1)) * time.Second
		if time.Since(start)+pause > longestThrottle {
			return nil, err
		}
		select {
		case <-time.After(wait.Jitter(pause, 0.2)):
		case <-ctx.Done():
		}
		if err := w.mayGoOn(ctx); err != nil {
			return nil, err
		}
	}
}

func (w *write) submitAndParse(ctx context.Context, s submission) (*stored, error) {
	answer, err := w.submit(ctx, s)
	if err != nil {
		return nil, err
	}
	return parseStored(answer)
}

// prepare is the last step before any request that writes. It asks again of guards that aged while the change waited.
func (w *write) prepare(ctx context.Context, s submission) (*rest.Request, error) {
	request, err := w.client.request(ctx, s.verb, s.object)
	if err != nil {
		return nil, err
	}
	if err := w.begin(ctx); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, skip(interrupted)
	}
	request.SetHeader("Content-Type", s.contentType).Body(s.body)
	if s.verb == http.MethodDelete { // whose options are in its body
		return request, nil
	}
	if w.dryRun() {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return request.Param("fieldManager", fieldManager), nil
}
