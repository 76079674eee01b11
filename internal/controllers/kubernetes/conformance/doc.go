// Package conformance holds only tests. They compare what the model predicts with what the whole of
// kube-controller-manager then does.
package conformance
