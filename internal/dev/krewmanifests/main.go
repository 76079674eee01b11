// Command krewmanifests completes krew-manifest.yaml from goreleaser's checksums,
// into one manifest for each plugin. `make dist` runs it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

type manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Version          string     `json:"version"`
		Homepage         string     `json:"homepage"`
		ShortDescription string     `json:"shortDescription"`
		Description      string     `json:"description"`
		Caveats          string     `json:"caveats,omitempty"`
		Platforms        []platform `json:"platforms"`
	} `json:"spec"`
}

type platform struct {
	Selector metav1.LabelSelector `json:"selector"`
	URI      string               `json:"uri"`
	SHA256   string               `json:"sha256"`
	Bin      string               `json:"bin"`
}

type release struct{ dist, version, url string }

func main() {
	var r release
	flag.StringVar(&r.dist, "dist", "dist", "goreleaser's folder")
	flag.StringVar(&r.version, "version", "", "the release, such as v0.1.0")
	flag.StringVar(&r.url, "url", "", "where the archives will be found")
	flag.Parse()
	if err := r.writeManifests(); err != nil {
		log.Fatal(err)
	}
}

func (r release) writeManifests() error {
	source, unread := os.ReadFile("krew-manifest.yaml")
	checksums, unbuilt := os.ReadFile(filepath.Join(r.dist, "checksums.txt"))
	if err := errors.Join(unread, unbuilt, os.MkdirAll(filepath.Join(r.dist, "krew"), 0o750)); err != nil {
		return err
	}
	for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(string(source))); ; {
		var m manifest
		if err := decoder.Decode(&m); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("krew-manifest.yaml: %w", err)
		}
		m.Spec.Version, m.Spec.Platforms = r.version, r.platforms(m.Metadata.Name, string(checksums))
		if len(m.Spec.Platforms) == 0 {
			return fmt.Errorf("%s has no archive of %s %s", r.dist, m.Metadata.Name, r.version)
		}
		encoded, err := yaml.Marshal(m)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(r.dist, "krew", m.Metadata.Name+".yaml"), encoded, 0o600); err != nil {
			return err
		}
	}
}

// platforms reads lines such as "SHA256  owner_v0.1.0_linux_amd64.tar.gz".
func (r release) platforms(plugin, checksums string) []platform {
	var platforms []platform
	for line := range strings.Lines(checksums) {
		sum, archive, _ := strings.Cut(strings.TrimSpace(line), "  ")
		target, isPlugins := strings.CutPrefix(archive, plugin+"_"+r.version+"_")
		if !isPlugins {
			continue
		}
		system, arch, _ := strings.Cut(strings.TrimSuffix(target, ".tar.gz"), "_")
		p := platform{URI: strings.TrimSuffix(r.url, "/") + "/" + archive, SHA256: sum, Bin: "kubectl-" + strings.ReplaceAll(plugin, "-", "_")}
		p.Selector.MatchLabels = map[string]string{"os": system, "arch": arch}
		if system == "windows" {
			p.Bin += ".exe"
		}
		platforms = append(platforms, p)
	}
	return platforms
}
