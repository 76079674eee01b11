package kubernetes

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const loadBalancerFinalizer = "service.kubernetes.io/load-balancer-cleanup"

var (
	endpointsKind   = schema.GroupKind{Kind: "Endpoints"}
	ipAddressKind   = schema.GroupKind{Group: "networking.k8s.io", Kind: "IPAddress"}
	serviceCIDRKind = schema.GroupKind{Group: "networking.k8s.io", Kind: "ServiceCIDR"}
)

type serviceFacts struct {
	ClusterIPs []string `json:"clusterIPs,omitempty"`
	// Selects says that controllers keep its endpoints.
	Selects bool `json:"selects,omitempty"`
	// Addresses are its load balancer's.
	Addresses []string `json:"addresses,omitempty"`
}

var serviceDetail = inventory.NewDetail(inventory.Need{Name: "service", Kinds: kinds(graph.Service)}, func(body []byte) (serviceFacts, error) {
	var service struct {
		Spec struct {
			Type       corev1.ServiceType
			ClusterIPs []string
			Selector   map[string]string
		}
		Status corev1.ServiceStatus
	}
	err := inventory.Decode(body, &service)
	facts := serviceFacts{ClusterIPs: service.Spec.ClusterIPs, Selects: len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName}
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		facts.Addresses = append(facts.Addresses, cmp.Or(ingress.IP, ingress.Hostname))
	}
	return facts, err
})

// services is the API server's own clean-up, the two endpoint controllers, and a cloud provider's service controller.
var services = controller.Controller{
	Name: "service", RequestDetails: []inventory.Need{serviceDetail.Need}, Kinds: kinds(graph.Service, endpointsKind, graph.EndpointSlice),
	Effects: func(e *controller.Effects, o *inventory.Object) {
		if o.GroupKind() != graph.Service {
			return
		}
		e.Explains(loadBalancerFinalizer)
		gone := graph.Cleanup{AfterGone: true, Reason: "goes with " + o.String()}
		if endpoints := e.Inventory.Get(inventory.Key{GroupKind: endpointsKind, Namespace: o.Namespace, Name: o.Name}); endpoints != nil {
			e.Delete(gone, endpoints)
		}
		e.Delete(gone, addressesOf(e, o)...)
		e.Delete(graph.Cleanup{Possible: true, Reason: "the controller of " + o.String() + " deletes a slice that has lost its owner"},
			slices.DeleteFunc(controlled(e.Graph, o, graph.EndpointSlice), func(slice *inventory.Object) bool {
				return serviceBehind(e.Graph, slice) != o || !e.Orphans(o)
			})...)
	},
	Expand: func(e *controller.Effects, service *inventory.Object) {
		spec, collected := e.Spec(service)
		if !collected {
			return
		}
		if *spec.ServiceType != string(corev1.ServiceTypeLoadBalancer) {
			describeLoadBalancer(e, service)
		}
		if *spec.ServiceType == string(corev1.ServiceTypeExternalName) {
			e.Delete(graph.Cleanup{Reason: service.String() + " becomes an ExternalName"}, addressesOf(e, service)...)
		}
	},
	Describe: func(e *controller.Effects, outcomes controller.Outcomes, o *inventory.Object) {
		if o.GroupKind() == graph.Service {
			describeLoadBalancer(e, o)
		} else if service := serviceBehind(e.Graph, o); service != nil && outcomes.Stays(service) {
			facts, _ := controller.ReadIf(false, e, serviceDetail, service)
			spec, _ := e.SpecIf(false, service)
			// A controller that has restarted may overlook a deleted EndpointSlice until the Service or a Pod changes.
			e.Recreated = o.GroupKind() == endpointsKind && facts.Selects && *spec.ServiceType != string(corev1.ServiceTypeExternalName)
		}
	},
	Adopts: func(e *controller.Effects, o *inventory.Object, change controller.OwnerChange) *controller.Reaction {
		if service := serviceBehind(e.Graph, o); service != nil && o.GroupKind() == graph.EndpointSlice && change.NewController != service {
			return &controller.Reaction{
				Warnings: []string{"The controller of " + service.String() + " will delete it, and make another. This keeps the controller away from it:"},
				Remedy:   text.Command(slices.Concat([]string{"kubectl", "label"}, o.Ref().Args(), []string{discoveryv1.LabelManagedBy + "-"})...),
			}
		}
		return nil
	},
}

