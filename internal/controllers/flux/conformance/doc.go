// Package conformance holds the built plugin to the real kustomize-controller and helm-controller. It has only tests,
// which need the build tag controllers.
package conformance
