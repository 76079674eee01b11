package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/declared"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

// LoadRules reads the user's rules from files and folders, and from the usual folder if that exists. It returns nil if there are none.
func LoadRules(usual string, paths []string) (inventory.Rules, error) {
	var names []string
	if _, err := os.Stat(usual); usual != "" && !errors.Is(err, fs.ErrNotExist) {
		if names, err = ruleFilesIn(usual); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		found, err := ruleFilesIn(path)
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("%s holds no .yaml, .yml or .json file", dump.Name(path))
		}
		if err != nil {
			return nil, err
		}
		names = append(names, found...)
	}
	var files []declared.File
	for _, name := range names {
		content, err := dump.ReadText(name, nil)
		if err != nil {
			return nil, err
		}
		// A file can be in the usual folder and be named too.
		if !slices.ContainsFunc(files, func(f declared.File) bool { return slices.Equal(f.Content, content) }) {
			files = append(files, declared.File{Name: dump.Name(name), Content: content})
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	return declared.Parse(files...)
}

// ruleFilesIn passes over hidden names, under which editors and mounted ConfigMaps keep copies.
func ruleFilesIn(path string) (names []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil // reading it says what is wrong
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		switch name := filepath.Join(path, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			below, err := ruleFilesIn(name)
			if names = append(names, below...); err != nil {
				return nil, err
			}
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			names = append(names, name)
		}
	}
	return names, err
}

// Coverage is the finalizers that no rule accounts for.
type Coverage struct {
	Answer
	Uncovered []predict.Uncovered
}

// Uncovered looks at the objects in a namespace or, with "", in all.
func Uncovered(ctx context.Context, from source.Source, namespace string) (*Coverage, error) {
	reading, err := from.Read(ctx, source.Options{Namespace: namespace, Needs: predict.Needs})
	if err != nil {
		return nil, err
	}
	if err := reading.CheckNamespace(namespace); err != nil {
		return nil, err
	}
	uncovered, err := Predict(ctx, reading, func(model *predict.Model) ([]predict.Uncovered, error) { return model.Uncovered(namespace), nil })
	return &Coverage{answerOn(reading.Inventory, nil), uncovered}, err
}

// Skeletons has a rule set to fill in for each kind with finalizers about which there is no rule at all.
func (c *Coverage) Skeletons() (skeletons []string) {
	rest := slices.DeleteFunc(slices.Clone(c.Uncovered), func(u predict.Uncovered) bool { return u.Rule != nil })
	for len(rest) > 0 {
		sample := rest[0].Example
		var finalizers []string
		for ; len(rest) > 0 && rest[0].Example.Key().GroupKind == sample.Key().GroupKind; rest = rest[1:] {
			finalizers = append(finalizers, rest[0].Finalizer)
		}
		skeletons = append(skeletons, declared.Skeleton(sample, finalizers))
	}
	return skeletons
}
