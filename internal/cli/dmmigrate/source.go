package dmmigrate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/datamover"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

var (
	configMapType = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	errNoSource   = errors.New("if an upgrade removed it, give a saved copy with -f; if it is elsewhere, name it with --configmap NS/NAME")
	// A config file has neither of the keys that open a manifest.
	kindKey = regexp.MustCompile(`(?m)(^|\r)(kind|apiVersion) *:|"kind"\s*:|[{,]\s*kind *:`)
)

type configMap struct {
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Data       map[string]string `json:"data"`
	BinaryData map[string][]byte `json:"binaryData"`
}

func decodeConfigMap(body []byte) (*datamover.Config, *inventory.Object, error) {
	var decoded configMap
	if err := json.Unmarshal(body, &decoded); err != nil {
		return nil, nil, fmt.Errorf("a ConfigMap's data must all be text, so numbers need quotes: %w", err)
	}
	object := inventory.NewObject(&configMapType, &decoded.Metadata)
	config, err := datamover.FromConfigMap(object.Ref(), decoded.Data)
	if err == nil {
		config.IgnoreKeys(slices.Sorted(maps.Keys(decoded.BinaryData)), nil)
	}
	return config, object, err
}

// fetch reads the ConfigMap from the place named, or from those where the data mover looked.
func (o *options) fetch(ctx context.Context, client *live.Client) (*datamover.Config, *inventory.Object, error) {
	places := []string{
		datamover.ConfigMapNamespace + "/" + datamover.ConfigMapName,
		datamover.FlatConfigMapNamespace + "/" + datamover.ConfigMapName,
	}
	if o.configMap != "" {
		places = []string{o.configMap}
	}
	for i, place := range places {
		namespace, name, _ := strings.Cut(place, "/")
		body, err := client.Get(ctx, inventory.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: name})
		if apierrors.IsNotFound(err) || i > 0 && apierrors.IsForbidden(err) {
			continue
		}
		if err != nil {
			return nil, nil, fmt.Errorf("reading ConfigMap %s: %w", place, err)
		}
		config, object, err := decodeConfigMap(body)
		// No later version read the first one's place, so anything else there is a stray copy.
		if i == 0 || err == nil && config.Flat() {
			return config, object, err
		}
	}
	return nil, nil, fmt.Errorf("ConfigMap %s not found: %w", places[0], errNoSource)
}

func (o *options) readFile() (*datamover.Config, error) {
	name := dump.Name(o.file)
	body, err := dump.ReadText(o.file, o.env.In)
	if err != nil {
		return nil, err
	}
	var config *datamover.Config
	if kindKey.Match(body) {
		config, err = o.fromManifests(body)
	} else {
		config, err = datamover.Parse(inventory.Ref{Kind: "File", Name: name}, body)
	}
	if err != nil {
		cause := strings.TrimLeft(strings.TrimPrefix(err.Error(), dump.Name("-")), ",: ")
		return nil, fmt.Errorf("%s: %s", name, cause)
	}
	return config, nil
}

// fromManifests picks the ConfigMap out of what may be a whole installation.
func (o *options) fromManifests(body []byte) (*datamover.Config, error) {
	var all []dump.Document
	err := dump.Walk([]string{"-"}, bytes.NewReader(body), func(document dump.Document) error {
		if *document.Object.Type == configMapType {
			all = append(all, document)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	chosen := all
	if len(all) > 1 || o.configMap != "" {
		chosen = slices.DeleteFunc(slices.Clone(all), func(d dump.Document) bool {
			return o.configMap != d.Object.Namespace+"/"+d.Object.Name && (o.configMap != "" || d.Object.Name != datamover.ConfigMapName)
		})
	}
	switch {
	case len(all) == 0:
		return nil, errors.New("it holds no object with exactly `apiVersion: v1` and `kind: ConfigMap`")
	case len(chosen) != 1:
		var names []string
		for _, d := range all {
			names = append(names, d.Object.Namespace+"/"+d.Object.Name)
		}
		return nil, fmt.Errorf("choose one of its ConfigMaps with --configmap: it has %s", text.List(names, 5))
	}
	config, _, err := decodeConfigMap(chosen[0].JSON)
	return config, err
}
