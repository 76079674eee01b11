package faultproxy

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Fault answers one request, with or without the help of the real server.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Refuse answers with a Status, and does not ask the server.
func Refuse(code int, reason metav1.StatusReason) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(metav1.Status{ // a client that has left needs no answer
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
			Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: "injected " + strconv.Itoa(code),
		})
	}
}

// The refusals of a sick server.
var (
	InternalError = Refuse(http.StatusInternalServerError, metav1.StatusReasonInternalError)
	// Expired is the answer to a continue token that is older than etcd's last compaction.
	Expired = Refuse(http.StatusGone, metav1.StatusReasonExpired)
)

// Throttle answers as API Priority and Fairness does under load.
func Throttle(retryAfterSeconds int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", strconv.Itoa(retryAfterSeconds))
		http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
	}
}

// NoRoute is the 404 of a path that nothing serves, which says nothing of any object.
func NoRoute(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) }

// Hang never answers.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// Cut lets the server do the request, sends that fraction of the answer, and breaks the stream.
func Cut(fraction float64) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		sendPart(w, r, server, fraction)
		panic(http.ErrAbortHandler)
	}
}

// Stall is Cut with a stream that falls silent instead of breaking.
func Stall(fraction float64) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		sendPart(w, r, server, fraction)
		Hang(w, r, server)
	}
}

// Sever is Cut for the whole connection, so that every request in flight fails with this one.
func (p *Proxy) Sever(fraction float64) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		sendPart(w, r, server, fraction)
		p.server.CloseClientConnections()
		panic(http.ErrAbortHandler)
	}
}

func sendPart(w http.ResponseWriter, r *http.Request, server http.Handler, fraction float64) {
	whole := httptest.NewRecorder()
	server.ServeHTTP(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Next(int(fraction * float64(whole.Body.Len()))))
	_ = http.NewResponseController(w).Flush()
}

// Before does something to the cluster just before the server sees the request.
func Before(act func()) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		act()
		server.ServeHTTP(w, r)
	}
}

// PlainJSON answers as an old or aggregated server does, which ignores what the client accepts.
func PlainJSON(w http.ResponseWriter, r *http.Request, server http.Handler) {
	r.Header.Set("Accept", "application/json")
	server.ServeHTTP(w, r)
}
