//go:build controllers

package testcluster_test

import (
	"net"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestOwnNetworkHasOnlyLoopback(t *testing.T) {
	testcluster.InOwnNetwork(t, func() {
		interfaces, err := net.Interfaces()
		if err != nil {
			t.Fatal(err)
		}
		for _, i := range interfaces {
			if up, loopback := i.Flags&net.FlagUp != 0, i.Flags&net.FlagLoopback != 0; up != loopback {
				t.Errorf("%s has the flags %s", i.Name, i.Flags)
			}
		}
	})
}
