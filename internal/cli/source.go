package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Source is where a command reads from: the cluster, or with -f a dump.
// A command adds the flags that it offers.
type Source struct {
	Env           *Env
	Files         []string
	Complete      bool
	AllNamespaces bool
	Concurrency   int
}

// AddDumpFlags adds -f and --complete.
func (s *Source) AddDumpFlags(cmd *cobra.Command) {
	cmd.Flags().StringSliceVarP(&s.Files, "filename", "f", nil,
		"Read a dump or snapshot instead of a cluster: a file, a folder, a .tar.gz, or - for stdin")
	cmd.Flags().BoolVar(&s.Complete, "complete", false,
		"Take the dump to hold every object of the kinds in it, so that an owner it lacks is gone")
}

// AddAllNamespacesFlag adds -A.
func (s *Source) AddAllNamespacesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&s.AllNamespaces, "all-namespaces", "A", false, "Cover every namespace, and cluster scope")
}

// AddConcurrencyFlag adds --concurrency, for a command that only reads.
func (s *Source) AddConcurrencyFlag(cmd *cobra.Command) {
	cmd.Flags().IntVar(&s.Concurrency, "concurrency", live.DefaultConcurrency, "Most requests in flight; lower it to spare a struggling API server")
}

// Live reports whether the source is a cluster.
func (s *Source) Live() bool { return len(s.Files) == 0 }

// Namespace is the one that the user asks about, or "" for all. A dump has no
// current namespace, so it is read whole unless -n is given.
func (s *Source) Namespace() (string, error) {
	switch {
	case s.AllNamespaces:
		return "", nil
	case s.Live():
		return s.Env.Namespace()
	default:
		return *s.Env.Config.Namespace, nil
	}
}

// Reading is an inventory, and where it came from.
type Reading struct {
	*inventory.Inventory
	Client *live.Client // nil for a dump
	Files  dump.Stats
}

// Read fills an inventory. Of the options, a dump heeds only Needs.
func (s *Source) Read(ctx context.Context, options live.Options) (*Reading, error) {
	if !s.Live() {
		return s.readDump(options.Needs)
	}
	if s.Complete {
		return nil, errors.New("--complete describes a dump, so it needs -f")
	}
	if s.Concurrency < 0 {
		return nil, errors.New("--concurrency cannot be negative")
	}
	client, err := s.Env.Connect()
	if err != nil {
		return nil, err
	}
	progress := s.Env.Progress()
	defer progress.Clear()
	progress.Show("Asking the cluster what it serves…")
	notify := options.Progress
	options.Progress = func(done, resources, objects int) {
		if notify != nil {
			notify(done, resources, objects)
		}
		progress.Show(fmt.Sprintf("Read %d of %d resources, %s…", done, resources, text.Count(objects, "object")))
	}
	if options.Concurrency == 0 {
		options.Concurrency = s.Concurrency
	}
	inv, err := client.Read(ctx, options)
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	return &Reading{Inventory: inv, Client: client}, err
}

func (s *Source) readDump(needs []inventory.Need) (*Reading, error) {
	if os.Getenv("GOGC") == "" {
		// Parsing makes garbage while all that is live stays so, and by default the heap would grow to twice that.
		defer debug.SetGCPercent(debug.SetGCPercent(30))
	}
	inv, stats, err := dump.Read(s.Files, dump.Options{Stdin: s.Env.In, Needs: needs, Complete: s.Complete})
	return &Reading{Inventory: inv, Files: stats}, err
}

// Connect returns a reader of the cluster that kubectl's flags name.
func (e *Env) Connect() (*live.Client, error) {
	config, err := e.RESTConfig()
	if err != nil {
		return nil, err
	}
	return live.Connect(config, e.ContextName())
}

// SnapshotNamespace is the namespace of a snapshot that was taken without -A, if nothing else was read.
func (r *Reading) SnapshotNamespace() string {
	if r.Files.Files != 1 {
		return ""
	}
	return r.Namespace
}

// CheckNamespace refuses a namespace that does not exist, where a typing
// mistake would otherwise pass for a clean result.
func (r *Reading) CheckNamespace(namespace string) error {
	if own := r.SnapshotNamespace(); namespace != "" && own != "" && own != namespace {
		return fmt.Errorf("the snapshot is of namespace %q, not %q: take one with -A, or of that namespace", own, namespace)
	}
	if namespace == "" || slices.ContainsFunc(r.Objects(), func(o *inventory.Object) bool { return o.Namespace == namespace }) {
		return nil
	}
	key := inventory.Key{GroupKind: schema.GroupKind{Kind: "Namespace"}, Name: namespace}
	switch {
	case r.Client != nil && r.ProvesAbsent(key):
		return fmt.Errorf("namespace %q %w", namespace, ErrNotFound)
	case r.Client == nil && r.Get(key) == nil:
		return fmt.Errorf("the dump holds nothing in namespace %q", namespace)
	default:
		return nil
	}
}
