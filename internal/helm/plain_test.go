package helm

import (
	"fmt"
	"strings"
	"testing"
)

const deploymentDocument = `---
# Source: web/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-%d
  labels:
    helm.sh/chart: web-1.2.3
    app.kubernetes.io/name: web
    app.kubernetes.io/version: "1.2.3"
    app.kubernetes.io/managed-by: Helm
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: web
  template:
    metadata:
      labels:
        app.kubernetes.io/name: web
    spec:
      serviceAccountName: web
      containers:
        - name: web
          image: "example.com/web:1.2.3"
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
`

// BenchmarkIdentities is why scanPlain exists: an audit reads a manifest like this one for each revision of each release.
func BenchmarkIdentities(b *testing.B) {
	var manifest strings.Builder
	for i := 0; manifest.Len() < 12_000; i++ {
		fmt.Fprintf(&manifest, deploymentDocument, i)
	}
	measure := func(name string, read func(document string) bool) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for document := range documents(manifest.String()) {
					if !read(document) {
						b.Fatalf("did not read %s", document)
					}
				}
			}
		})
	}
	measure("scanner", func(document string) bool {
		_, plain := scanPlain(document)
		return plain
	})
	measure("library", func(document string) bool {
		parsed, err := parseDocument(document)
		return err == nil && len(parsed.entries()) == 1
	})
}
