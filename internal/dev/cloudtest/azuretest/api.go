package azuretest

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
)

const token = "azure-access-token"

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /"+tenant+"/v2.0/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		base := s.URL + "/" + tenant
		cloudtest.Reply(w, http.StatusOK, map[string]string{
			"issuer": base + "/v2.0", "authorization_endpoint": base + "/authorize", "token_endpoint": base + "/token",
		})
	})
	mux.HandleFunc("POST /"+tenant+"/token", signIn)
	mux.HandleFunc("GET /operation", s.operation)
	const collection = "/subscriptions/" + Subscription + "/resourceGroups/{group}/providers/{namespace}/{type}"
	mux.HandleFunc("GET "+collection, s.admit(s.list))
	mux.HandleFunc("GET "+collection+"/{name}", s.admit(s.get))
	mux.HandleFunc("DELETE "+collection+"/{name}", s.admit(s.delete))
	return mux
}

func signIn(w http.ResponseWriter, r *http.Request) {
	if secret := r.FormValue("client_secret"); secret != Secret && secret != UserSecret {
		cloudtest.Reply(w, http.StatusUnauthorized, map[string]string{
			"error": "invalid_client", "error_description": "AADSTS7000215: the secret is wrong.\r\nTrace ID: 1",
		})
		return
	}
	cloudtest.Reply(w, http.StatusOK, struct {
		Token   string `json:"access_token"`
		Seconds int    `json:"expires_in"`
	}{token, 3600})
}

type problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func refuse(w http.ResponseWriter, status int, code string) {
	cloudtest.Reply(w, status, map[string]problem{"error": {code, "The request was refused."}})
}

func (s *Server) admit(serve func(w http.ResponseWriter, r *http.Request, resourceType string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch fault := s.Faults.Next(cloudtest.OpOf(r)); {
		case r.Header.Get("Authorization") != "Bearer "+token:
			refuse(w, http.StatusUnauthorized, "InvalidAuthenticationToken")
		case fault == cloudtest.Throttle:
			w.Header().Set("Retry-After-Ms", "1")
			refuse(w, http.StatusTooManyRequests, "TooManyRequests")
		case fault == cloudtest.Deny:
			refuse(w, http.StatusForbidden, "AuthorizationFailed")
		case fault == cloudtest.Fail:
			refuse(w, http.StatusBadRequest, "BadRequest")
		case !strings.EqualFold(r.PathValue("group"), Group):
			refuse(w, http.StatusNotFound, "ResourceGroupNotFound")
		default:
			serve(w, r, r.PathValue("namespace")+"/"+r.PathValue("type"))
		}
	}
}

type reference struct {
	ID string `json:"id"`
}

type attachedDisk struct {
	Name         string `json:"name"`
	GiB          int64  `json:"diskSizeGB"`
	DeleteOption string `json:"deleteOption"`
}

type storageProfile struct {
	Image     reference      `json:"imageReference"`
	OSDisk    attachedDisk   `json:"osDisk"`
	DataDisks []attachedDisk `json:"dataDisks"`
}

type ipConfiguration struct {
	Properties struct {
		Subnet reference `json:"subnet"`
	} `json:"properties"`
}

// resource has the fields of all four types.
type resource struct {
	ID         string            `json:"id"`
	Name       string            `json:"name"`
	Tags       map[string]string `json:"tags,omitempty"`
	ManagedBy  string            `json:"managedBy,omitempty"`
	Properties struct {
		ProvisioningState string            `json:"provisioningState,omitempty"`
		TimeCreated       time.Time         `json:"timeCreated,omitzero"`
		HardwareProfile   map[string]string `json:"hardwareProfile,omitempty"`
		StorageProfile    *storageProfile   `json:"storageProfile,omitempty"`
		IPConfigurations  []ipConfiguration `json:"ipConfigurations,omitempty"`
		OSType            string            `json:"osType,omitempty"`
		DiskState         string            `json:"diskState,omitempty"`
		VirtualMachine    reference         `json:"virtualMachine,omitzero"`
		IPConfiguration   reference         `json:"ipConfiguration,omitzero"`
	} `json:"properties"`
}

