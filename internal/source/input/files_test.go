package input

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/resource"
)

func TestURLIsReadAndItsTokenIsNeverShown(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/whole" {
			_, _ = io.WriteString(w, "kind: Secret\n")
		}
		_, _ = io.WriteString(w, "apiVersion: v1\nmetadata: {name: login}\nstringData: {password: hunter2}\n")
	}))
	defer server.Close()
	at := func(path string) Files {
		return Files{FilenameOptions: resource.FilenameOptions{Filenames: []string{server.URL + path + "?token=hunter2"}}}
	}
	documents, err := at("/whole").Read()
	if err != nil || len(documents) != 1 || documents[0].Object.String() != "Secret login" || documents[0].Place != server.URL+"/whole" {
		t.Errorf("got %v, %v", documents, err)
	}
	if _, err := at("/broken").Render(true); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
