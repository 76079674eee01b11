// Package powervstest is a loopback server for the calls that the powervs provider
// makes. We wrote it from the SDK's models: it is not IBM Cloud.
package powervstest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/ibmiamtest"
)

const (
	workspace = "11111111-2222-3333-4444-555555555555"
	zone      = "dal12"
)

// Server is one workspace. It is a cloudtest.Backend.
type Server struct {
	URL string
	cloudtest.Fleet
	// Lagging makes the list empty, whatever exists.
	Lagging bool
}

// Start runs a server until the test ends.
func Start(t testing.TB, faults *cloudtest.Faults) *Server {
	s := &Server{}
	s.Faults, s.NewID = faults, func(serial int, _ string) string { return fmt.Sprintf("%08x-0000-4000-8000-000000000000", serial) }
	const instances = "/pcloud/v1/cloud-instances/{workspace}/pvm-instances"
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+ibmiamtest.Path, ibmiamtest.SignIn)
	for pattern, serve := range map[string]http.HandlerFunc{
		"GET " + instances: s.list, "GET " + instances + "/{id}": s.get, "DELETE " + instances + "/{id}": s.delete,
		"GET " + instances + "/{id}/volumes": s.volumes,
	} {
		mux.HandleFunc(pattern, ibmiamtest.Admit(faults, inWorkspace(serve), refuse))
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Config implements cloudtest.Backend.
func (s *Server) Config() cloud.Config {
	return cloud.Config{Adaptor: map[string]string{
		"CLOUD_PROVIDER": "ibmcloud-powervs", "POWERVS_SERVICE_INSTANCE_ID": workspace, "POWERVS_ZONE": zone,
		"IBMCLOUD_API_KEY": ibmiamtest.Key, "IBMCLOUD_IAM_ENDPOINT": s.URL, "IBMCLOUD_POWER_API_ENDPOINT": s.URL,
	}}
}

// UnusedID implements cloudtest.Backend.
func (s *Server) UnusedID() string { return s.NewID(0, "") }

func refuse(w http.ResponseWriter, status int) {
	cloudtest.Reply(w, status, map[string]string{"description": "The request was refused.", "error": http.StatusText(status)})
}

func inWorkspace(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.PathValue("workspace") != workspace:
			refuse(w, http.StatusNotFound)
		case r.Header.Get("CRN") != "crn:v1:bluemix:public:power-iaas:"+zone+":a/"+ibmiamtest.Account+":"+workspace+"::":
			refuse(w, http.StatusForbidden)
		default:
			serve(w, r)
		}
	}
}

type instance struct {
	ID         string    `json:"pvmInstanceID"`
	Name       string    `json:"serverName"`
	Status     string    `json:"status"`
	Task       string    `json:"taskState,omitempty"`
	Created    string    `json:"creationDate"`
	System     string    `json:"sysType"`
	Processors float64   `json:"processors"`
	Memory     float64   `json:"memory"`
	Image      string    `json:"imageID"`
	Networks   []network `json:"networks"`
}

type network struct {
	ID string `json:"networkID"`
}

func wire(m cloudtest.Machine) instance {
	i := instance{ID: m.ID, Name: m.Name, Status: m.StatusOr("ACTIVE", "ACTIVE"), System: "s922", Processors: 0.5, Memory: 2}
	i.Image, i.Networks = m.Image, []network{{m.Subnet}}
	if m.Deleting {
		i.Task = "deleting"
	}
	if !m.Created.IsZero() {
		i.Created = m.Created.Format(time.RFC3339)
	}
	return i
}

func (s *Server) list(w http.ResponseWriter, _ *http.Request) {
	all := []instance{}
	for _, m := range s.All() {
		if !s.Lagging {
			all = append(all, wire(m))
		}
	}
	cloudtest.Reply(w, http.StatusOK, map[string][]instance{"pvmInstances": all})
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
	type volume struct {
		Name   string `json:"name"`
		GiB    int64  `json:"size"`
		Boot   bool   `json:"bootVolume"`
		Delete bool   `json:"deleteOnTermination"`
	}
	attached := []volume{{m.Name + "-boot-0", 20, true, true}}
	for _, disk := range m.Disks {
		attached = append(attached, volume{disk.Name, disk.GiB, false, disk.DeletedWithVM})
	}
	cloudtest.Reply(w, http.StatusOK, map[string][]volume{"volumes": attached})
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request) {
	switch m, exists := s.Find(r.PathValue("id")); {
	case !exists:
		refuse(w, http.StatusNotFound)
	case m.Status == "BUILD":
		refuse(w, http.StatusBadRequest)
	default:
		s.Delete(m.ID)
		cloudtest.Reply(w, http.StatusOK, struct{}{})
	}
}
