package cloudtest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// PodVM is a VM of no particular age.
var PodVM = VM{Name: "podvm-web-0a1b2c3d", Created: created}

// Opening is a change to a back end's Config, and what must come of it.
type Opening struct {
	Edit func(*cloud.Config)
	// Error or Doubt is a part of that text. If both are empty, there must be neither.
	Error, Doubt string
	Denied       bool
	// Whose are the credentials, if not the cluster's.
	Whose cloud.Source
}

// Without removes a key from the adaptor's configuration.
func Without(key string) func(*cloud.Config) {
	return func(c *cloud.Config) { delete(c.Adaptor, key) }
}

// With sets a key in the adaptor's configuration.
func With(key, value string) func(*cloud.Config) {
	return func(c *cloud.Config) { c.Adaptor[key] = value }
}

// RunOpenings opens the provider once for each case.
func RunOpenings(t *testing.T, s Subject, cases map[string]Opening) {
	backend := s.Start(t, &Faults{})
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			config := backend.Config()
			c.Edit(&config)
			if c.Error == "" {
				place := Open(t, s.Driver, config).Place()
				if (place.Doubt == "") != (c.Doubt == "") || !strings.Contains(place.Doubt, c.Doubt) ||
					(place.Credentials == cloud.Cluster) != (c.Whose == "") {
					t.Errorf("got %#v", place)
				}
				return
			}
			_, err := s.Driver.Open(t.Context(), config)
			if err == nil || !strings.Contains(err.Error(), c.Error) || errors.Is(err, cloud.ErrDenied) != c.Denied {
				t.Fatalf("got %v, want %q", err, c.Error)
			}
			for _, unwanted := range append([]string{"\n"}, s.Secrets...) {
				if strings.Contains(err.Error(), unwanted) {
					t.Errorf("%q is in the error %q", unwanted, err)
				}
			}
		})
	}
}

// WantStates checks how each status, in the cloud's own words, is read.
func WantStates(t *testing.T, p cloud.Provider, fleet *Fleet, want map[string]vm.State) {
	t.Helper()
	id := fleet.Create(PodVM)
	for status, state := range want {
		fleet.SetStatus(id, status)
		if got, err := p.Get(t.Context(), strings.ToLower(id)); err != nil || got.State != state {
			t.Errorf("%s is read as %q (%v), want %s", status, got.State, err, state)
		}
	}
}

// WantNothingProved checks that a provider that is aimed at a place that does not exist
// says neither that there are no VMs nor that one is gone.
func WantNothingProved(t *testing.T, p cloud.Provider, id string) {
	t.Helper()
	if all, err := p.List(t.Context()); err == nil {
		t.Errorf("List returned %v", all)
	}
	if _, err := p.Get(t.Context(), id); err == nil || errors.Is(err, cloud.ErrNotFound) {
		t.Errorf("Get returned %v", err)
	}
}

// Teardown tears down without pausing, and gives up on a provider that makes no progress.
func Teardown(t *testing.T, p cloud.Provider, id string) error {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	return cloud.Teardown(ctx, p, id, time.Millisecond)
}
