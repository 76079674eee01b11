// Package source is the one way to read a cluster or a dump, and then to read more of it. It decides
// which requests to send, merges their answers into one inventory, and records what failed as gaps.
// It imports its two readers, live and dump, and the values; never a rule.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Source is where a question is read from: the files if there are any, and otherwise the cluster.
type Source struct {
	Connect func() (*live.Client, error)
	// Concurrency bounds the requests in flight; 0 means the default.
	Concurrency int

	Files []string
	Stdin io.Reader
	// Complete takes the files to hold every object of the kinds in them.
	Complete bool

	// Rules, if set, have their details read too, and go with the inventory.
	Rules inventory.Rules

	// Progress, if set, is told what is being read, and "" once that is over.
	Progress func(line string)
}

// ErrCompleteCluster is the error for Complete without Files.
var ErrCompleteCluster = errors.New("--complete describes a dump, so it needs -f")

// Options says what to read first. A dump is read whole, and heeds only the needs.
type Options = live.Options

// Live reports whether the source is a cluster.
func (s Source) Live() bool { return len(s.Files) == 0 }

// Cluster is the same source without its files.
func (s Source) Cluster() Source {
	s.Files, s.Complete = nil, false
	return s
}

// Show reports progress.
func (s Source) Show(line string) {
	if s.Progress != nil {
		s.Progress(line)
	}
}

// Read fills an inventory.
func (s Source) Read(ctx context.Context, options Options) (*Reading, error) {
	if s.Rules != nil {
		options.Needs = slices.Concat(options.Needs, inventory.OnDemand(s.Rules.Needs()))
	}
	reading, err := s.read(ctx, options)
	if err == nil && s.Rules != nil {
		reading.Rules, err = s.Rules, s.Rules.Check(reading.Inventory)
	}
	return reading, err
}

func (s Source) read(ctx context.Context, options Options) (*Reading, error) {
	switch {
	case !s.Live():
		needs := slices.Clone(options.Needs)
		for _, listing := range options.Besides {
			needs = append(needs, listing.Needs...)
		}
		return s.readDump(needs)
	case s.Complete:
		return nil, ErrCompleteCluster
	case s.Concurrency < 0:
		return nil, errors.New("--concurrency cannot be negative")
	}
	client, err := s.Connect()
	if err != nil {
		return nil, err
	}
	defer s.Show("")
	s.Show("Asking the cluster what it serves…")
	options.Progress = func(done, resources, objects int) {
		s.Show(fmt.Sprintf("Read %d of %d resources, %s…", done, resources, text.Count(objects, "object")))
	}
	options.Concurrency = cmp.Or(options.Concurrency, s.Concurrency)
	inv, err := client.Read(ctx, options)
	if err := cmp.Or(Interruption(ctx), err); err != nil {
		return nil, err
	}
	return &Reading{Inventory: inv, client: client, source: s, needs: options.Needs}, nil
}

// Discover learns which cluster it is and what it serves, and lists nothing yet. The namespace is the one in question.
func (s Source) Discover(ctx context.Context, namespace string) (*Reading, error) {
	return s.Cluster().Read(ctx, Options{Namespace: namespace, Kinds: func(*inventory.Resource) bool { return false }})
}

func (s Source) readDump(needs []inventory.Need) (*Reading, error) {
	if os.Getenv("GOGC") == "" {
		// Parsing makes garbage while all that is live stays so, and by default the heap would grow to twice that.
		defer debug.SetGCPercent(debug.SetGCPercent(30))
	}
	inv, stats, err := dump.Read(s.Files, dump.Options{Stdin: s.Stdin, Needs: needs, Complete: s.Complete})
	if err != nil {
		return nil, err
	}
	return &Reading{Inventory: inv, Files: stats}, nil
}

// Interruption is the error of Ctrl-C. A deadline is no error: it leaves gaps, and the rest of the answer stands.
func Interruption(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return nil
}
