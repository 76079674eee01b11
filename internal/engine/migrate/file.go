package migrate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/datamover"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// ReadFile reads manifests that hold the ConfigMap, the ConfigMap's data alone, or the bare config
// file. Among several ConfigMaps it takes the one named, as NS/NAME, or else the data mover's.
func ReadFile(path string, stdin io.Reader, configMap string) (*datamover.Config, error) {
	body, err := dump.ReadText(path, stdin)
	if err != nil {
		return nil, err
	}
	config, err := parse(inventory.Ref{Kind: "File", Name: dump.Name(path)}, body, configMap)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dump.Name(path), err)
	}
	return config, nil
}

// printout matches what kubectl prints of a ConfigMap for people: describe's layout, or get's table.
var printout = regexp.MustCompile(`(?m)^Data\s*\n====|^(NAMESPACE +)?NAME +DATA +AGE`)

func parse(file inventory.Ref, body []byte, configMap string) (*datamover.Config, error) {
	var top struct {
		metav1.TypeMeta
		Profiles json.RawMessage
	}
	syntaxErr := yaml.Unmarshal(body, &top)
	if top.Profiles != nil {
		return datamover.Parse(file, body)
	}
	configMaps, err := configMapsIn(body)
	var data map[string]string
	switch {
	case err == nil:
		return choose(configMaps, configMap)
	case yaml.Unmarshal(body, &data) == nil && datamover.IsConfigMapData(data): // from -o jsonpath={.data}
		return datamover.FromConfigMap(file, data)
	case printout.Match(body):
		return nil, errors.New("this is what kubectl describe or kubectl get prints for reading; save the ConfigMap with kubectl get -o yaml")
	case !utf8.Valid(body):
		return nil, fmt.Errorf("it is compressed, or not UTF-8 text, and was not read as a manifest (%w); give a bare config file unpacked", err)
	case top.TypeMeta != metav1.TypeMeta{}, syntaxErr != nil && bytes.Contains(body, []byte("apiVersion")):
		return nil, err
	case bytes.HasPrefix(body, []byte("```")):
		return nil, errors.New("it is wrapped in a Markdown code fence; remove the lines of backticks")
	default:
		return datamover.Parse(file, body) // for its word on what is wrong
	}
}

// configMapsIn reads what may be a whole installation. Its errors do not name the file.
func configMapsIn(body []byte) (all []dump.Document, err error) {
	err = dump.Walk([]string{"-"}, bytes.NewReader(body), func(document dump.Document) error {
		if *document.Object.Type == configMapType {
			all = append(all, document)
		}
		return nil
	})
	if err != nil {
		return nil, errors.New(strings.TrimLeft(strings.TrimPrefix(err.Error(), dump.Name("-")), ",: "))
	}
	return all, nil
}

func choose(all []dump.Document, named string) (*datamover.Config, error) {
	nameOf := func(d dump.Document) string { return d.Object.Namespace + "/" + d.Object.Name }
	chosen := all
	if len(all) > 1 || named != "" {
		chosen = slices.DeleteFunc(slices.Clone(all), func(d dump.Document) bool {
			return named != nameOf(d) && (named != "" || d.Object.Name != datamover.ConfigMapName)
		})
	}
	switch {
	case len(all) == 0:
		return nil, errors.New("it holds no object with exactly `apiVersion: v1` and `kind: ConfigMap`")
	case len(chosen) != 1:
		var names []string
		for _, d := range all {
			names = append(names, nameOf(d))
		}
		return nil, fmt.Errorf("choose one of its ConfigMaps with --configmap: it has %s", text.List(names, 5))
	}
	config, _, err := decodeConfigMap(chosen[0].JSON)
	return config, err
}
