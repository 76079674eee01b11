package live

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// ErrNotServed says that the server has no such resource. Unlike apierrors.IsNotFound,
// it says nothing of an object.
var ErrNotServed = errors.New("the server does not serve this resource, or no longer does")

type noAnswerError struct{ waited time.Duration }

func (e noAnswerError) Error() string { return fmt.Sprintf("no answer within %s", e.waited) }
func (noAnswerError) Unwrap() error   { return context.DeadlineExceeded }

// finalError is a failure that another attempt would only repeat.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// timeouts are how long a request is waited for, and how often it is tried.
type timeouts struct {
	request   time.Duration // for a whole request; 0 leaves it to silence
	silence   time.Duration // without a byte
	attempts  int
	backoff   time.Duration // before the second attempt; it triples after each
	throttled time.Duration // for one request that is told to wait
}

var defaultTimeouts = timeouts{
	silence:   time.Minute, // when the API server itself gives up
	attempts:  4,
	backoff:   100 * time.Millisecond,
	throttled: 30 * time.Second,
}

func (p timeouts) retry(ctx context.Context, attempt func() error) error {
	for {
		start := time.Now()
		err := attempt()
		if err == nil || ctx.Err() != nil || !mayPass(err) {
			return err
		}
		pause := p.backoff
		if seconds, _ := apierrors.SuggestsClientDelay(err); seconds > 0 && apierrors.IsTooManyRequests(err) {
			// Being told to wait is no failure, so it spends time rather than attempts.
			// The attempt's own time counts, since in discovery client-go waits too.
			pause = time.Duration(seconds) * time.Second
			p.throttled -= pause + time.Since(start)
		} else {
			asked := time.Duration(max(seconds, 0)) * time.Second
			pause = max(pause, asked)
			p.throttled -= asked
			p.attempts--
			p.backoff *= 3
		}
		if p.attempts == 0 || p.throttled < 0 {
			return err
		}
		select {
		case <-time.After(wait.Jitter(pause, 0.2)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// mayPass reports whether another attempt is worth making. One that timed out is not
// repeated: the server may still be working on it.
func mayPass(err error) bool {
	if status, refused := errors.AsType[*apierrors.StatusError](err); refused {
		code := status.ErrStatus.Code
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError && !timedOut(err)
	}
	_, final := errors.AsType[finalError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	// client-go gives no type to an auth plugin's failure, and the plugin may prompt.
	noCredentials := strings.Contains(err.Error(), "getting credentials")
	return !final && !untrusted && !noCredentials && !timedOut(err) && !errors.Is(err, ErrNotServed)
}

func timedOut(err error) bool {
	network, failed := errors.AsType[net.Error](err)
	return failed && network.Timeout() || apierrors.IsTimeout(err) ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// GapOf is the gap left by a request for that resource that failed.
func GapOf(resource, namespace string, err error) inventory.Gap {
	gap := inventory.Gap{Resource: resource, Namespace: namespace, Reason: inventory.Unavailable, Message: err.Error()}
	if request, ok := errors.AsType[*url.Error](err); ok {
		gap.Message = request.Err.Error() // without the address and its continue token
	}
	_, own := errors.AsType[noAnswerError](err)
	switch {
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		gap.Reason = inventory.Forbidden
	case !own && (errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)):
		gap.Reason, gap.Message = inventory.Timeout, "time ran out before it was read"
	case timedOut(err):
		gap.Reason = inventory.Timeout
	}
	return gap
}
