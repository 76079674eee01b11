package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
)

const releases, revisions, objectsEach = 500, 10, 10

// seedReleases starts a cluster that holds healthy Helm releases, and little else.
func (b *bench) seedReleases() *testcluster.Cluster {
	progress("seeding a cluster of %d releases", releases)
	cluster := testcluster.New(b)
	client, namespace := coreclient.NewForConfigOrDie(cluster.Config), cluster.Namespace(b)
	b.concurrently(releases, func(release int) error {
		id := helm.ID{Namespace: namespace, Name: "app-" + strconv.Itoa(release)}
		for i := range objectsEach {
			meta := metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d", id.Name, i), Annotations: map[string]string{
				"meta.helm.sh/release-name": id.Name, "meta.helm.sh/release-namespace": namespace,
			}}
			if _, err := client.ConfigMaps(namespace).Create(b.Context(), &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{}); err != nil {
				return err
			}
		}
		for revision := 1; revision <= revisions; revision++ {
			if _, err := client.Secrets(namespace).Create(b.Context(), seededRecord(id, revision), metav1.CreateOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
	return cluster
}

// settings are that many lines of YAML, which compress about as well as a real chart's.
var settings = func() func(start, lines int) string {
	random := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields("name image value enabled port path resources limits include nindent toYaml Values labels selector")
	word := func() string { return words[random.IntN(len(words))] }
	all := make([]string, 200*objectsEach)
	for i := range all {
		all[i] = fmt.Sprintf("  %s%d: %s.%s\n", word(), random.IntN(100), word(), word())
	}
	return func(start, lines int) string { return strings.Join(all[start:start+lines], "") }
}()

// seededRecord has 20 KB of templates and 12 KB of manifest, in which every document differs between revisions.
func seededRecord(id helm.ID, revision int) *corev1.Secret {
	var release struct {
		Name string `json:"name"`
		Info struct {
			Status string `json:"status"`
		} `json:"info"`
		Chart struct {
			Templates [][]byte `json:"templates"`
		} `json:"chart"`
		Manifest  string `json:"manifest"`
		Version   int    `json:"version"`
		Namespace string `json:"namespace"`
	}
	release.Name, release.Namespace, release.Version, release.Info.Status = id.Name, id.Namespace, revision, "superseded"
	if revision == revisions {
		release.Info.Status = "deployed"
	}
	for i := range objectsEach {
		release.Chart.Templates = append(release.Chart.Templates, []byte(settings(200*i, 80)))
		release.Manifest += fmt.Sprintf("---\n# Source: app/templates/%[2]d.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n"+
			"  name: %[1]s-%[2]d\n  labels:\n    helm.sh/chart: app-1.%[3]d.0\n    app.kubernetes.io/instance: %[1]s\n"+
			"    app.kubernetes.io/version: \"1.%[3]d\"\n    app.kubernetes.io/managed-by: Helm\ndata:\n%[4]s",
			id.Name, i, revision, settings(200*i+100+revision, 40))
	}
	var packed bytes.Buffer
	deflater := gzip.NewWriter(&packed)
	_ = json.NewEncoder(deflater).Encode(release) // a buffer takes all
	_ = deflater.Close()
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:   fmt.Sprintf("sh.helm.release.v1.%s.v%d", id.Name, revision),
			Labels: map[string]string{"owner": "helm", "name": id.Name, "status": release.Info.Status, "version": strconv.Itoa(revision)},
		},
		Type: "helm.sh/release.v1",
		Data: map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, packed.Bytes())},
	}
}
