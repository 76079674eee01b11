// Package conformance has the real CloudNativePG and cert-manager judge their built-in rules. It holds only tests.
// Cluster API and Metal3 judge theirs in the tests of pivot-prepare, which run them already.
package conformance
