package controller

import "github.com/kubectl-owner/kubectl-owner/internal/inventory"

// Asset is a kind of thing outside the cluster. Scripts match on these.
type Asset string

// The assets.
const (
	Disk         Asset = "disk"
	ScratchDisk  Asset = "scratch-disk" // of a generic ephemeral volume, which any restart of its Pod destroys
	Snapshot     Asset = "snapshot"
	LoadBalancer Asset = "load-balancer"
	// Declared rules have these too, and backup, database, bucket, topic, cluster and cloud-resource.
	Machine   Asset = "machine"
	DNSRecord Asset = "dns-record"
)

// HoldsData reports whether destroying one loses data that was meant to last.
func (a Asset) HoldsData() bool {
	return a != ScratchDisk && a != LoadBalancer && a != Machine && a != DNSRecord
}

// Outside is something outside the cluster that is destroyed.
type Outside struct {
	// Object is what stands for it in the cluster.
	Object inventory.Ref `json:"object"`
	What   Asset         `json:"what"`
	// Message is a clause about the object: "its disk is destroyed".
	Message string `json:"message"`
	// Uncertain says that it may also last, or last until something that holds it up has gone.
	Uncertain bool `json:"uncertain"`
	// Cluster is the context of another cluster than the one that was asked about.
	Cluster string `json:"cluster,omitempty"`
	// Rule names the declared rule set that says so, if one does.
	Rule string `json:"rule,omitempty"`
}
