package finding

import (
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Remedy is "kubectl owner VERB TYPE/NAME -n NAMESPACE FLAG…", quoted for a shell.
func Remedy(verb string, o *inventory.Object, flags ...string) string {
	return text.Command(slices.Concat([]string{"kubectl", "owner", verb}, o.Ref().Args(), flags)...)
}
