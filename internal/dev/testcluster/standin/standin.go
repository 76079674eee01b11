// Package standin does, through the API alone, the part of what cannot run in a test: the scheduler,
// each node's kubelet, and the external-provisioner of a CSI driver. No container runs and no disk
// exists.
package standin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// StandIns watch a cluster and act on it until they are stopped.
type StandIns struct {
	client  kubernetes.Interface
	disks   *Disks
	pods    store[*corev1.Pod]
	nodes   store[*corev1.Node]
	claims  store[*corev1.PersistentVolumeClaim]
	volumes store[*corev1.PersistentVolume]
	classes store[*storagev1.StorageClass]
	changed chan struct{}
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// written has the version of each object that was last acted on, since the caches lag behind a write.
	written map[types.UID]string
	lastErr error
}

// A step is the next write that an object needs.
type step struct {
	object metav1.Object
	write  func(context.Context) error
}

// Start runs the stand-ins. They record in disks, which may outlast them.
func Start(config *rest.Config, disks *Disks) (*StandIns, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &StandIns{client: client, disks: disks, changed: make(chan struct{}, 1), cancel: cancel, written: map[types.UID]string{}}
	core := client.CoreV1().RESTClient()
	s.pods = watch(ctx, s, core, "pods", &corev1.Pod{})
	s.nodes = watch(ctx, s, core, "nodes", &corev1.Node{})
	s.claims = watch(ctx, s, core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{})
	s.volumes = watch(ctx, s, core, "persistentvolumes", &corev1.PersistentVolume{})
	s.classes = watch(ctx, s, client.StorageV1().RESTClient(), "storageclasses", &storagev1.StorageClass{})
	s.running.Go(func() { s.run(ctx) })
	return s, nil
}

// Stop returns once the stand-ins will write no more.
func (s *StandIns) Stop() {
	s.cancel()
	s.running.Wait()
}

// Idle returns an error while the stand-ins have something to do.
func (s *StandIns) Idle() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.synced() {
		return errors.New("the stand-ins have not read the cluster")
	}
	if steps := s.steps(); len(steps) > 0 {
		return fmt.Errorf("the stand-ins have yet to write to %s; their last error: %w", steps[0].object.GetName(), s.lastErr)
	}
	return nil
}

func (s *StandIns) synced() bool {
	return s.pods.synced() && s.nodes.synced() && s.claims.synced() && s.volumes.synced() && s.classes.synced()
}

func (s *StandIns) steps() []step {
	return slices.Concat(s.schedulerSteps(), s.kubeletSteps(), s.provisionerSteps())
}

func (s *StandIns) run(ctx context.Context) {
	const writers, pause = 16, 50 * time.Millisecond
	cache.WaitForCacheSync(ctx.Done(), s.synced)
	for {
		var group errgroup.Group
		group.SetLimit(writers)
		for _, next := range s.steps() {
			group.Go(func() error { return s.take(ctx, next) })
		}
		if group.Wait() != nil {
			s.wake()
		}
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
			time.Sleep(pause) // Each pass looks at everything, so changes are taken in batches.
		}
	}
}

func (s *StandIns) take(ctx context.Context, next step) error {
	uid, version := next.object.GetUID(), next.object.GetResourceVersion()
	s.mu.Lock()
	done := s.written[uid] == version
	s.mu.Unlock()
	if done {
		return nil
	}
	err := next.write(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.lastErr = err
		return err
	}
	s.written[uid] = version
	return nil
}

func (s *StandIns) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// A store is the cached objects of one kind. They are shared: copy one before changing it.
type store[O runtime.Object] struct {
	cached cache.Store
	synced func() bool
}

func watch[O runtime.Object](ctx context.Context, s *StandIns, client cache.Getter, resource string, example O) store[O] {
	cached, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything()),
		ObjectType:    example,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { s.wake() }, UpdateFunc: func(_, _ any) { s.wake() }, DeleteFunc: func(any) { s.wake() },
		},
	})
	s.running.Go(func() { informer.RunWithContext(ctx) })
	return store[O]{cached, informer.HasSynced}
}

func (s store[O]) list() (objects []O) {
	for _, object := range s.cached.List() {
		objects = append(objects, object.(O))
	}
	return objects
}

// get returns nil if there is no such object.
func (s store[O]) get(namespace, name string) O {
	object, _, _ := s.cached.GetByKey(cache.NewObjectName(namespace, name).String())
	found, _ := object.(O)
	return found
}
