package cloudtest

import (
	"encoding/json"
	"net/http"
	"strconv"
)

// Reply answers with JSON.
func Reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Page returns the page that a token asks for, each item in its form on the wire, and the
// next page's token. The first page's token is empty, and so is the one after the last.
func Page[T, Wire any](items []T, token string, wire func(T) Wire) (page []Wire, next string) {
	start, _ := strconv.Atoi(token)
	end := min(start+PageSize, len(items))
	page = []Wire{}
	for _, item := range items[min(start, end):end] {
		page = append(page, wire(item))
	}
	if end < len(items) {
		next = strconv.Itoa(end)
	}
	return page, next
}

// OpOf tells reads from writes in a REST API.
func OpOf(r *http.Request) Op {
	if r.Method == http.MethodDelete {
		return Write
	}
	return Read
}
