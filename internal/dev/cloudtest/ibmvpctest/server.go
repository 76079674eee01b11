// Package ibmvpctest is a loopback server for the calls that the ibmvpc provider makes to
// the VPC API and Global Search. We wrote it from the SDK's models: it is not IBM Cloud.
package ibmvpctest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/ibmiamtest"
)

// VPC holds all the server's VMs.
const VPC = "r010-11111111-2222-3333-4444-555555555555"

// Server is one region of one account. It is a cloudtest.Backend.
type Server struct {
	URL string
	cloudtest.Fleet
}

// Start runs a server until the test ends.
func Start(t testing.TB, faults *cloudtest.Faults) *Server {
	s := &Server{}
	s.Faults, s.NewID = faults, func(serial int, _ string) string { return fmt.Sprintf("02b7_%08x-0000-4000-8000-000000000000", serial) }
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+ibmiamtest.Path, ibmiamtest.SignIn)
	for pattern, serve := range map[string]http.HandlerFunc{
		"GET /v1/instances": s.list, "GET /v1/instances/{id}": s.get, "DELETE /v1/instances/{id}": s.delete, "POST /v3/resources/search": s.search,
		"GET /v1/instances/{id}/volume_attachments": s.volumes,
	} {
		mux.HandleFunc(pattern, ibmiamtest.Admit(faults, serve, refuse))
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Config implements cloudtest.Backend.
func (s *Server) Config() cloud.Config {
	return cloud.Config{Adaptor: map[string]string{
		"CLOUD_PROVIDER": "ibmcloud", "IBMCLOUD_VPC_ENDPOINT": s.URL + "/v1", "IBMCLOUD_VPC_ID": VPC,
		"IBMCLOUD_API_KEY": ibmiamtest.Key, "IBMCLOUD_IAM_ENDPOINT": s.URL + ibmiamtest.Path, "GLOBAL_SEARCH_URL": s.URL,
	}}
}

// UnusedID implements cloudtest.Backend.
func (s *Server) UnusedID() string { return s.NewID(0, "") }

func refuse(w http.ResponseWriter, status int) {
	type problem struct {
		Message string `json:"message"`
	}
	cloudtest.Reply(w, status, map[string][]problem{"errors": {{http.StatusText(status)}}})
}

type instance struct {
	ID      string            `json:"id"`
	CRN     string            `json:"crn"`
	Name    string            `json:"name"`
	Status  string            `json:"status"`
	Created time.Time         `json:"created_at"`
	Profile map[string]string `json:"profile"`
	Image   reference         `json:"image"`
	NIC     nic               `json:"primary_network_interface"`
}

type reference struct {
	ID string `json:"id"`
}

type nic struct {
	Subnet reference `json:"subnet"`
}

func crnOf(m cloudtest.Machine) string {
	return "crn:v1:bluemix:public:is:eu-de-1:a/" + ibmiamtest.Account + "::instance:" + m.ID
}

func wire(m cloudtest.Machine) instance {
	return instance{
		m.ID, crnOf(m), m.Name, m.StatusOr("running", "deleting"), m.Created, map[string]string{"name": "bx3dc-2x10"},
		reference{m.Image}, nic{reference{m.Subnet}},
	}
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	all := s.All()
	if cmp.Or(r.FormValue("vpc.id"), VPC) != VPC {
		all = nil
	}
	var body struct {
		Instances []instance        `json:"instances"`
		Next      map[string]string `json:"next,omitempty"`
	}
	page, next := cloudtest.Page(all, r.FormValue("start"), wire)
	if body.Instances = page; next != "" {
		body.Next = map[string]string{"href": s.URL + "/v1/instances?start=" + next}
	}
	cloudtest.Reply(w, http.StatusOK, body)
}

func (s *Server) get(w http.ResponseWriter, r *http.Request) {
	if m, exists := s.Find(r.PathValue("id")); exists {
		cloudtest.Reply(w, http.StatusOK, wire(m))
	} else {
		refuse(w, http.StatusNotFound)
	}
}

func (s *Server) volumes(w http.ResponseWriter, r *http.Request) {
	m, exists := s.Find(r.PathValue("id"))
	if !exists {
		refuse(w, http.StatusNotFound)
		return
	}
	type attachment struct {
		Type   string            `json:"type"`
		Delete bool              `json:"delete_volume_on_instance_delete"`
		Volume map[string]string `json:"volume"`
	}
	attached := []attachment{{"boot", true, map[string]string{"name": "root"}}}
	for _, disk := range m.Disks {
		attached = append(attached, attachment{"data", disk.DeletedWithVM, map[string]string{"name": disk.Name}})
	}
	cloudtest.Reply(w, http.StatusOK, map[string][]attachment{"volume_attachments": attached})
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request) {
	if s.Delete(r.PathValue("id")) {
		w.WriteHeader(http.StatusNoContent)
	} else {
		refuse(w, http.StatusNotFound)
	}
}

type searchItem struct {
	CRN  string   `json:"crn"`
	Tags []string `json:"tags"`
}

// search gives a cursor with every page that has items, the last included.
func (s *Server) search(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query  string   `json:"query"`
		Fields []string `json:"fields"`
		Cursor string   `json:"search_cursor"`
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || !slices.Contains(request.Fields, "tags") || r.FormValue("account_id") != ibmiamtest.Account {
		refuse(w, http.StatusBadRequest)
		return
	}
	found := slices.DeleteFunc(s.All(), func(m cloudtest.Machine) bool {
		return request.Query != "family:is AND type:instance" && request.Query != `crn:"`+crnOf(m)+`"`
	})
	page, next := cloudtest.Page(found, request.Cursor, func(m cloudtest.Machine) searchItem {
		item := searchItem{CRN: crnOf(m)}
		for key, value := range m.Tags {
			item.Tags = append(item.Tags, key+":"+value)
		}
		return item
	})
	if len(page) > 0 {
		next = cmp.Or(next, strconv.Itoa(len(found)))
	}
	cloudtest.Reply(w, http.StatusOK, struct {
		Items  []searchItem `json:"items"`
		Cursor string       `json:"search_cursor,omitempty"`
	}{page, next})
}
