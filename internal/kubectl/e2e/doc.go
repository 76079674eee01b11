// Package e2e holds `kubectl owner preview` to what the real kubectl and Kubernetes' controllers then do. It has only tests.
package e2e
