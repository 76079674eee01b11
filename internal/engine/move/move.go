// Package move answers the questions of `kubectl pivot-prepare` about a `clusterctl move`: it reads both
// clusters, asks package pivot, and keeps the saved list of hosts. It has no flags and prints nothing.
package move

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Side is one of the two clusters.
type Side struct {
	source.Source
	// DryRunClient sends the dry runs that show whether its webhooks answer.
	DryRunClient func() (*change.Client, error)
}

// Question is the move in question.
type Question struct {
	From Side
	To   *Side // nil if no target was given
	// Namespace may be empty for a dump, and for Verify with a List.
	Namespace string

	Scope pivot.Scope
	// CRDs name other providers' kinds that should move too.
	CRDs         []string
	StopOperator bool
	// List is the file of the saved list, if not the usual one.
	List string
}

const namesShown = 5

// readNamespace reads the namespace in question, with cluster scope.
func (q Question) readNamespace(ctx context.Context, needs []inventory.Need) (*source.Reading, string, error) {
	reading, err := q.From.Read(ctx, source.Options{Namespace: q.Namespace, Kinds: pivot.Reads, Needs: needs})
	if err != nil || q.Namespace != "" {
		return reading, q.Namespace, err
	}
	// A move takes one namespace, and a dump has no current one.
	switch namespaces := pivot.HostNamespaces(reading.Inventory); {
	case len(namespaces) == 1:
		return reading, namespaces[0], nil
	case len(namespaces) > 1:
		return nil, "", fmt.Errorf("the dump has hosts in %s: choose one with -n", text.List(namespaces, namesShown))
	case reading.Namespace == "" && (pivot.HasMetal3(reading.Inventory) || len(q.CRDs) > 0):
		return nil, "", errors.New("the dump has no hosts: give the namespace to check with -n")
	default:
		return reading, reading.Namespace, nil
	}
}

// Input is all that the rules take.
type Input struct {
	Source  *inventory.Inventory
	Target  *inventory.Inventory // nil if none was given
	Request pivot.Request
}

// NoMetal3 reports whether the source lacks Metal3, and no other provider was named.
func (in Input) NoMetal3() bool { return !pivot.HasMetal3(in.Source) && len(in.Request.Kinds) == 0 }

// read reads all that bears on a move: its namespace, a little beyond, and the target if one is given.
func (q Question) read(ctx context.Context, needs []inventory.Need) (Input, error) {
	reading, namespace, err := q.readNamespace(ctx, needs)
	if err != nil {
		return Input{}, err
	}
	in := Input{Source: reading.Inventory, Request: pivot.Request{Namespace: namespace, Scope: q.Scope, StopOperator: q.StopOperator}}
	for _, name := range q.CRDs {
		kind, err := pivot.KindOfCRD(in.Source, name)
		if err != nil {
			return in, err
		}
		if !slices.Contains(in.Request.Kinds, kind) {
			in.Request.Kinds = append(in.Request.Kinds, kind)
		}
	}
	if in.NoMetal3() && q.To != nil && pivot.LacksClusterAPI(in.Source) {
		// Passing would let a script go on to move, with the right context, hosts that nobody has checked.
		return in, errors.New("this cluster has neither Metal3 nor Cluster API, so it is not the source of a move: check --context and --kubeconfig")
	}
	if in.NoMetal3() {
		return in, nil
	}
	if err := reading.CheckNamespace(namespace); err != nil {
		return in, err
	}
	for more := true; more; {
		if more, err = reading.More(ctx, inventory.Wants{Scopes: in.Request.Elsewhere(in.Source)}); err != nil {
			return in, err
		}
	}
	if q.To != nil {
		in.Target, err = q.readTarget(ctx, in.Source, pivot.TargetScopes(in.Source, in.Request))
	}
	return in, err
}

func (q Question) readTarget(ctx context.Context, from *inventory.Inventory, scopes []inventory.Scope) (*inventory.Inventory, error) {
	target, err := q.To.readScopes(ctx, scopes)
	if err != nil {
		return nil, fmt.Errorf("reading the target: %w", err)
	}
	if from, to := from.Cluster, target.Cluster; from != nil && (from.Server == to.Server || from.UID != "" && from.UID == to.UID) {
		return nil, errors.New("the target is the same cluster as the source: --kubeconfig and --context name the source, --to-kubeconfig and --to-context the target")
	}
	return target, nil
}

// readScopes makes an inventory of those scopes alone.
func (s Side) readScopes(ctx context.Context, scopes []inventory.Scope) (*inventory.Inventory, error) {
	reading, err := s.Read(ctx, source.Options{Kinds: func(*inventory.Resource) bool { return false }, Needs: pivot.Needs()})
	if err != nil {
		return nil, err
	}
	_, err = reading.More(ctx, inventory.Wants{Scopes: scopes})
	return reading.Inventory, err
}
