package cli

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
)

// addVerbosityFlag adds kubectl's -v, which turns client-go's log on.
func addVerbosityFlag(flags *pflag.FlagSet) {
	flags.FuncP("v", "v", "Log level, as in kubectl: 6 shows each request", func(value string) error {
		if err := new(klog.Level).Set(value); err != nil { // sets the process's level
			return fmt.Errorf("%q is not a number", value)
		}
		if klog.V(1).Enabled() {
			klog.SetLogFilter(redactor{})
			klog.ClearLogger()
		}
		return nil
	})
}

// redactor keeps out of the log what client-go would write there: from level 8 the bodies, which
// hold Secrets' values, and a password in the server's address. client-go masks tokens itself.
type redactor struct{}

var userInURL = regexp.MustCompile(`://[^/\s]*@`)

func (redactor) Filter(args []any) []any { return args }

func (redactor) FilterF(format string, args []any) (string, []any) { return format, args }

func (redactor) FilterS(message string, keysAndValues []any) (string, []any) {
	redacted := slices.Clone(keysAndValues)
	for i := 1; i < len(redacted); i += 2 {
		if redacted[i-1] == "body" {
			redacted[i] = "<masked>"
		} else if value, isText := redacted[i].(string); isText {
			redacted[i] = userInURL.ReplaceAllString(value, "://<masked>@")
		}
	}
	return message, redacted
}