// serviceBehind returns the Service for which a controller keeps an Endpoints or an EndpointSlice.
func serviceBehind(g *graph.Graph, o *inventory.Object) *inventory.Object {
	key := inventory.Key{GroupKind: graph.Service, Namespace: o.Namespace, Name: o.Name}
	if o.GroupKind() == graph.EndpointSlice {
		if o.Labels.Get(discoveryv1.LabelManagedBy) != "endpointslice-controller.k8s.io" {
			return nil
		}
		key.Name = o.Labels.Get(discoveryv1.LabelServiceName)
	}
	return g.Inventory().Get(key)
}

// addressesOf lists the IPAddresses that the API server holds for a Service. They are its bookkeeping, so not knowing them is no gap.
func addressesOf(e *controller.Effects, service *inventory.Object) (addresses []*inventory.Object) {
	facts, _ := controller.ReadIf(false, e, serviceDetail, service)
	for _, ip := range facts.ClusterIPs {
		if address := e.Inventory.Get(inventory.Key{GroupKind: ipAddressKind, Name: ip}); address != nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// describeLoadBalancer goes by the address as well as the finalizer, since some providers add none.
func describeLoadBalancer(e *controller.Effects, service *inventory.Object) {
	cleanedUp := slices.Contains(e.FinalizersOf(service), loadBalancerFinalizer)
	facts, _ := controller.ReadIf(!cleanedUp, e, serviceDetail, service)
	if !cleanedUp && (len(facts.Addresses) == 0 || service.HasFinalizer(loadBalancerFinalizer)) {
		return
	}
	message := "its load balancer is destroyed"
	if len(facts.Addresses) > 0 {
		message += ", and the address " + text.List(facts.Addresses, 2) + " is given up unless it is reserved"
	}
	e.Outside = append(e.Outside, controller.Outside{Object: service.Ref(), What: controller.LoadBalancer, Message: message})
}

type serviceCIDRFacts struct {
	Spec struct {
		CIDRs []netip.Prefix `json:"cidrs"`
	} `json:"spec"`
}

var serviceCIDRDetail = inventory.NewDetail(inventory.Need{Name: "service-cidr", Kinds: kinds(serviceCIDRKind)}, inventory.Fields[serviceCIDRFacts])

// A ServiceCIDR lasts while it is the only one that holds an allocated address.
var serviceCIDRs = controller.Controller{
	Name: "service-cidr", Details: []inventory.Need{serviceCIDRDetail.Need}, Kinds: kinds(serviceCIDRKind),
	Effects: func(e *controller.Effects, cidr *inventory.Object) {
		var own, others []netip.Prefix
		for _, o := range e.Inventory.OfKind(serviceCIDRKind) {
			if facts, _ := controller.Read(e, serviceCIDRDetail, o); o == cidr {
				own = facts.Spec.CIDRs
			} else {
				others = append(others, facts.Spec.CIDRs...)
			}
		}
		e.Protects(cidr, "networking.k8s.io/service-cidr-finalizer", slices.DeleteFunc(e.Inventory.OfKind(ipAddressKind), func(o *inventory.Object) bool {
			address, _ := netip.ParseAddr(o.Name) // no range holds an invalid one
			holds := func(prefix netip.Prefix) bool { return prefix.Contains(address) }
			return o.Labels.Get("ipaddress.kubernetes.io/managed-by") != "ipallocator.k8s.io" ||
				!slices.ContainsFunc(own, holds) || slices.ContainsFunc(others, holds)
		}))
	},
}
