package owner

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
)

// This file has the flags and arguments that several subcommands share.

// namedTargets reads arguments that must each name an object.
func namedTargets(cmd *cobra.Command, args []string) ([]selection.Target, error) {
	targets, err := selection.ParseTargets(args)
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 || slices.ContainsFunc(targets, func(t selection.Target) bool { return t.Name == "" }) {
		return nil, cli.UsageError(cmd, "name an object as TYPE/NAME, such as deployment/web")
	}
	return targets, nil
}

// namedScope is the objects that the arguments name, in the namespace of -n.
func namedScope(cmd *cobra.Command, from *cli.Source, args []string) (scope engine.Scope, err error) {
	if scope.Targets, err = namedTargets(cmd, args); err == nil {
		scope.Namespace, err = from.Namespace()
	}
	return scope, err
}

func oneNamed(cmd *cobra.Command, from *cli.Source, args []string) (engine.Scope, error) {
	scope, err := namedScope(cmd, from, args)
	if len(scope.Targets) > 1 {
		return scope, cli.UsageError(cmd, "name one object, not %d", len(scope.Targets))
	}
	return scope, err
}

// scopeFlags are -A and -l, which choose objects together with -n and the arguments.
type scopeFlags struct {
	cmd      *cobra.Command
	source   cli.Source
	selector string
}

func newScopeFlags(env *cli.Env, cmd *cobra.Command) *scopeFlags {
	f := &scopeFlags{cmd: cmd, source: cli.Source{Env: env}}
	f.source.AddAllNamespacesFlag(cmd)
	return f
}

func (f *scopeFlags) addSelector() {
	f.cmd.Flags().StringVarP(&f.selector, "selector", "l", "", "Only objects with these labels, such as app=web")
}

// parse reads the arguments and -l, which mean the same in any cluster.
func (f *scopeFlags) parse(args []string) (engine.Scope, error) {
	targets, badTargets := selection.ParseTargets(args)
	selector, badSelector := selection.ParseSelector(f.selector)
	return engine.Scope{Targets: targets, Labels: selector}, errors.Join(badTargets, badSelector)
}

func (f *scopeFlags) scope(args []string) (engine.Scope, error) {
	scope, err := f.parse(args)
	if err == nil {
		scope.Namespace, err = f.source.Namespace()
	}
	return scope, err
}

// children is scope, but refuses to take a bare type, or nothing, for "all of them".
func (f *scopeFlags) children(args []string) (engine.Scope, error) {
	scope, err := f.scope(args)
	if err == nil && f.selector == "" && (len(scope.Targets) == 0 || scope.Targets[0].Name == "") {
		err = cli.UsageError(f.cmd, "name the objects as TYPE/NAME, or select them with -l")
	}
	return scope, err
}

// ownerFlag reads a flag that names one object.
func (f *scopeFlags) ownerFlag(name, value string) (selection.Target, error) {
	targets, err := selection.ParseTargets([]string{value})
	if err != nil || len(targets) != 1 || targets[0].Name == "" {
		return selection.Target{}, cli.UsageError(f.cmd,
			"--%s needs TYPE/NAME, such as deployment/web; an owner must be in its dependents' namespace, or cluster-scoped", name)
	}
	return targets[0], nil
}
