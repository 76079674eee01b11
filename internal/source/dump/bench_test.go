package dump

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const benchPod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web-NUMBER","namespace":"shop",
"uid":"6f1c2a9e-4b7d-4c31-9a55-NUMBER","resourceVersion":"1NUMBER","creationTimestamp":"2026-01-02T03:04:05Z",
"labels":{"app":"web","pod-template-hash":"rsOWNER"},"annotations":{"example.com/config":"level: info\nport: 8080\n"},
"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web-OWNER","uid":"0b8e51d2-77aa-4f0c-8d13-OWNER","controller":true}],
"managedFields":[{"manager":"kubelet","operation":"Update","fieldsV1":{"f:spec":{"f:containers":{"k:{\"name\":\"app\"}":{".":{},"f:image":{},"f:name":{}}}}}}]},
"spec":{"nodeName":"node-1","containers":[{"name":"app","image":"example.com/web:1.2.3","args":["--port=8080"],
"ports":[{"containerPort":8080,"protocol":"TCP"}],"resources":{"requests":{"cpu":"100m","memory":"128Mi"}}}]},
"status":{"phase":"Running","podIP":"10.0.0.1","conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2026-01-02T03:04:05Z"}]}}`

func benchItems(n int, template string) []string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(strings.ReplaceAll(template, "NUMBER", fmt.Sprintf("%012d", i)), "OWNER", fmt.Sprintf("%012d", i/3))
	}
	return items
}

func benchJSON(n int) string {
	return `{"apiVersion":"v1","items":[` + strings.Join(benchItems(n, benchPod), ",") + `],"kind":"List"}`
}

func benchRead(b *testing.B, input string) {
	b.SetBytes(int64(len(input)))
	b.ReportAllocs()
	for b.Loop() {
		mustRead(b, input)
	}
}

func BenchmarkJSONList(b *testing.B) { benchRead(b, benchJSON(10_000)) }

func BenchmarkYAMLList(b *testing.B) {
	pod, err := yaml.JSONToYAML([]byte(strings.Replace(benchPod, "1NUMBER", "1", 1)))
	must(b, err)
	benchRead(b, "apiVersion: v1\nitems:\n"+strings.Join(benchItems(10_000, asItem(string(pod))), "")+"kind: List\n")
}

func BenchmarkSnapshot(b *testing.B) {
	inv := mustRead(b, benchJSON(100_000))
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			must(b, WriteSnapshot(io.Discard, inv))
		}
	})
	b.Run("read", func(b *testing.B) { benchRead(b, snapshotOf(b, inv)) })
}
