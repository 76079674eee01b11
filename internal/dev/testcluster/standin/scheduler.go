package standin

import (
	"context"
	"hash/crc32"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

const selectedNode = "volume.kubernetes.io/selected-node"

// schedulerSteps bind each Pod once its claims are bound. Of the scheduler's filters, only node
// selectors, node affinity and cordons apply.
func (s *StandIns) schedulerSteps() (steps []step) {
	nodes := s.nodes.list()
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	for _, pod := range s.pods.list() {
		if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) > 0 {
			continue
		}
		claims, usable := s.claimsOf(pod)
		if !usable {
			continue
		}
		node := chooseNode(pod, nodes)
		if node == "" {
			continue
		}
		unbound := slices.DeleteFunc(claims, isBound)
		if len(unbound) == 0 {
			steps = append(steps, s.bind(pod, node))
		}
		for _, claim := range unbound {
			if s.waitsForConsumer(claim) {
				steps = append(steps, s.selectNode(claim, node))
			}
		}
	}
	return steps
}

func isBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimBound
}

// claimsOf returns a Pod's claims, unless one is missing, lost, terminating or another Pod's.
func (s *StandIns) claimsOf(pod *corev1.Pod) (claims []*corev1.PersistentVolumeClaim, usable bool) {
	for _, volume := range pod.Spec.Volumes {
		var claim *corev1.PersistentVolumeClaim
		switch {
		case volume.PersistentVolumeClaim != nil:
			claim = s.claims.get(pod.Namespace, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			claim = s.claims.get(pod.Namespace, pod.Name+"-"+volume.Name)
		default:
			continue
		}
		if claim == nil || claim.DeletionTimestamp != nil || claim.Status.Phase == corev1.ClaimLost ||
			volume.Ephemeral != nil && !metav1.IsControlledBy(claim, pod) {
			return nil, false
		}
		claims = append(claims, claim)
	}
	return claims, true
}

// chooseNode spreads Pods by name, so that a StatefulSet's are placed alike in every run.
func chooseNode(pod *corev1.Pod, nodes []*corev1.Node) string {
	required := nodeaffinity.GetRequiredNodeAffinity(pod)
	var fitting []string
	for _, node := range nodes {
		if matches, _ := required.Match(node); matches && !node.Spec.Unschedulable {
			fitting = append(fitting, node.Name)
		}
	}
	if len(fitting) == 0 {
		return ""
	}
	return fitting[crc32.ChecksumIEEE([]byte(pod.Name))%uint32(len(fitting))]
}

func (s *StandIns) waitsForConsumer(claim *corev1.PersistentVolumeClaim) bool {
	class := s.classOf(claim)
	return class != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer &&
		claim.Spec.VolumeName == "" && claim.Annotations[selectedNode] == ""
}

func (s *StandIns) selectNode(claim *corev1.PersistentVolumeClaim, node string) step {
	return step{claim, func(ctx context.Context) error {
		annotated := claim.DeepCopy()
		metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, selectedNode, node)
		_, err := s.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Update(ctx, annotated, metav1.UpdateOptions{})
		return err
	}}
}

func (s *StandIns) bind(pod *corev1.Pod, node string) step {
	return step{pod, func(ctx context.Context) error {
		return s.client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: node},
		}, metav1.CreateOptions{})
	}}
}
