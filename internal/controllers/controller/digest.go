package controller

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Digest tells JSON values apart, whatever their spacing and the order of their keys.
func Digest(value jsontext.Value) string {
	canonical := value.Clone()
	_ = canonical.Canonicalize() // it is then left as it is
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:8])
}

// SpecDigest tells whether parts of an application's spec have changed, and keeps none of them. Empty fields do not count,
// since Argo CD drops them. Nor do the defaults that the API server gives Flux's, or the images that Image Updater sets.
func SpecDigest(parts ...json.RawMessage) string {
	sum := sha256.New()
	for _, part := range parts {
		var value any
		_ = json.Unmarshal(part, &value)                     // one that is absent stays nil
		_ = json.NewEncoder(sum).Encode(withoutEmpty(value)) // what was decoded encodes
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

var (
	serverDefaults = map[string]string{"version": "*", "reconcileStrategy": "ChartVersion", "deletionPropagation": "background"}
	imageParameter = regexp.MustCompile(`(?i)(^|\.)image(\.(tag|name|repository|registry|digest))?$`)
)

func isImageParameter(item any) bool {
	parameter, _ := item.(map[string]any)
	name, _ := parameter["name"].(string)
	return parameter["value"] != nil && imageParameter.MatchString(name)
}

func withoutEmpty(value any) any {
	switch typed := value.(type) {
	case map[string]any:
		for key, field := range typed {
			switch values, _ := field.(map[string]any); {
			case (key == "valuesObject" || key == "values") && len(values) > 0: // for Helm, false overrides a chart's default
			case (key == "enabled" || key == "suspend") && field == false: // which is not the same as leaving it out
			case key == "images", serverDefaults[key] != "" && field == serverDefaults[key]:
				typed[key] = nil
			default:
				typed[key] = withoutEmpty(field)
			}
		}
		if maps.DeleteFunc(typed, func(_ string, field any) bool { return field == nil }); len(typed) == 0 {
			return nil
		}
	case []any:
		typed = slices.DeleteFunc(typed, isImageParameter)
		value = typed
		for i, item := range typed {
			typed[i] = withoutEmpty(item)
		}
		if len(typed) == 0 {
			return nil
		}
	default:
		if value == "" || value == false {
			return nil
		}
	}
	return value
}
