package testcluster

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const ownNetworkVariable = "TESTCLUSTER_OWN_NETWORK"

// InOwnNetwork runs body in a network namespace that has only loopback, for a test of programs that
// listen on every address or would dial out. It needs Linux, and the right to make a user namespace.
//
// It starts the test binary again for this one test, which must be at the top level. So the test's
// code before the call runs twice, first with the network: that is the place to get tools.
func InOwnNetwork(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(ownNetworkVariable) == t.Name() {
		must(t, raiseLoopback())
		body()
		return
	}
	if strings.Contains(t.Name(), "/") {
		t.Fatalf("InOwnNetwork needs a top-level test, which %s is not", t.Name())
	}
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, argsForOnly(t.Name(), os.Args[1:])...)
	cmd.Env = append(os.Environ(), ownNetworkVariable+"="+t.Name(), "GOPROXY=off")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := runInOwnNetwork(cmd); err != nil {
		t.Fatalf("in a network namespace of its own: %v", err)
	}
}

// argsForOnly narrows go test's arguments to one test, and keeps the choice of its subtests.
func argsForOnly(test string, args []string) []string {
	var narrowed []string
	run := "-test.run=^" + regexp.QuoteMeta(test) + "$"
	for _, arg := range args {
		switch flag, value, _ := strings.Cut(arg, "="); flag {
		case "-test.run":
			if _, subtests, chosen := strings.Cut(value, "/"); chosen {
				run += "/" + subtests
			}
		case "-test.count", "-test.testlogfile": // these are the first process's business
		default:
			narrowed = append(narrowed, arg)
		}
	}
	return append(narrowed, run)
}
