package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/datamover"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
)

var (
	configMapType = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	errNoSource   = errors.New("if an upgrade removed it, give a saved copy with -f; if it is elsewhere, name it with --configmap NS/NAME")
)

type configMap struct {
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Data       map[string]string `json:"data"`
	BinaryData map[string][]byte `json:"binaryData"`
}

func decodeConfigMap(body []byte) (*datamover.Config, *inventory.Object, error) {
	var decoded configMap
	err := json.Unmarshal(body, &decoded)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
		return nil, nil, fmt.Errorf("a ConfigMap's data must all be text, so numbers need quotes: %w", err)
	} else if err != nil {
		return nil, nil, fmt.Errorf("the ConfigMap is not valid: %w", err)
	}
	object := inventory.NewObject(&configMapType, &decoded.Metadata)
	config, err := datamover.FromConfigMap(object.Ref(), decoded.Data)
	if err == nil {
		config.IgnoreKeys(slices.Sorted(maps.Keys(decoded.BinaryData)), nil)
	}
	return config, object, err
}

// fetch reads the ConfigMap from the place named, or from those where the data mover looked.
func fetch(ctx context.Context, reading *source.Reading, named string) (*datamover.Config, *inventory.Object, error) {
	places := []string{
		datamover.ConfigMapNamespace + "/" + datamover.ConfigMapName,
		datamover.FlatConfigMapNamespace + "/" + datamover.ConfigMapName,
	}
	if named != "" {
		places = []string{named}
	}
	for i, place := range places {
		namespace, name, _ := strings.Cut(place, "/")
		body, err := reading.Body(ctx, inventory.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: name})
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
