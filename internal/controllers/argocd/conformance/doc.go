// Package conformance holds the rules of package argocd to the real Argo CD. It has only tests, with the build tag controllers.
package conformance
