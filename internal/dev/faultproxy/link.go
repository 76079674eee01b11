package faultproxy

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// Link relays TCP with a delay and a cap on bandwidth, which all its connections share. TLS
// passes through untouched, so it costs little CPU. It does not model loss or slow start.
type Link struct {
	testcluster.Access
	up, down direction
}

// direction is one way of the link: bytes queue for the wire, and then travel.
type direction struct {
	delay         time.Duration
	bitsPerSecond int64
	bytes         atomic.Int64

	mu   sync.Mutex
	free time.Time // when the wire will have sent all that is queued
}

// StartLink runs a link until t ends.
func StartLink(t testcluster.T, upstream testcluster.Access, roundTrip time.Duration, bitsPerSecond int64) *Link {
	t.Helper()
	target, err := url.Parse(upstream.Config.Host)
	must(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	l := &Link{
		Access: redirect(t, upstream, "https://"+listener.Addr().String(), upstream.Config.CAData),
		up:     direction{delay: roundTrip / 2, bitsPerSecond: bitsPerSecond},
		down:   direction{delay: roundTrip / 2, bitsPerSecond: bitsPerSecond},
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(t.Context(), "tcp", target.Host)
			if err != nil {
				_ = client.Close()
				continue
			}
			go l.up.relay(client, server)
			go l.down.relay(server, client)
		}
	}()
	return l
}

// Downloaded is how many bytes the server has sent over the link.
func (l *Link) Downloaded() int64 { return l.down.bytes.Load() }

type packet struct {
	data    []byte
	arrives time.Time
}

func (d *direction) relay(from, to net.Conn) {
	travelling := make(chan packet, 4096)
	go func() {
		defer func() { _ = to.Close() }()
		for p := range travelling {
			time.Sleep(time.Until(p.arrives))
			if _, err := to.Write(p.data); err != nil {
				_ = from.Close() // which ends the loop below, and so this one
			}
		}
	}()
	defer close(travelling)
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			sent := d.send(time.Now(), n)
			travelling <- packet{append([]byte(nil), buffer[:n]...), sent.Add(d.delay)}
			// A router's buffer holds about one round trip's worth; past that the sender waits.
			time.Sleep(time.Until(sent) - 2*d.delay)
		}
		if err != nil {
			return
		}
	}
}

// send queues bytes for the wire, and returns when the last of them will have left.
func (d *direction) send(now time.Time, bytes int) time.Time {
	d.bytes.Add(int64(bytes))
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.free.Before(now) {
		d.free = now
	}
	d.free = d.free.Add(time.Duration(int64(bytes) * 8 * int64(time.Second) / d.bitsPerSecond))
	return d.free
}
