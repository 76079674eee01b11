package cli

import (
	"regexp"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

var credentialsInAddress = regexp.MustCompile(`^(\w+://)?[^/]*@`)

// WithClusterFlags adds the flags that chose this run's cluster to a kubectl command, so that pasting
// it cannot act on another one. It adds no secret. Any other text is returned as it is.
func (e *Env) WithClusterFlags(command string) string {
	if !strings.HasPrefix(command, "kubectl ") {
		return command
	}
	server := credentialsInAddress.ReplaceAllString(*e.Config.APIServer, "$1")
	for _, flag := range [][2]string{
		{"--kubeconfig", *e.Config.KubeConfig}, {"--context", *e.Config.Context},
		{"--cluster", *e.Config.ClusterName}, {"--server", server}, {"--user", *e.Config.AuthInfoName},
	} {
		if flag[1] != "" {
			command += " " + text.Command(flag[:]...)
		}
	}
	return command
}

// AddClusterFlags applies WithClusterFlags to each finding's remedy.
func (e *Env) AddClusterFlags(findings []finding.Finding) {
	for i := range findings {
		findings[i].Remedy = e.WithClusterFlags(findings[i].Remedy)
	}
}
