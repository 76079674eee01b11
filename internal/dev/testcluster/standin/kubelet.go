package standin

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// kubeletSteps make each new Node ready, and run and stop the Pods on the Nodes that are ready. A
// test that sets a Node's Ready condition to anything else has stopped its kubelet.
func (s *StandIns) kubeletSteps() (steps []step) {
	for _, node := range s.nodes.list() {
		if readiness(node) == "" {
			steps = append(steps, s.register(node))
		}
	}
	for _, pod := range s.pods.list() {
		if node := s.nodes.get("", pod.Spec.NodeName); node == nil || readiness(node) != corev1.ConditionTrue {
			continue
		}
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		switch {
		case pod.DeletionTimestamp != nil && !ended:
			steps = append(steps, s.setPhase(pod, corev1.PodFailed))
		case pod.DeletionTimestamp != nil && *pod.DeletionGracePeriodSeconds > 0:
			steps = append(steps, s.confirmStopped(pod))
		case pod.Status.Phase == corev1.PodPending && s.canMount(pod):
			steps = append(steps, s.setPhase(pod, phaseOnceStarted(pod)))
		}
	}
	return steps
}

func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return ""
}

func (s *StandIns) register(node *corev1.Node) step {
	return step{node, func(ctx context.Context) error {
		ready, now := node.DeepCopy(), metav1.Now()
		ready.Status.Conditions = append(ready.Status.Conditions, corev1.NodeCondition{
			Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: now, LastTransitionTime: now,
		})
		_, err := s.client.CoreV1().Nodes().UpdateStatus(ctx, ready, metav1.UpdateOptions{})
		return err
	}}
}

func (s *StandIns) canMount(pod *corev1.Pod) bool {
	claims, usable := s.claimsOf(pod)
	return usable && len(slices.DeleteFunc(claims, isBound)) == 0
}

// phaseOnceStarted knows two commands, true and false. Any other runs until it is stopped.
func phaseOnceStarted(pod *corev1.Pod) corev1.PodPhase {
	switch command, restart := pod.Spec.Containers[0].Command, pod.Spec.RestartPolicy; {
	case slices.Equal(command, []string{"true"}) && restart != corev1.RestartPolicyAlways:
		return corev1.PodSucceeded
	case slices.Equal(command, []string{"false"}) && restart == corev1.RestartPolicyNever:
		return corev1.PodFailed
	}
	return corev1.PodRunning
}

func (s *StandIns) setPhase(pod *corev1.Pod, phase corev1.PodPhase) step {
	return step{pod, func(ctx context.Context) error {
		updated, now, ready := pod.DeepCopy(), metav1.Now(), corev1.ConditionFalse
		if phase == corev1.PodRunning {
			ready = corev1.ConditionTrue
		}
		status := &updated.Status
		status.Phase = phase
		status.Conditions = append(
			slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }),
			corev1.PodCondition{Type: corev1.PodReady, Status: ready, LastTransitionTime: now})
		if status.StartTime == nil {
			// EndpointSlices list only Pods with an address. This range is reserved for tests.
			hash := crc32.ChecksumIEEE([]byte(pod.UID))
			status.StartTime, status.PodIP = &now, fmt.Sprintf("198.18.%d.%d", byte(hash>>8), byte(hash))
		}
		_, err := s.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, updated, metav1.UpdateOptions{})
		return err
	}}
}

func (s *StandIns) confirmStopped(pod *corev1.Pod) step {
	return step{pod, func(ctx context.Context) error {
		return s.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	}}
}

// StrandedPod returns a Pod that waits for the kubelet of a Node that does not exist, or nil.
func (s *StandIns) StrandedPod() *corev1.Pod {
	for _, pod := range s.pods.list() {
		stopped := pod.DeletionTimestamp != nil && *pod.DeletionGracePeriodSeconds == 0
		if pod.Spec.NodeName != "" && !stopped && s.nodes.get("", pod.Spec.NodeName) == nil {
			return pod
		}
	}
	return nil
}
