package live

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// list returns the query's objects. With an error, they are those of the pages that were read.
func (c *Client) list(ctx context.Context, q query) ([]*inventory.Object, error) {
	p := &pager{Client: c, q: q, inFlight: make(chan struct{}, pagesAtOnce), abandon: func() {}}
	defer func() { p.abandon() }()
	defer c.noteListed(q.resource.GroupKind())
	var pages [][]*inventory.Object
	request := p.from(ctx, "")
	for restarts := 0; ; {
		<-request.done
		if (apierrors.IsResourceExpired(request.err) || apierrors.IsGone(request.err)) && restarts < listRestarts {
			// The server offers a token to go on with, but the pages would be of different moments.
			restarts++
			q.count(-len(slices.Concat(pages...)))
			pages, request = nil, p.from(ctx, "")
			continue
		}
		if request.err != nil {
			return slices.Concat(pages...), request.err
		}
		pages = append(pages, request.objects)
		q.count(len(request.objects))
		switch {
		case request.next == "":
			return slices.Concat(pages...), nil
		case request.next == request.token:
			return slices.Concat(pages...), errors.New("the server sends the same page again and again")
		// A page that was read twice may have led to another token the first time.
		case request.ahead != nil && request.ahead.token == request.next:
			request = request.ahead
		default:
			request = p.from(ctx, request.next)
		}
	}
}

func (c *Client) noteListed(kind schema.GroupKind) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed[kind] = time.Now()
}

// ListedAt is a time by which every list of that kind so far had been taken. It is zero if there was none.
func (c *Client) ListedAt(kind schema.GroupKind) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.listed[kind]
}

// pager requests the pages of one list.
type pager struct {
	*Client
	q        query
	inFlight chan struct{}
	// abandon ends the requests for pages that are no longer wanted.
	abandon context.CancelFunc
}

// from starts a chain of requests, in place of the last.
func (p *pager) from(ctx context.Context, token string) *pageRequest {
	p.abandon()
	ctx, p.abandon = context.WithCancel(ctx)
	return p.request(ctx, token)
}

// pageRequest is a page on its way. Only token may be read before done is closed.
type pageRequest struct {
	token string
	done  chan struct{}
	page
	err error
	// ahead is the request for the next page, if it is in line already.
	ahead *pageRequest
}

// request starts to read a page. Its continue token comes before its items, so the
// next page gets in line at once, which hides a round trip and lets both be decoded together.
func (p *pager) request(ctx context.Context, token string) *pageRequest {
	c, q := p.Client, p.q
	accept, size := q.paging()
	parameters := url.Values{"limit": {strconv.Itoa(size)}}
	for name, value := range map[string]string{"labelSelector": q.labels, "fieldSelector": q.fields, "continue": token} {
		if value != "" {
			parameters.Set(name, value)
		}
	}
	address := q.address(c.base, "")
	address.RawQuery = parameters.Encode()

	r := &pageRequest{token: token, done: make(chan struct{})}
	wire := newWireDecoder(q.kind())
	wire.reduce = q.reduceData
	wire.continues = func(next string) {
		if r.ahead == nil && next != token {
			r.ahead = p.request(ctx, next)
		}
	}
	go func() {
		defer close(r.done)
		p.inFlight <- struct{}{}
		defer func() { <-p.inFlight }()
		r.err = c.fetch(ctx, address, accept, func(body answer) (err error) {
			if body.protobuf && accept != runtime.ContentTypeJSON {
				r.page, err = wire.page(body)
			} else {
				r.page, err = q.jsonPage(body)
			}
			return err
		})
	}()
	return r
}
