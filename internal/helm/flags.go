package helm

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// Client is the helm that will run an operation, and how.
type Client struct {
	// Version returns nil if it is not known. It is called only where the version matters, and may itself be nil.
	Version func() *version.Version
	// Flags are those of the command, if KnowsFlags.
	Flags      []string
	KnowsFlags bool
	// Namespace, if set, is the one that it gives to objects with none. Only a controller that embeds Helm sets it.
	Namespace string
}

func (c Client) version() *version.Version {
	if c.Version == nil {
		return nil
	}
	return c.Version()
}

// flag reads the last of the boolean flags with those names.
func (c Client) flag(names ...string) (on, given bool) {
	for _, word := range slices.Backward(c.Flags) {
		if name, value, hasValue := strings.Cut(word, "="); slices.Contains(names, name) {
			on, err := strconv.ParseBool(value)
			return on || !hasValue, err == nil || !hasValue
		}
	}
	return false, false
}

func (c Client) has(names ...string) bool {
	on, _ := c.flag(names...)
	return on
}

// comparesVersions holds for Helm 4.0.0 to 4.1.0, which take an object at another apiVersion for another
// object: an upgrade applies the new one and then deletes the old, which is the same. An unknown Helm may be one of them.
func (c Client) comparesVersions() bool {
	v := c.version()
	return v == nil || v.Major() == 4 && v.LessThan(version.MustParseGeneric("4.1.1"))
}

// By is the operation as that client runs it.
func (op Operation) By(client Client) Operation {
	if op.client = client; client.has("--no-hooks") {
		op.to.Hooks = nil
	}
	return op
}
