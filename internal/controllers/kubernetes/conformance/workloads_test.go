package conformance

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/standin"
)

// sharedPool is the label of the Node that no case deletes.
const sharedPool = "shared"

// A generator writes one namespace's random workloads. Its cluster-scoped objects have names that
// start with the namespace's.
type generator struct {
	*rand.Rand
	namespace string
	// pool selects the Nodes on which its Pods run.
	pool      string
	manifests []string
	apps      []string
	claims    []string
	accounts  []string
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[V any](g *generator, values ...V) V { return values[g.IntN(len(values))] }

func (g *generator) add(apiVersion, kind, name, format string, args ...any) {
	g.addWith(apiVersion, kind, "name: "+name, format, args...)
}

func (g *generator) addWith(apiVersion, kind, metadata, format string, args ...any) {
	g.manifests = append(g.manifests,
		fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", apiVersion, kind, metadata, fmt.Sprintf(format, args...)))
}

func (g *generator) populate(ownNodes bool) {
	if g.pool = sharedPool; ownNodes {
		g.pool = g.namespace
		for i := range 1 + g.IntN(2) {
			g.addWith("v1", "Node", fmt.Sprintf("name: %s-node-%d, labels: {pool: %s}", g.namespace, i, g.pool), "spec: {}")
		}
	}
	if g.oneIn(3) {
		g.claim()
	}
	if g.oneIn(5) {
		g.serviceAccount()
	}
	for i := range pick(g, 1, 1, 2) {
		name := pick(g, "web", "db") + string(rune('a'+i))
		g.apps = append(g.apps, name)
		pick(g, g.statefulSet, g.statefulSet, g.statefulSet, g.statefulSet, g.deployment, g.deployment,
			g.replicaSet, g.daemonSet, g.job, g.cronJob, g.pod)(name)
	}
	if g.oneIn(4) {
		g.service()
	}
}

const size = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"

func (g *generator) claimSpec() string {
	return "{storageClassName: " + pick(g, "standard", "standard", "retain", "first-consumer") + ", " + size + "}"
}

func (g *generator) claim() {
	g.claims = append(g.claims, "files")
	if !g.oneIn(3) {
		g.add("v1", "PersistentVolumeClaim", "files", "spec: %s", g.claimSpec())
		return
	}
	volume := g.namespace + "-static"
	g.add("v1", "PersistentVolume", volume,
		"spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: %s, "+
			"claimRef: {namespace: %s, name: files}, csi: {driver: %s, volumeHandle: %s}}",
		pick(g, "Retain", "Delete"), g.namespace, standin.Driver, volume)
	g.add("v1", "PersistentVolumeClaim", "files", `spec: {storageClassName: "", volumeName: %s, %s}`, volume, size)
}

func (g *generator) serviceAccount() {
	g.accounts = append(g.accounts, "robot")
	g.add("v1", "ServiceAccount", "robot", "automountServiceAccountToken: false")
	g.addWith("v1", "Secret", "name: robot-token, annotations: {kubernetes.io/service-account.name: robot}",
		"type: kubernetes.io/service-account-token")
}

// podSpec is that of a Pod that runs the command: true, false or sleep.
func (g *generator) podSpec(app, restartPolicy, command string) string {
	var volumes []string
	if len(g.claims) > 0 && !g.oneIn(3) {
		volumes = append(volumes, "{name: shared, persistentVolumeClaim: {claimName: "+pick(g, g.claims...)+"}}")
	}
	if g.oneIn(5) {
		volumes = append(volumes, fmt.Sprintf(
			"{name: scratch, ephemeral: {volumeClaimTemplate: {metadata: {labels: {app: %s}}, spec: %s}}}", app, g.claimSpec()))
	}
	pool := g.pool
	if g.oneIn(15) {
		pool = "none"
	}
	return fmt.Sprintf(`{nodeSelector: {pool: %s}, serviceAccountName: %s, restartPolicy: %s, terminationGracePeriodSeconds: 1, `+
		`containers: [{name: main, image: example, command: ["%s"]}], volumes: [%s]}`,
		pool, pick(g, append(g.accounts, "default")...), restartPolicy, command, strings.Join(volumes, ", "))
}

func (g *generator) template(app string) string {
	return fmt.Sprintf("selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: %s}",
		app, g.podSpec(app, "Always", "sleep"))
}

func (g *generator) replicas() int { return pick(g, 0, 1, 1, 2, 2, 2, 3) }

func (g *generator) retentionPolicy() string {
	return fmt.Sprintf("persistentVolumeClaimRetentionPolicy: {whenDeleted: %s, whenScaled: %s}",
		pick(g, "Retain", "Delete"), pick(g, "Retain", "Delete"))
}

func (g *generator) statefulSet(name string) {
	var templates []string
	for _, template := range []string{"data", "logs"}[:pick(g, 0, 1, 1, 1, 1, 1, 1, 2)] {
		templates = append(templates, fmt.Sprintf("{metadata: {name: %s}, spec: %s}", template, g.claimSpec()))
	}
	g.add("apps/v1", "StatefulSet", name,
		"spec: {replicas: %d, ordinals: {start: %d}, podManagementPolicy: %s, %s, %s, volumeClaimTemplates: [%s]}",
		g.replicas(), pick(g, 0, 0, 0, 1, 2), pick(g, "OrderedReady", "Parallel"), g.retentionPolicy(), g.template(name), strings.Join(templates, ", "))
}

func (g *generator) deployment(name string) {
	g.add("apps/v1", "Deployment", name, "spec: {replicas: %d, %s}", g.replicas(), g.template(name))
}

func (g *generator) replicaSet(name string) {
	if g.oneIn(2) {
		g.add("apps/v1", "ReplicaSet", name, "spec: {replicas: %d, %s}", g.replicas(), g.template(name))
		return
	}
	g.add("v1", "ReplicationController", name, "spec: {replicas: %d, template: {metadata: {labels: {app: %s}}, spec: %s}}",
		g.replicas(), name, g.podSpec(name, "Always", "sleep"))
}

func (g *generator) daemonSet(name string) {
	g.add("apps/v1", "DaemonSet", name, "spec: {%s}", g.template(name))
}

func (g *generator) jobSpec(app string) string {
	command, backoffLimit := pick(g, "true", "true", "false", "sleep", "sleep"), pick(g, 0, 6)
	if command == "false" {
		backoffLimit = 0 // Its retries would go on for minutes.
	}
	return fmt.Sprintf("{parallelism: %d, backoffLimit: %d, template: {metadata: {labels: {app: %s}}, spec: %s}}",
		pick(g, 1, 1, 2), backoffLimit, app, g.podSpec(app, "Never", command))
}

func (g *generator) job(name string) { g.add("batch/v1", "Job", name, "spec: %s", g.jobSpec(name)) }

// cronJob is suspended, so that the clock adds nothing. Its Jobs are as `kubectl create job --from` makes them.
func (g *generator) cronJob(name string) {
	spec := g.jobSpec(name)
	g.add("batch/v1", "CronJob", name, `spec: {schedule: "@daily", suspend: true, jobTemplate: {spec: %s}}`, spec)
	for i := range pick(g, 1, 1, 2) {
		g.addWith("batch/v1", "Job", fmt.Sprintf(`name: %s-%d, ownerReferences: `+
			`[{apiVersion: batch/v1, kind: CronJob, name: %[1]s, uid: "@CronJob/%[1]s", controller: true, blockOwnerDeletion: true}]`, name, i),
			"spec: %s", spec)
	}
}

func (g *generator) pod(name string) {
	g.addWith("v1", "Pod", fmt.Sprintf("name: %s, labels: {app: %[1]s}", name), "spec: %s", g.podSpec(name, "Never", pick(g, "true", "sleep", "sleep")))
}

func (g *generator) service() {
	// No node ports, of which a cluster has too few for a batch. The status is what a cloud would write.
	typeAndStatus := pick(g, "type: ClusterIP}", "clusterIP: None}",
		"type: LoadBalancer, allocateLoadBalancerNodePorts: false}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}")
	g.add("v1", "Service", "front", "spec: {selector: {app: %s}, ports: [{port: 80}], %s", pick(g, g.apps...), typeAndStatus)
}
