//go:build backends

package e2e

import "testing"

// Helm 4.0 comes only from conda-forge, which make test must do without.
func TestHelm40DeletesWhatChangesItsAPIVersion(t *testing.T) {
	testChangedAPIVersion(newSite(t, "helm4.0"), true)
}
