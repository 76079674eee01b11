// Package helm decides what Helm would delete, and how to stop it deleting what
// belongs to another release. Helm records ownership twice, in an object's
// annotations and in each revision's manifest, and deletes by the manifest alone.
//
// It does no I/O, and imports only the value packages: inventory, finding, plan,
// graph and text, with rbac and the controllers' values. It does not import Helm.
package helm
