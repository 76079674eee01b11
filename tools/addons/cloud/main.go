// Cloud runs two real controllers whose other side cannot run in a test: the service controller, on
// cloud-provider's fake cloud, and the csi-snapshotter sidecar, on a driver that stores nothing. It
// connects only to the cluster in its kubeconfig, and listens on nothing.
//
// Usage: cloud KUBECONFIG DRIVER FOLDER. For each load balancer or snapshot that it destroys, it makes
// a file in the folder, named by the Service's UID or the snapshot's handle.
package main

import (
	"context"
	"log"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	snapshots "github.com/kubernetes-csi/external-snapshotter/client/v8/clientset/versioned"
	snapshotinformers "github.com/kubernetes-csi/external-snapshotter/client/v8/informers/externalversions"
	sidecar "github.com/kubernetes-csi/external-snapshotter/v8/pkg/sidecar-controller"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/workqueue"
	cloudprovider "k8s.io/cloud-provider"
	"k8s.io/cloud-provider/controllers/service"
	"k8s.io/cloud-provider/fake"
	"k8s.io/component-base/featuregate"
	metrics "k8s.io/component-base/metrics/prometheus/controllers"
)

func main() {
	if len(os.Args) != 4 || os.Args[1] == "" {
		log.Fatal("usage: cloud KUBECONFIG DRIVER FOLDER")
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	ctx, driverName, destroyed := context.Background(), os.Args[2], record(os.Args[3])
	client, snapshotClient := kubernetes.NewForConfigOrDie(config), snapshots.NewForConfigOrDie(config)
	core, custom := informers.NewSharedInformerFactory(client, 0), snapshotinformers.NewSharedInformerFactory(snapshotClient, 0)

	balancers, err := service.New(cloud{&fake.Cloud{Exists: true, ExternalIP: net.IPv4(192, 0, 2, 1)}, destroyed},
		client, core.Core().V1().Services(), core.Core().V1().Nodes(), "test", featuregate.NewFeatureGate())
	if err != nil {
		log.Fatal(err)
	}
	retries := workqueue.DefaultTypedControllerRateLimiter[string]()
	snapshotter := sidecar.NewCSISnapshotSideCarController(snapshotClient, client, driverName,
		custom.Snapshot().V1().VolumeSnapshotContents(), custom.Snapshot().V1().VolumeSnapshotClasses(),
		driver{driverName, destroyed}, nil, time.Minute, 0, "snapshot", -1, "group", -1, false, retries, false, nil, nil, retries)

	core.Start(ctx.Done())
	custom.Start(ctx.Done())
	go balancers.Run(ctx, 1, metrics.NewControllerManagerMetrics("test"))
	snapshotter.Run(1, ctx.Done(), new(sync.WaitGroup))
}

// A record is the folder that lists what was destroyed.
type record string

func (r record) add(name string) error {
	return os.WriteFile(filepath.Join(string(r), filepath.Base(name)), nil, 0o600)
}

type cloud struct {
	*fake.Cloud
	destroyed record
}

func (c cloud) LoadBalancer() (cloudprovider.LoadBalancer, bool) { return c, true }

// GetLoadBalancer says which Services have one. The fake's own says the same of them all.
func (c cloud) GetLoadBalancer(ctx context.Context, cluster string, s *corev1.Service) (*corev1.LoadBalancerStatus, bool, error) {
	status, _, err := c.Cloud.GetLoadBalancer(ctx, cluster, s)
	_, exists := c.Balancers[c.GetLoadBalancerName(ctx, cluster, s)]
	return status, exists, err
}

func (c cloud) EnsureLoadBalancerDeleted(_ context.Context, _ string, s *corev1.Service) error {
	return c.destroyed.add(string(s.UID))
}

type driver struct {
	name      string
	destroyed record
}

func (d driver) CreateSnapshot(_ context.Context, name, _ string, _, _ map[string]string) (string, string, time.Time, int64, bool, error) {
	return d.name, name, time.Now(), 1, true, nil
}

func (d driver) DeleteSnapshot(_ context.Context, handle string, _ map[string]string) error {
	return d.destroyed.add(handle)
}

func (driver) GetSnapshotStatus(context.Context, string, map[string]string) (bool, time.Time, int64, string, error) {
	return true, time.Now(), 1, "", nil
}
