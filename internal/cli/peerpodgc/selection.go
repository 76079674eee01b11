package peerpodgc

import (
	"fmt"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine/teardown"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

func (o *options) readIDs() ([]teardown.NamedID, error) {
	var named []teardown.NamedID
	for _, id := range o.instances {
		named = append(named, teardown.NamedID{ID: strings.TrimSpace(id), Origin: "--instance"})
	}
	if !o.cmd.Flags().Changed("instances-from") {
		return named, nil
	}
	content, err := dump.ReadText(o.instancesFrom, o.env.In)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(content), "\n") {
		line, _, _ = strings.Cut(line, "#")
		for id := range strings.FieldsSeq(line) {
			named = append(named, teardown.NamedID{ID: id, Origin: fmt.Sprintf("%s, line %d", dump.Name(o.instancesFrom), i+1)})
		}
	}
	return named, nil
}

func (o *options) parseTags() (map[string]string, error) {
	tags := map[string]string{}
	for _, tag := range o.tags {
		key, value, paired := strings.Cut(tag, "=")
		if !paired || key == "" {
			return nil, cli.UsageError(o.cmd, "--tag %q is not KEY=VALUE", tag)
		}
		if other, repeated := tags[key]; repeated && other != value {
			return nil, cli.UsageError(o.cmd, "--tag gives %q two values, and a VM must match every --tag", key)
		}
		tags[key] = value
	}
	return tags, nil
}
