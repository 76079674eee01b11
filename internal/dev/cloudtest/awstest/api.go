package awstest

import (
	"encoding/xml"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
)

type tag struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

func nameTag(name string) []tag { return []tag{{"Name", name}} }

type instance struct {
	ID       string    `xml:"instanceId"`
	State    string    `xml:"instanceState>name"`
	Type     string    `xml:"instanceType"`
	Launched time.Time `xml:"launchTime"`
	Tags     []tag     `xml:"tagSet>item"`
	Subnet   string    `xml:"subnetId"`
	Image    string    `xml:"imageId"`
	// Attached is when the primary network interface was.
	Attached time.Time `xml:"networkInterfaceSet>item>attachment>attachTime"`
	Root     string    `xml:"rootDeviceName"`
	Mappings []mapping `xml:"blockDeviceMapping>item"`

	region string
}

type mapping struct {
	Device              string `xml:"deviceName"`
	Volume              string `xml:"ebs>volumeId"`
	DeleteOnTermination bool   `xml:"ebs>deleteOnTermination"`
}

type volume struct {
	ID  string `xml:"volumeId"`
	GiB int64  `xml:"size"`

	instance string
}

type attachment struct {
	ID       string `xml:"attachmentId"`
	Instance string `xml:"instanceId"`
}

type networkInterface struct {
	ID         string      `xml:"networkInterfaceId"`
	Attachment *attachment `xml:"attachment"`
	Tags       []tag       `xml:"tagSet>item"`
}

type address struct {
	ID          string `xml:"allocationId"`
	Association string `xml:"associationId,omitempty"`
	Interface   string `xml:"networkInterfaceId,omitempty"`
	Instance    string `xml:"instanceId,omitempty"`
	Tags        []tag  `xml:"tagSet>item"`
}

// response has the fields of every answer that the server gives.
type response struct {
	XMLName    xml.Name            `xml:"Response"`
	Error      string              `xml:"Errors>Error>Code,omitempty"`
	Account    string              `xml:"GetCallerIdentityResult>Account,omitempty"`
	Instances  []*instance         `xml:"reservationSet>item>instancesSet>item"`
	Interfaces []*networkInterface `xml:"networkInterfaceSet>item"`
	Addresses  []*address          `xml:"addressesSet>item"`
	Volumes    []*volume           `xml:"volumeSet>item"`
	NextToken  string              `xml:"nextToken,omitempty"`
}

var faultCodes = map[cloudtest.Fault]string{
	cloudtest.Throttle: "RequestLimitExceeded", cloudtest.Deny: "UnauthorizedOperation", cloudtest.Fail: "Unsupported",
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	action := r.FormValue("Action")
	var out response
	switch {
	case action == "GetCallerIdentity":
		out.Account = Account
	case strings.HasPrefix(action, "Describe"):
		out.Error = faultCodes[s.faults.Next(cloudtest.Read)]
	default:
		out.Error = faultCodes[s.faults.Next(cloudtest.Write)]
	}
	holding := s.faults.Holding()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !holding {
		s.finishTerminations()
	}
	if out.Error == "" {
		s.describe(action, r, &out)
		out.Error = s.change(action, r)
	}
	if out.Error != "" {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = xml.NewEncoder(w).Encode(out)
}

func (s *Server) finishTerminations() {
	for _, i := range s.instances {
		if i.State == "shutting-down" {
			i.State = "terminated"
			s.release(i)
		}
	}
}

// sentTo reports whether the request is signed for that region.
func sentTo(r *http.Request, region string) bool {
	return strings.Contains(r.Header.Get("Authorization"), "/"+region+"/ec2/")
}

func (s *Server) describe(action string, r *http.Request, out *response) {
	switch action {
	case "DescribeInstances":
		here := slices.DeleteFunc(filtered(r, s.instances, func(i *instance) string { return i.ID }), func(i *instance) bool { return !sentTo(r, i.region) })
		out.Instances, out.NextToken = page(r, here)
	case "DescribeVolumes":
		out.Volumes = filtered(r, s.volumes, func(v *volume) string { return v.instance })
	}
	if !sentTo(r, Region) { // only instances and volumes can be elsewhere
		return
	}
	switch action {
	case "DescribeNetworkInterfaces":
		out.Interfaces, out.NextToken = page(r, filtered(r, s.interfaces, func(n *networkInterface) string { return n.Tags[0].Value }))
	case "DescribeAddresses":
		out.Addresses = filtered(r, s.addresses, func(a *address) string { return a.Tags[0].Value })
	}
}

func filtered[T any](r *http.Request, items []T, field func(T) string) []T {
	pattern := r.FormValue("Filter.1.Value.1")
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		fits, _ := path.Match(pattern, field(item))
		return pattern != "" && !fits
	})
}

func page[T any](r *http.Request, items []T) (_ []T, next string) {
	start, _ := strconv.Atoi(r.FormValue("NextToken"))
	if end := start + cloudtest.PageSize; end < len(items) {
		return items[start:end], strconv.Itoa(end)
	}
	return items[start:], ""
}

// change carries out a write, and returns the code of its error.
func (s *Server) change(action string, r *http.Request) string {
	switch action {
	case "TerminateInstances":
		at := slices.IndexFunc(s.instances, func(i *instance) bool { return i.ID == r.FormValue("InstanceId.1") && sentTo(r, i.region) })
		if at < 0 {
			return "InvalidInstanceID.NotFound"
		}
		if s.instances[at].State != "terminated" {
			s.instances[at].State = "shutting-down"
		}
	case "DeleteNetworkInterface":
		at := slices.IndexFunc(s.interfaces, func(n *networkInterface) bool { return n.ID == r.FormValue("NetworkInterfaceId") })
		if at < 0 {
			return "InvalidNetworkInterfaceID.NotFound"
		}
		if s.interfaces[at].Attachment != nil {
			return "InvalidNetworkInterface.InUse"
		}
		s.interfaces = slices.Delete(s.interfaces, at, at+1)
	case "DisassociateAddress":
		at := slices.IndexFunc(s.addresses, func(a *address) bool { return a.Association == r.FormValue("AssociationId") })
		if at < 0 {
			return "InvalidAssociationID.NotFound"
		}
		s.addresses[at] = &address{ID: s.addresses[at].ID, Tags: s.addresses[at].Tags}
	case "ReleaseAddress":
		at := slices.IndexFunc(s.addresses, func(a *address) bool { return a.ID == r.FormValue("AllocationId") })
		if at < 0 {
			return "InvalidAllocationID.NotFound"
		}
		if s.addresses[at].Association != "" {
			return "InvalidIPAddress.InUse"
		}
		s.addresses = slices.Delete(s.addresses, at, at+1)
	}
	return ""
}
