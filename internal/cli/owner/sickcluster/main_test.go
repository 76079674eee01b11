// Package sickcluster_test runs audit and fix against a real cluster that is busy or failing.
// It has a control plane of its own, since a dead API would disturb every other test.
package sickcluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/owner"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

type outcome struct {
	report.Report
	code   cli.ExitCode
	stderr string
}

func (o outcome) String() string {
	text := fmt.Sprintf("%v, with the gaps %+v\n", o.code, o.Gaps)
	for _, f := range o.Findings {
		text += f.Check + ": " + f.Message + "\n"
	}
	return text + o.stderr
}

// run runs kubectl owner in this process, which is what makes a thousand runs affordable.
func run(t *testing.T, user testcluster.Access, args ...string) outcome {
	t.Helper()
	const hung = 5 * time.Minute
	ctx, cancel := context.WithTimeout(t.Context(), hung)
	defer cancel()
	streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
	got := outcome{code: cli.Run(ctx, owner.New, streams, append(args, "--kubeconfig", user.Kubeconfig, "-o", "json"))}
	if ctx.Err() != nil {
		t.Fatalf("%q did not end by itself", args)
	}
	got.stderr = stderr.String()
	if err := json.Unmarshal(stdout.Bytes(), &got.Report); err != nil && got.code != cli.ExitFailed {
		t.Fatalf("%q exited with %d and no report: %v\n%s", args, got.code, err, got.stderr)
	}
	return got
}

// crd defines a namespaced kind, stored as v1. more is further fields of its spec.
func crd(group, kind, more string, versions ...string) string {
	var served []string
	for _, version := range append(versions, "v1") {
		served = append(served, fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object}}}", version, version == "v1"))
	}
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]ss.%[1]s}
spec: {group: %[1]s, scope: Namespaced, names: {kind: %[2]s, plural: %[3]ss}, versions: [%[4]s], %[5]s}
`, group, kind, strings.ToLower(kind), strings.Join(served, ", "), more)
}

// item is an object with nothing but a name and, perhaps, an owner.
type item struct {
	apiVersion, kind, name string
	owner                  *claim
}

// claim is an owner reference. Its uid is as testcluster.Load takes it.
type claim struct{ apiVersion, kind, name, uid string }

func (i item) ownedBy(owner claim) item {
	i.owner = &owner
	return i
}

func (i item) asOwner() claim {
	return claim{i.apiVersion, i.kind, i.name, "@" + i.kind + "/" + i.name}
}

func (i item) String() string {
	owners := ""
	if c := i.owner; c != nil {
		owners = fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q, blockOwnerDeletion: true}]", c.apiVersion, c.kind, c.name, c.uid)
	}
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, %s}}\n", i.apiVersion, i.kind, i.name, owners)
}

func configMap(name string) item { return item{apiVersion: "v1", kind: "ConfigMap", name: name} }
func secret(name string) item    { return item{apiVersion: "v1", kind: "Secret", name: name} }
func widget(name string) item    { return item{apiVersion: "example.com/v1", kind: "Widget", name: name} }

func manifests(items ...item) string {
	var all strings.Builder
	for _, i := range items {
		all.WriteString(i.String())
	}
	return all.String()
}

func cluster(t *testing.T) *testcluster.Cluster {
	c := testcluster.Shared(t)
	c.Load(t, crd("example.com", "Widget", ""))
	return c
}

// repeat calls step over and over in the background. The function that it returns lets the current step end.
func repeat(step func()) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stopping:
				return
			default:
				step()
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
