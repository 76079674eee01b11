package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// etcd talks to the benchmark's own etcd through its JSON gateway.
type etcd struct {
	t   testcluster.T
	url string
}

type entry struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// entriesNaming returns the key and value of everything whose key has that namespace in it.
func (e etcd) entriesNaming(namespace string) [][2]original {
	type span struct {
		From []byte `json:"key"`
		To   []byte `json:"range_end"`
	}
	var all struct {
		Entries []entry `json:"kvs"`
	}
	must(e.t, json.Unmarshal(post(e, "/v3/kv/range", span{[]byte("/registry/"), []byte("/registry0")}), &all))
	var found [][2]original
	for _, stored := range all.Entries {
		if bytes.Contains(stored.Key, []byte("/"+namespace)) {
			found = append(found, [2]original{newOriginal(stored.Key), newOriginal(stored.Value)})
		}
	}
	return found
}

func (e etcd) put(entries []entry) {
	type operation struct {
		Put entry `json:"request_put"`
	}
	type transaction struct {
		Operations []operation `json:"success"`
	}
	const mostOperations = 128 // etcd's limit
	for batch := range slices.Chunk(entries, mostOperations) {
		var all transaction
		for _, stored := range batch {
			all.Operations = append(all.Operations, operation{stored})
		}
		post(e, "/v3/kv/txn", all)
	}
}

func post[Message any](e etcd, path string, message Message) []byte {
	body, err := json.Marshal(message)
	must(e.t, err)
	request, err := http.NewRequestWithContext(e.t.Context(), http.MethodPost, e.url+path, bytes.NewReader(body))
	must(e.t, err)
	response, err := http.DefaultClient.Do(request)
	must(e.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(e.t, err)
	if response.StatusCode != http.StatusOK {
		e.t.Fatalf("etcd answered %s to %s: %s", response.Status, path, answer)
	}
	return answer
}
