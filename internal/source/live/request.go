package live

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// answer is the body of a successful response.
type answer struct {
	io.Reader
	protobuf bool
}

// fetch sends a GET and hands the answer to read, again if the failure may pass.
func (c *Client) fetch(ctx context.Context, address *url.URL, accept string, read func(answer) error) error {
	turns := c.currentTurns()
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return c.timeouts.retry(ctx, func() error { return c.fetchOnce(ctx, address, accept, read) })
}

func (c *Client) fetchOnce(ctx context.Context, address *url.URL, accept string, read func(answer) error) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit, heard := c.timeouts.request, func() {}
	if limit == 0 {
		limit = c.timeouts.silence
	}
	watchdog := time.AfterFunc(limit, func() { cancel(noAnswerError{limit}) })
	defer watchdog.Stop()
	if c.timeouts.request == 0 {
		heard = func() { watchdog.Reset(limit) }
	}
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", accept)
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return refusal(response)
	}
	body := &watchedReader{response.Body, heard}
	if err := read(answer{body, strings.HasPrefix(response.Header.Get("Content-Type"), runtime.ContentTypeProtobuf)}); err != nil {
		return err
	}
	// Reading to the end checks gzip's sum, and lets the connection be used again.
	_, err = io.Copy(io.Discard, body)
	return err
}

type watchedReader struct {
	io.Reader
	heard func()
}

func (r *watchedReader) Read(p []byte) (int, error) {
	r.heard()
	return r.Reader.Read(p)
}

// refusal turns a failed response into the error that client-go would give. A body
// that is not a Status is left out: it is some proxy's page.
func refusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the code alone will do
	var status metav1.Status
	if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &status); err != nil || status.Message == "" {
		status = metav1.Status{Message: fmt.Sprintf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))}
	}
	status.Code = int32(response.StatusCode)
	if status.Details == nil {
		status.Details = &metav1.StatusDetails{}
	}
	if seconds, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); err == nil {
		status.Details.RetryAfterSeconds = int32(seconds)
	}
	// Only a 404 that names the object says that it is absent. A bare one comes from
	// a deleted CRD, a server that is still starting, or a proxy.
	if response.StatusCode == http.StatusNotFound && status.Details.Name == "" {
		return ErrNotServed
	}
	return &apierrors.StatusError{ErrStatus: status}
}
