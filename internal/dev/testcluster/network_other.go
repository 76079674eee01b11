//go:build !linux

package testcluster

import (
	"errors"
	"os/exec"
)

var errNoNamespaces = errors.New("network namespaces need Linux")

func runInOwnNetwork(*exec.Cmd) error { return errNoNamespaces }

func raiseLoopback() error { return errNoNamespaces }
