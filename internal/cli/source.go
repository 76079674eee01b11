package cli

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// Source is the flags that say where a command reads from: the cluster, or with -f a dump.
// A command adds those that it offers.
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

// Open is the source that the flags describe.
func (s *Source) Open() source.Source {
	opened := s.Env.Cluster()
	opened.Files, opened.Complete, opened.Concurrency = s.Files, s.Complete, s.Concurrency
	return opened
}

// Identify names the cluster without asking it, or returns nil for a dump.
func (s *Source) Identify() *inventory.Cluster {
	if !s.Live() {
		return nil
	}
	cluster := &inventory.Cluster{Context: s.Env.ContextName()}
	if client, err := s.Env.Connect(); err == nil {
		cluster.Server = client.Server()
	}
	return cluster
}

// Cluster is the source that kubectl's flags name.
func (e *Env) Cluster() source.Source {
	progress := e.Progress()
	return source.Source{Connect: e.Connect, Stdin: e.In, Rules: e.Rules, Progress: func(line string) {
		if line == "" {
			progress.Clear()
		} else {
			progress.Show(line)
		}
	}}
}

// Connect returns a reader of the cluster that kubectl's flags name.
func (e *Env) Connect() (*live.Client, error) {
	config, err := e.RESTConfig()
	if err != nil {
		return nil, err
	}
	return live.Connect(config, e.ContextName())
}