func (s *Server) resources(resourceType string) (all []resource) {
	if resourceType != Machines {
		for _, side := range s.current(resourceType) {
			all = append(all, side.wire())
		}
		return all
	}
	for _, m := range s.All() {
		r := resource{ID: m.ID, Name: m.Name, Tags: m.Tags}
		r.Properties.ProvisioningState, r.Properties.TimeCreated = m.StatusOr("Succeeded", "Deleting"), m.Created
		r.Properties.HardwareProfile = map[string]string{"vmSize": "Standard_DC2as_v5"}
		r.Properties.StorageProfile = &storageProfile{Image: reference{groupPath + "Microsoft.Compute/images/" + m.Image}, OSDisk: attachedDisk{m.Name + "-disk", 30, "Detach"}}
		for _, disk := range m.Disks {
			option := map[bool]string{true: "Delete", false: "Detach"}[disk.DeletedWithVM]
			r.Properties.StorageProfile.DataDisks = append(r.Properties.StorageProfile.DataDisks, attachedDisk{disk.Name, disk.GiB, option})
		}
		all = append(all, r)
	}
	return all
}

func (s Side) wire() resource {
	r := resource{ID: s.ID(), Name: s.Name}
	// Azure does not keep to one letter case in references.
	holder := strings.Replace(s.Holder, Group, strings.ToUpper(Group), 1)
	switch {
	case s.Type == Disks:
		r.ManagedBy, r.Tags, r.Properties.TimeCreated = holder, s.vm.Tags, s.vm.Created
		if !s.Data {
			r.Properties.OSType = "Linux"
		}
		r.Properties.DiskState = s.DiskState
	case s.Type == Interfaces:
		r.Properties.VirtualMachine.ID = holder
		r.Properties.IPConfigurations = make([]ipConfiguration, 1)
		r.Properties.IPConfigurations[0].Properties.Subnet.ID = groupPath + "Microsoft.Network/virtualNetworks/pods/subnets/" + s.vm.Subnet
	case holder != "":
		r.Properties.IPConfiguration.ID = holder + "/ipConfigurations/ip-config"
	}
	return r
}

func (s *Server) list(w http.ResponseWriter, r *http.Request, resourceType string) {
	all := s.resources(resourceType)
	if s.Lagging && resourceType == Machines {
		all = nil
	}
	page, next := cloudtest.Page(all, r.FormValue("skiptoken"), func(r resource) resource { return r })
	if next != "" {
		next = s.URL + r.URL.Path + "?skiptoken=" + next
	}
	cloudtest.Reply(w, http.StatusOK, struct {
		Value []resource `json:"value"`
		Next  string     `json:"nextLink,omitempty"`
	}{page, next})
}

func (s *Server) find(r *http.Request, resourceType string) (found resource, exists bool) {
	all := s.resources(resourceType)
	at := slices.IndexFunc(all, func(each resource) bool { return strings.EqualFold(each.Name, r.PathValue("name")) })
	if at < 0 {
		return found, false
	}
	return all[at], true
}

func (s *Server) get(w http.ResponseWriter, r *http.Request, resourceType string) {
	if found, exists := s.find(r, resourceType); exists {
		cloudtest.Reply(w, http.StatusOK, found)
	} else {
		refuse(w, http.StatusNotFound, "ResourceNotFound")
	}
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request, resourceType string) {
	found, exists := s.find(r, resourceType)
	switch {
	case !exists:
		w.WriteHeader(http.StatusNoContent)
	case found.ManagedBy != "":
		refuse(w, http.StatusConflict, "OperationNotAllowed")
	case found.Properties.VirtualMachine.ID != "":
		refuse(w, http.StatusBadRequest, "NicInUse")
	case found.Properties.IPConfiguration.ID != "":
		refuse(w, http.StatusBadRequest, "PublicIPAddressCannotBeDeleted")
	default:
		if s.OperationError == "" && !s.Delete(found.ID) {
			s.remove(found.ID)
		}
		w.Header().Set("Azure-AsyncOperation", s.URL+"/operation")
		w.WriteHeader(http.StatusAccepted)
	}
}

func (s *Server) operation(w http.ResponseWriter, _ *http.Request) {
	type status struct {
		Status string  `json:"status"`
		Error  problem `json:"error,omitzero"`
	}
	switch {
	case s.HideOperations:
		refuse(w, http.StatusForbidden, "AuthorizationFailed")
	case s.OperationError != "":
		cloudtest.Reply(w, http.StatusOK, status{"Failed", problem{s.OperationError, "The operation failed."}})
	case s.Faults.Holding():
		cloudtest.Reply(w, http.StatusOK, status{Status: "InProgress"})
	default:
		cloudtest.Reply(w, http.StatusOK, status{Status: "Succeeded"})
	}
}
