package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

// Env is a command's surroundings: its streams, and kubectl's flags.
type Env struct {
	genericiooptions.IOStreams
	Config *genericclioptions.ConfigFlags
	// Rules are the user's own, for a plugin that takes any.
	Rules inventory.Rules
}

func newEnv(streams genericiooptions.IOStreams) *Env {
	return &Env{IOStreams: streams, Config: genericclioptions.NewConfigFlags(true)}
}

// Other is the same surroundings with another kubeconfig or context; an empty
// one stays as it is. Flags that name this cluster's server or credentials do not carry over.
func (e *Env) Other(kubeconfig, context string) *Env {
	other := newEnv(e.IOStreams)
	other.Rules = e.Rules
	if kubeconfig == "" {
		kubeconfig, context = *e.Config.KubeConfig, cmp.Or(context, *e.Config.Context)
	}
	other.Config.KubeConfig, other.Config.Context = &kubeconfig, &context
	other.Config.Namespace, other.Config.Timeout = e.Config.Namespace, e.Config.Timeout
	other.Config.Impersonate, other.Config.ImpersonateGroup = e.Config.Impersonate, e.Config.ImpersonateGroup
	other.Config.ImpersonateUID = e.Config.ImpersonateUID
	return other
}

// ErrNoCluster means that neither a kubeconfig nor a service account names a cluster.
var ErrNoCluster = errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig")

// RESTConfig is the connection that kubectl's flags describe.
func (e *Env) RESTConfig() (*rest.Config, error) {
	config, err := e.Config.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && e.isKubectlsFallback(config) {
		config, err = e.inCluster()
		if errors.Is(err, rest.ErrNotInCluster) || errors.Is(err, os.ErrNotExist) {
			return nil, ErrNoCluster
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "kubectl-owner/" + Version()
	return config, nil
}

// inCluster is the Pod's service account. client-go overlooks it once a flag such as --request-timeout is set.
func (e *Env) inCluster() (*rest.Config, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	flags := e.Config
	config.Impersonate = rest.ImpersonationConfig{UserName: *flags.Impersonate, UID: *flags.ImpersonateUID, Groups: *flags.ImpersonateGroup}
	config.DisableCompression = *flags.DisableCompression
	config.Timeout, err = clientcmd.ParseTimeout(*flags.Timeout)
	return config, err
}

// With no configuration kubectl tries localhost:8080, which nobody asked us to touch.
func (e *Env) isKubectlsFallback(config *rest.Config) bool {
	raw, err := e.Config.ToRawKubeConfigLoader().RawConfig()
	return err == nil && raw.Contexts[e.ContextName()] == nil && *e.Config.ClusterName == "" &&
		*e.Config.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server
}

// ContextName is the kubeconfig context in use, if there is one.
func (e *Env) ContextName() string {
	raw, _ := e.Config.ToRawKubeConfigLoader().RawConfig() // RESTConfig reports a broken file
	return cmp.Or(*e.Config.Context, raw.CurrentContext)
}

// Namespace is that of -n, else of the context, else "default".
func (e *Env) Namespace() (string, error) {
	namespace, _, err := e.Config.ToRawKubeConfigLoader().Namespace()
	if clientcmd.IsEmptyConfig(err) {
		return "default", nil
	}
	if err != nil {
		return "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return namespace, nil
}

// Interactive reports whether a question can be asked and answered.
func (e *Env) Interactive() bool {
	in, isFile := e.In.(*os.File)
	return isFile && term.IsTerminal(int(in.Fd())) && terminalWidth(e.ErrOut) > 0
}

// Stdout is the page for results.
func (e *Env) Stdout() *report.Page { return pageOn(e.Out) }

// Stderr is the page for warnings and questions.
func (e *Env) Stderr() *report.Page { return pageOn(e.ErrOut) }

// Warn writes a warning to stderr.
func (e *Env) Warn(message string) {
	e.Stderr().Indent(0, report.Cell{Text: "Warning: " + message, Tone: report.Caution})
}

func pageOn(w io.Writer) *report.Page {
	width := terminalWidth(w)
	return &report.Page{Out: w, Width: width, Colour: width > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// terminalWidth is 0 for anything but a terminal.
func terminalWidth(w io.Writer) int {
	const unsized = 80
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return cmp.Or(max(width, 0), unsized)
}
