// Package e2e holds protection to a real API server and the real controllers. It has only tests.
package e2e
