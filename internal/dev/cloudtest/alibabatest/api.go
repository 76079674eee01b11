package alibabatest

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
)

func refuse(w http.ResponseWriter, status int, code string) {
	cloudtest.Reply(w, status, map[string]string{"Code": code, "Message": "The request was refused.", "RequestId": "1"})
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	signedBy := func(key string) bool { return strings.Contains(r.Header.Get("Authorization"), "Credential="+key+",") }
	action, version := r.Header.Get("X-Acs-Action"), "2014-05-26"
	if strings.Contains(action, "Eip") {
		version = "2016-04-28"
	}
	switch {
	case signedBy(WrongKey):
		cloudtest.Reply(w, http.StatusBadRequest, map[string]string{"Code": "SignatureDoesNotMatch", "Message": "The request was:\n" + WrongKey})
	case signedBy(TemporaryKey) && r.Header.Get("X-Acs-Security-Token") != Token:
		refuse(w, http.StatusBadRequest, "InvalidSecurityToken.Malformed")
	case !signedBy(AccessKey) && !signedBy(userKey) && !signedBy(TemporaryKey):
		refuse(w, http.StatusNotFound, "InvalidAccessKeyId.NotFound")
	case action == "GetCallerIdentity":
		cloudtest.Reply(w, http.StatusOK, map[string]string{"AccountId": Account})
	case r.Header.Get("X-Acs-Version") != version:
		refuse(w, http.StatusBadRequest, "InvalidVersion")
	case r.FormValue("RegionId") != Region:
		refuse(w, http.StatusNotFound, "InvalidRegionId.NotFound")
	default:
		s.serve(w, r, action)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, action string) {
	op := cloudtest.Write
	if strings.HasPrefix(action, "Describe") {
		op = cloudtest.Read
	}
	fault := s.Faults.Next(op)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settle()
	switch {
	case fault == cloudtest.Throttle:
		refuse(w, http.StatusBadRequest, "Throttling.User")
	case fault == cloudtest.Deny:
		refuse(w, http.StatusForbidden, "Forbidden.RAM")
	case fault == cloudtest.Fail:
		refuse(w, http.StatusInternalServerError, "InternalError")
	case action == "DescribeInstances":
		s.describeInstances(w, r)
	case action == "DescribeInstanceAttribute":
		if m, exists := s.Find(r.FormValue("InstanceId")); exists {
			cloudtest.Reply(w, http.StatusOK, wire(m))
		} else {
			refuse(w, http.StatusNotFound, "InvalidInstanceId.NotFound")
		}
	case action == "DescribeDisks":
		s.describeDisks(w, r)
	case action == "DescribeNetworkInterfaces":
		s.describeInterfaces(w, r)
	case action == "DescribeEipAddresses":
		s.describeAddresses(w, r)
	default:
		if code := s.write(r, action); code != "" {
			refuse(w, http.StatusForbidden, code)
		} else {
			cloudtest.Reply(w, http.StatusOK, map[string]string{"RequestId": "1"})
		}
	}
}

type instance struct {
	ID      string `json:"InstanceId"`
	Name    string `json:"InstanceName"`
	Type    string `json:"InstanceType"`
	Created string `json:"CreationTime"`
	Status  string
	Image   string `json:"ImageId"`
	VPC     struct {
		Subnet string `json:"VSwitchId"`
	} `json:"VpcAttributes"`
	Tags struct{ Tag []map[string]string }
}

func wire(m cloudtest.Machine) instance {
	i := instance{ID: m.ID, Name: m.Name, Type: "ecs.g8i.xlarge", Created: m.Created.UTC().Format("2006-01-02T15:04Z"), Status: m.StatusOr("Running", "Stopping")}
	i.Image, i.VPC.Subnet = m.Image, m.Subnet
	for key, value := range m.Tags {
		i.Tags.Tag = append(i.Tags.Tag, map[string]string{"TagKey": key, "TagValue": value})
	}
	return i
}

func (s *Server) describeInstances(w http.ResponseWriter, r *http.Request) {
	ids := r.FormValue("InstanceIds")
	found := slices.DeleteFunc(s.All(), func(m cloudtest.Machine) bool { return s.Unlisted || ids != "" && ids != `["`+m.ID+`"]` })
	var body struct {
		NextToken string
		Instances struct{ Instance []instance }
	}
	body.Instances.Instance, body.NextToken = cloudtest.Page(found, r.FormValue("NextToken"), wire)
	cloudtest.Reply(w, http.StatusOK, body)
}

func (s *Server) describeDisks(w http.ResponseWriter, r *http.Request) {
	type disk struct {
		ID                 string `json:"DiskId"`
		Type, Category     string
		Size               int64
		DeleteWithInstance bool
	}
	var body struct{ Disks struct{ Disk []disk } }
	if m, exists := s.Find(r.FormValue("InstanceId")); exists && !s.DisksUnlisted {
		body.Disks.Disk = []disk{{"d-" + m.ID, "system", "cloud_essd", 40, true}}
		for _, d := range m.Disks {
			body.Disks.Disk = append(body.Disks.Disk, disk{d.Name, "data", "cloud_essd", d.GiB, d.DeletedWithVM})
		}
	}
	cloudtest.Reply(w, http.StatusOK, body)
}

func (s *Server) describeInterfaces(w http.ResponseWriter, r *http.Request) {
	var found []*Interface
	for _, id := range s.order {
		if nic := s.sides[id].Interface; nic != nil && cmp.Or(r.FormValue("NetworkInterfaceName"), nic.Name) == nic.Name {
			found = append(found, nic)
		}
	}
	var body struct {
		NextToken            string
		NetworkInterfaceSets struct{ NetworkInterfaceSet []Interface }
	}
	body.NetworkInterfaceSets.NetworkInterfaceSet, body.NextToken = cloudtest.Page(found, r.FormValue("NextToken"), func(nic *Interface) Interface { return *nic })
	cloudtest.Reply(w, http.StatusOK, body)
}

// describeAddresses shows an address as Unassociating once, and then as Available.
func (s *Server) describeAddresses(w http.ResponseWriter, r *http.Request) {
	var found []*Address
	for _, id := range s.order {
		if a := s.sides[id].Address; a != nil {
			found = append(found, a)
		}
	}
	var body struct {
		TotalCount   int
		EipAddresses struct{ EipAddress []Address }
	}
	number, _ := strconv.Atoi(r.FormValue("PageNumber"))
	body.TotalCount = len(found)
	body.EipAddresses.EipAddress, _ = cloudtest.Page(found, strconv.Itoa((number-1)*cloudtest.PageSize), func(a *Address) Address {
		shown := *a
		if a.Status == "Unassociating" {
			a.Status, a.BoundTo = "Available", ""
		}
		return shown
	})
	cloudtest.Reply(w, http.StatusOK, body)
}

// write returns the code of its error, if any.
func (s *Server) write(r *http.Request, action string) (code string) {
	if action == "DeleteInstance" {
		switch m, exists := s.Find(r.FormValue("InstanceId")); {
		case !exists:
			return "InvalidInstanceId.NotFound"
		case m.Deleting || r.FormValue("Force") != "true":
			return "IncorrectInstanceStatus"
		}
		s.Delete(r.FormValue("InstanceId"))
		return ""
	}
	for _, sides := range s.sides {
		if sides.Address != nil && sides.Address.ID == r.FormValue("AllocationId") {
			return sides.writeAddress(r, action)
		}
		if action == "DeleteNetworkInterface" && sides.Interface != nil && sides.Interface.ID == r.FormValue("NetworkInterfaceId") {
			if sides.Interface.Instance != "" || sides.Address != nil && sides.Address.BoundTo == sides.Interface.ID {
				return "InvalidOperation.InvalidEniState"
			}
			sides.Interface = nil
			return ""
		}
	}
	return "InvalidParameter"
}

func (s *Sides) writeAddress(r *http.Request, action string) (code string) {
	switch a := s.Address; {
	case action == "ModifyEipAddressAttribute":
		a.Name = r.FormValue("Name")
	case action == "UnassociateEipAddress" && a.Status == "InUse" &&
		r.FormValue("InstanceId") == a.BoundTo && r.FormValue("InstanceType") == "NetworkInterface":
		a.Status = "Unassociating"
	case action == "ReleaseEipAddress" && a.Status == "Available":
		s.Address = nil
	default:
		return "IncorrectEipStatus"
	}
	return ""
}
