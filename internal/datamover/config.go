package datamover

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Where the data mover looked for its configuration.
const (
	ConfigMapName      = "nnf-dm-config"
	ConfigMapNamespace = "nnf-dm-system"
	// FlatConfigMapNamespace is where nnf-dm v0.0.1 looked.
	FlatConfigMapNamespace = "default"
	ConfigKey              = "nnf-dm-config.yaml"
)

// Config is what a ConfigMap meant to the data mover.
type Config struct {
	Source   inventory.Ref
	Profiles map[string]OldProfile
	Interval *int
	Findings Findings

	flatInterval string // as nnf-dm v0.0.1 was given it
	flat         bool
}

// OldProfile is one entry of the ConfigMap; nil is an absent field.
type OldProfile struct {
	Slots       *int
	MaxSlots    *int
	Command     *string
	LogStdout   *bool
	StoreStdout *bool
}

var (
	topLevelKeys = []string{"profiles", "progressIntervalSeconds"}
	profileKeys  = []string{"slots", "maxSlots", "command", "logStdout", "storeStdout"}
)

// IsConfigMapData reports whether the data has a key that some version of the data mover read.
func IsConfigMapData(data map[string]string) bool {
	return slices.ContainsFunc(append([]string{ConfigKey}, flatKeys...), func(key string) bool { _, present := data[key]; return present })
}

// FromConfigMap reads a ConfigMap's data, in any shape that it ever had.
func FromConfigMap(source inventory.Ref, data map[string]string) (*Config, error) {
	var config *Config
	understood := flatKeys
	if body, present := data[ConfigKey]; present {
		var err error
		if config, err = Parse(source, []byte(body)); err != nil {
			return nil, fmt.Errorf("%s, key %s: %w", source, ConfigKey, err)
		}
		understood = []string{ConfigKey}
	} else if IsConfigMapData(data) {
		config = fromFlatKeys(source, data)
	} else {
		return nil, fmt.Errorf("%s is not the data mover's configuration: it has neither the key %s nor %s", source, ConfigKey, keyCommand)
	}
	config.IgnoreKeys(slices.Sorted(maps.Keys(data)), understood)
	return config, nil
}

// IgnoreKeys reports each of the ConfigMap's keys that is not among those understood.
func (c *Config) IgnoreKeys(keys, understood []string) {
	for _, key := range keys {
		if !slices.Contains(understood, key) {
			c.ignored("The ConfigMap's key %q had no effect, and is not carried over.", key)
		}
	}
}

// Parse reads the config file with the library and the leniency that the controller
// used, since what the controller made of it is what it meant.
func Parse(source inventory.Ref, body []byte) (*Config, error) {
	var file struct {
		Profiles                map[string]OldProfile
		ProgressIntervalSeconds *int
	}
	if err := yaml.Unmarshal(body, &file); err != nil {
		return nil, explainParseError(err)
	}
	if len(file.Profiles) == 0 {
		return nil, errors.New("it has no entry under `profiles`, so there is nothing to convert")
	}
	config := &Config{Source: source, Profiles: file.Profiles, Interval: file.ProgressIntervalSeconds}
	if err := config.reportUnknownKeys(body); err != nil {
		return nil, explainParseError(err)
	}
	config.reportOverridden(body)
	return config, nil
}

func explainParseError(err error) error {
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrongType.Field == "" {
			return errors.New("it is not a YAML mapping with the key `profiles`")
		}
		field := wrongType.Field[strings.LastIndex(wrongType.Field, ".")+1:]
		wanted := map[string]string{"int": "a whole number, unquoted", "bool": "true or false, unquoted", "string": "text"}[wrongType.Type.Kind().String()]
		if wanted == "" {
			wanted = "a mapping from each name to its fields"
		}
		return fmt.Errorf("`%s` must be %s, and the data mover would have refused this %s too",
			strings.ToLower(field[:1])+field[1:], wanted, wrongType.Value)
	}
	return errors.New(strings.TrimPrefix(err.Error(), "error converting YAML to JSON: yaml: "))
}

type fields map[string]json.RawMessage

func (c *Config) reportUnknownKeys(body []byte) error {
	var top fields
	var file struct{ Profiles map[string]fields }
	if err := errors.Join(yaml.Unmarshal(body, &top), yaml.Unmarshal(body, &file)); err != nil {
		return err
	}
	c.reportKeys("the top level", top, topLevelKeys)
	for _, name := range slices.Sorted(maps.Keys(file.Profiles)) {
		c.reportKeys(fmt.Sprintf("profile %q", name), file.Profiles[name], profileKeys)
	}
	return nil
}

func (c *Config) reportKeys(place string, given fields, known []string) {
	spelling := map[int]string{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		field := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, key) })
		if field < 0 {
			c.ignored("In %s, %q never had an effect, and is not carried over. The keys there are %s.", place, key, text.List(known, len(known)))
			continue
		}
		// The controller's parser sorted the keys, and the later spelling won.
		if earlier, twice := spelling[field]; twice {
			c.ignored("In %s, %q and %q are the same key, and %q won.", place, earlier, key, key)
		}
		spelling[field] = key
	}
}

func (c *Config) ignored(format string, args ...any) {
	c.Findings.add(checkKeyIgnored, finding.Warning, c.Source, format, args...)
}
