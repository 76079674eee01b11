// Package gcptest is a loopback server for the calls that the gcp provider makes to Compute
// Engine and its token service. We wrote it from the SDK's models: it is not Google Cloud.
package gcptest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
)

// The zone, and the token that opens it.
const (
	Project = "peer-pods"
	Zone    = "europe-west4-a"
	Token   = "gcp-access-token"
)

// Isolate gives the user a key of their own, so that the SDK asks no metadata service.
func Isolate(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key.json")
	if err := os.WriteFile(file, []byte(Key(Start(t, &cloudtest.Faults{}).URL+"/token")), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	t.Setenv("GCP_PROJECT_ID", "")
	t.Setenv("GCP_ZONE", "")
}

var privateKey = sync.OnceValue(func() string {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		panic(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
})

// Key is a service account's key.
func Key(tokenURL string) string {
	key, _ := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "adaptor@example.com", "private_key": privateKey(), "token_uri": tokenURL,
	})
	return string(key)
}

// Server is one zone of one project. It is a cloudtest.Backend.
type Server struct {
	URL string
	cloudtest.Fleet
	// OperationError is the code with which deletes fail after being accepted.
	OperationError string
	// HideOperations denies the reading of operations.
	HideOperations bool
	// LocalSSD gives every instance one.
	LocalSSD bool
}

type disk struct {
	Source     string `json:"source,omitempty"`
	Type       string `json:"type"`
	Boot       bool   `json:"boot"`
	AutoDelete bool   `json:"autoDelete"`
	GiB        int64  `json:"diskSizeGb,string"`
}

// Start runs a server until the test ends.
func Start(t testing.TB, faults *cloudtest.Faults) *Server {
	s := &Server{}
	s.Faults, s.NewID = faults, func(_ int, name string) string { return name }
	const zone = "/compute/v1/projects/{project}/zones/" + Zone
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, _ *http.Request) {
		cloudtest.Reply(w, http.StatusOK, map[string]string{"access_token": Token, "token_type": "Bearer"})
	})
	mux.HandleFunc("POST /revoked", func(w http.ResponseWriter, _ *http.Request) {
		cloudtest.Reply(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant"})
	})
	mux.HandleFunc("GET "+zone+"/instances", s.admit(s.list))
	mux.HandleFunc("GET "+zone+"/instances/{name}", s.admit(s.get))
	mux.HandleFunc("DELETE "+zone+"/instances/{name}", s.admit(s.delete))
	mux.HandleFunc("POST "+zone+"/operations/operation-1/wait", s.wait)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Config implements cloudtest.Backend.
func (s *Server) Config() cloud.Config {
	return cloud.Config{Endpoint: s.URL, Adaptor: map[string]string{
		"CLOUD_PROVIDER": "gcp", "GCP_PROJECT_ID": Project, "GCP_ZONE": Zone, "GCP_CREDENTIALS": Key(s.URL + "/token"),
	}}
}

// UnusedID implements cloudtest.Backend.
func (s *Server) UnusedID() string { return "podvm-absent-ffffffff" }

type problem struct {
	Code    int                 `json:"code,omitempty"`
	Message string              `json:"message,omitempty"`
	Errors  []map[string]string `json:"errors"`
}

func refuse(w http.ResponseWriter, status int, reason string) {
	cloudtest.Reply(w, status, map[string]problem{"error": {status, "The request was refused.", []map[string]string{{"reason": reason}}}})
}

func (s *Server) admit(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch fault := s.Faults.Next(cloudtest.OpOf(r)); {
		case r.Header.Get("Authorization") != "Bearer "+Token:
			refuse(w, http.StatusUnauthorized, "authError")
		case fault == cloudtest.Throttle:
			refuse(w, http.StatusForbidden, "rateLimitExceeded")
		case fault == cloudtest.Deny:
			refuse(w, http.StatusForbidden, "forbidden")
		case fault == cloudtest.Fail:
			refuse(w, http.StatusBadRequest, "invalid")
		case r.PathValue("project") != Project:
			refuse(w, http.StatusNotFound, "notFound")
		default:
			serve(w, r)
		}
	}
}

type instance struct {
	Name    string            `json:"name"`
	Status  string            `json:"status"`
	Created time.Time         `json:"creationTimestamp"`
	Type    string            `json:"machineType"`
	Labels  map[string]string `json:"labels,omitempty"`
	NICs    []nic             `json:"networkInterfaces"`
}

type nic struct {
	Subnet string `json:"subnetwork"`
}

func wire(m cloudtest.Machine) instance {
	pacific := time.FixedZone("", -7*60*60)
	return instance{
		m.Name, m.StatusOr("RUNNING", "STOPPING"), m.Created.In(pacific), "zones/" + Zone + "/machineTypes/n2d-standard-2", m.Tags,
		[]nic{{"regions/europe-west4/subnetworks/" + m.Subnet}},
	}
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	page, next := cloudtest.Page(s.All(), r.FormValue("pageToken"), wire)
	cloudtest.Reply(w, http.StatusOK, struct {
		Items []instance `json:"items,omitempty"`
		Next  string     `json:"nextPageToken,omitempty"`
	}{page, next})
}

func (s *Server) get(w http.ResponseWriter, r *http.Request) {
	if m, exists := s.Find(r.PathValue("name")); exists {
		disks := []disk{{"disks/" + m.Name, "PERSISTENT", true, true, 10}}
		for _, d := range m.Disks {
			disks = append(disks, disk{"disks/" + d.Name, "PERSISTENT", false, d.DeletedWithVM, d.GiB})
		}
		if s.LocalSSD {
			disks = append(disks, disk{"", "SCRATCH", false, true, 375})
		}
		cloudtest.Reply(w, http.StatusOK, struct {
			instance
			Disks []disk `json:"disks"`
		}{wire(m), disks})
	} else {
		refuse(w, http.StatusNotFound, "notFound")
	}
}

type operation struct {
	Name   string   `json:"name"`
	Status string   `json:"status"`
	Error  *problem `json:"error,omitempty"`
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request) {
	switch m, exists := s.Find(r.PathValue("name")); {
	case !exists:
		refuse(w, http.StatusNotFound, "notFound")
	case m.Deleting:
		refuse(w, http.StatusBadRequest, "resourceNotReady")
	default:
		if s.OperationError == "" {
			s.Delete(m.ID)
		}
		cloudtest.Reply(w, http.StatusOK, operation{Name: "operation-1", Status: "RUNNING"})
	}
}

func (s *Server) wait(w http.ResponseWriter, _ *http.Request) {
	result := operation{Name: "operation-1", Status: "DONE"}
	switch {
	case s.HideOperations:
		refuse(w, http.StatusForbidden, "forbidden")
		return
	case s.OperationError != "":
		result.Error = &problem{Errors: []map[string]string{{"code": s.OperationError, "message": "The operation failed."}}}
	case s.Faults.Holding():
		result.Status = "RUNNING"
	}
	cloudtest.Reply(w, http.StatusOK, result)
}
