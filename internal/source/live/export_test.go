package live

import "time"

// Hurry shortens the pauses between attempts.
func (c *Client) Hurry() {
	c.timeouts.backoff, c.timeouts.throttled = time.Millisecond, 2900*time.Millisecond
}

// LimitSilence shortens the wait for a request that has no timeout of its own.
func (c *Client) LimitSilence(limit time.Duration) { c.timeouts.silence = limit }
