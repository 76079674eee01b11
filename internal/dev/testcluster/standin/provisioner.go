package standin

import (
	"cmp"
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Driver is the name of the CSI driver, for a StorageClass's provisioner and a volume's spec.csi.driver.
const Driver = "disks.example.com"

const (
	provisionerFinalizer = "external-provisioner.volume.kubernetes.io/finalizer"
	wantedProvisioner    = "volume.kubernetes.io/storage-provisioner"
	provisionedBy        = "pv.kubernetes.io/provisioned-by"
)

// Disks is the record of what the driver did outside the cluster. A disk is named by its volume's
// spec.csi.volumeHandle, which for a provisioned volume is the volume's own name.
type Disks struct{ made, destroyed sync.Map }

// Destroyed reports whether the driver has destroyed a disk.
func (d *Disks) Destroyed(handle string) bool {
	_, destroyed := d.destroyed.Load(handle)
	return destroyed
}

// provisionerSteps follow external-provisioner 5 and later, whose finalizer makes it honour the
// reclaim policy of a volume that is deleted before its claim.
func (s *StandIns) provisionerSteps() (steps []step) {
	for _, claim := range s.claims.list() {
		if claim.Spec.VolumeName != "" || claim.Annotations[wantedProvisioner] != Driver || s.waitsForConsumer(claim) {
			continue
		}
		if _, made := s.disks.made.Load(volumeNameFor(claim)); !made && s.classOf(claim) != nil {
			steps = append(steps, s.provision(claim))
		}
	}
	for _, volume := range s.volumes.list() {
		if volume.Spec.CSI == nil || cmp.Or(volume.Annotations[provisionedBy], volume.Spec.CSI.Driver) != Driver {
			continue
		}
		deletes := volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
		held, terminating := slices.Contains(volume.Finalizers, provisionerFinalizer), volume.DeletionTimestamp != nil
		released := volume.Status.Phase == corev1.VolumeReleased
		switch {
		case deletes && !held && !terminating && volume.Status.Phase == corev1.VolumeBound:
			steps = append(steps, s.setFinalizers(volume, append(otherFinalizers(volume), provisionerFinalizer)))
		case deletes && released && !terminating:
			steps = append(steps, s.destroy(volume, s.deleteVolume(volume)))
		case deletes && released && held:
			steps = append(steps, s.destroy(volume, s.setFinalizers(volume, otherFinalizers(volume))))
		case !deletes && held:
			steps = append(steps, s.setFinalizers(volume, otherFinalizers(volume)))
		}
	}
	return steps
}

func (s *StandIns) classOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return s.classes.get("", ptr.Deref(claim.Spec.StorageClassName, ""))
}

func volumeNameFor(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

func (s *StandIns) provision(claim *corev1.PersistentVolumeClaim) step {
	return step{claim, func(ctx context.Context) error {
		class, name := s.classOf(claim), volumeNameFor(claim)
		if class == nil {
			return apierrors.NewNotFound(storagev1.Resource("storageclasses"), *claim.Spec.StorageClassName)
		}
		_, err := s.client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{
				Name: name, Annotations: map[string]string{provisionedBy: Driver}, Finalizers: []string{provisionerFinalizer},
			},
			Spec: corev1.PersistentVolumeSpec{
				Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
				StorageClassName: class.Name, PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
				VolumeAttributesClassName: claim.Spec.VolumeAttributesClassName,
				ClaimRef: &corev1.ObjectReference{
					APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
				},
				PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: Driver, VolumeHandle: name}},
			},
		}, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		s.disks.made.Store(name, true)
		return nil
	}}
}

// destroy destroys a volume's disk, and then takes the step that lets the volume go.
func (s *StandIns) destroy(volume *corev1.PersistentVolume, then step) step {
	return step{volume, func(ctx context.Context) error {
		s.disks.destroyed.Store(volume.Spec.CSI.VolumeHandle, true)
		return then.write(ctx)
	}}
}

func (s *StandIns) deleteVolume(volume *corev1.PersistentVolume) step {
	return step{volume, func(ctx context.Context) error {
		return s.client.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, *metav1.NewPreconditionDeleteOptions(string(volume.UID)))
	}}
}

func otherFinalizers(volume *corev1.PersistentVolume) []string {
	return slices.DeleteFunc(slices.Clone(volume.Finalizers), func(f string) bool { return f == provisionerFinalizer })
}

func (s *StandIns) setFinalizers(volume *corev1.PersistentVolume, finalizers []string) step {
	return step{volume, func(ctx context.Context) error {
		updated := volume.DeepCopy()
		updated.Finalizers = finalizers
		_, err := s.client.CoreV1().PersistentVolumes().Update(ctx, updated, metav1.UpdateOptions{})
		return err
	}}
}
