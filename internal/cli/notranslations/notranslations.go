// Package notranslations keeps kubectl's packages from loading their translations, which they do as they
// are initialised, for help that the plugins never show. Importing it is enough: Go initialises the
// packages that are ready in the order of their paths, so this one comes before any under k8s.io.
package notranslations

import "k8s.io/kubectl/pkg/util/i18n"

func init() {
	_ = i18n.SetLoadTranslationsFunc(func() error { return nil }) // if too late, only time is lost
}
