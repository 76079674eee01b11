package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A manifest is one object of a team's repository.
type manifest struct {
	kind, namespace, name, tier string
	// replicas is left out if it is negative.
	replicas                       int
	class, whenDeleted, whenScaled string
	// claim is one that its Pods mount, and selector is a label by which it knows them.
	claim, selector string
}

// A change is one team's objects, and a kubectl command on them.
type change struct {
	*rand.Rand
	team          string
	before, after []manifest
	// applyWith are the flags of the first apply.
	applyWith []string
	command   []string
}

func (c *change) oneIn(n int) bool { return c.IntN(n) == 0 }

func pick[V any](c *change, values ...V) V { return values[c.IntN(len(values))] }

// otherNamespace holds a few of the team's objects too, which a prune reaches only while the manifests still name it.
func (c *change) otherNamespace() string { return c.team + "-other" }

// commands are taken in turn, so that a short run has each of them.
var commands = []func(*change){
	(*change).pruneByLabel, (*change).deleteFiles, (*change).pruneApplySet, (*change).scale, (*change).deleteByType, (*change).applyOnServer,
	(*change).pruneAllowlist, (*change).applyByForce, (*change).pruneByLabel, (*change).deleteFiles,
}

func newChange(seed int) *change {
	c := &change{Rand: rand.New(rand.NewPCG(uint64(seed), 22)), team: fmt.Sprint("team-", seed)}
	c.add("Namespace", c.team)
	c.add("ConfigMap", "settings")
	c.add("PersistentVolumeClaim", "files")
	c.add("StatefulSet", "db")
	for _, optional := range [][2]string{{"Secret", "login"}, {"Deployment", "web"}, {"Service", "web"}, {"ServiceAccount", "robot"}} {
		if !c.oneIn(3) {
			c.add(optional[0], optional[1])
		}
	}
	commands[seed%len(commands)](c)
	return c
}

func (c *change) add(kind, name string) *manifest {
	m := manifest{
		kind: kind, namespace: c.team, name: name, tier: pick(c, "front", "back"), replicas: pick(c, 1, 2, 2, 3), selector: "one",
		class: pick(c, "standard", "standard", "retain"), whenDeleted: pick(c, "Retain", "Delete"), whenScaled: pick(c, "Retain", "Delete", "Delete"),
	}
	if kind == "Deployment" && c.oneIn(2) {
		m.claim = "files"
	}
	c.before = append(c.before, m)
	return &c.before[len(c.before)-1]
}

func (c *change) spread() {
	c.add("Namespace", c.otherNamespace())
	c.add("ConfigMap", "far").namespace = c.otherNamespace()
	if c.oneIn(2) {
		c.add("PersistentVolumeClaim", "far").namespace = c.otherNamespace()
	}
}

// edit makes the next commit. It keeps the team's Namespace and one object, since kubectl refuses an apply of nothing.
func (c *change) edit(removes bool) {
	for i, m := range c.before {
		switch {
		case i < 2 && (m.kind != "Namespace" || !removes || !c.oneIn(8)):
		case removes && (i < 2 || c.oneIn(4)):
			continue
		case removes && m.kind != "Namespace" && c.oneIn(8):
			m.name += "-new"
		case m.kind == "StatefulSet" || m.kind == "Deployment":
			m.replicas, m.whenScaled = pick(c, -1, -1, 0, 1, m.replicas), pick(c, m.whenScaled, m.whenScaled, "Delete", "Retain")
		}
		c.after = append(c.after, m)
	}
}

func (c *change) files() []string {
	return pick(c, []string{"-k", "after"}, []string{"-R", "-f", "after/objects"}, []string{"-f", "after/objects"}, []string{"-f", "after/objects/*.yaml"})
}

func (c *change) cascade() string {
	return "--cascade=" + pick(c, "background", "background", "background", "foreground", "orphan")
}

func (c *change) selector() string {
	return "team=" + c.team + pick(c, "", "", ",tier!=none", ",tier="+c.before[1].tier)
}

func (c *change) pruneByLabel() {
	c.spread()
	c.edit(true)
	c.command = slices.Concat([]string{"apply", "--prune", "-l", c.selector(), c.cascade()}, c.files())
}

func (c *change) pruneAllowlist() {
	c.edit(true)
	c.command = slices.Concat([]string{"apply", "--prune", pick(c, "--all", "--selector="+c.selector()), "-n", c.team}, c.files())
	kinds := []string{"core/v1/ConfigMap", "core/v1/PersistentVolumeClaim", "apps/v1/StatefulSet", "apps/v1/Deployment", "core/v1/ServiceAccount"}
	for _, i := range c.Perm(len(kinds))[:3] {
		c.command = append(c.command, "--prune-allowlist", kinds[i])
	}
}

func (c *change) pruneApplySet() {
	c.edit(true)
	c.applyWith = []string{"--prune", "--applyset", pick(c, "set", "configmaps/set"), "-n", c.team, pick(c, "--server-side", "--server-side=false")}
	c.command = slices.Concat([]string{"apply"}, c.applyWith, c.files())
}

func (c *change) applyOnServer() {
	c.edit(false)
	c.applyWith = pick(c, nil, []string{"--server-side"}, []string{"--server-side", "--field-manager=pipeline"})
	c.command = slices.Concat([]string{"apply", "--server-side", "--force-conflicts", "--field-manager", pick(c, "kubectl", "pipeline")}, c.files())
}

func (c *change) applyByForce() {
	c.edit(false)
	for i := range c.after {
		if m := &c.after[i]; c.oneIn(2) {
			m.selector, m.class = pick(c, "one", "two"), pick(c, "standard", "retain")
		}
	}
	c.command = slices.Concat([]string{"apply", "--force", "--timeout=3s"}, c.files())
}

func (c *change) deleteFiles() {
	c.spread()
	for i, m := range c.before {
		if i == 1 || c.oneIn(2) && (m.kind != "Namespace" || c.oneIn(3)) {
			c.after = append(c.after, m)
		}
	}
	c.command = slices.Concat([]string{"delete", "--wait=false", "--ignore-not-found", c.cascade()}, c.files(), pick(c, nil, nil, []string{"-l", c.selector()}))
}

func (c *change) deleteByType() {
	c.spread()
	types := pick(c, "sts", "pvc", "statefulsets.apps,pvc", "all", "deploy,svc,cm", "pods", "secret,sa")
	c.command = append([]string{"delete", "--wait=false", c.cascade()}, pick(c,
		[]string{types, "-n", c.team, "-l", c.selector()}, []string{types, "-A", "-l", c.selector()}, []string{types, "-n", c.team, "--all"},
		[]string{"-n", c.team, "sts/db", "pvc/files"}, []string{"-n", c.team, "pvc", "files", "data-db-0"}, []string{"ns", "-l", "team=" + c.team},
		[]string{"pvc,sts", "-n", c.team, "--field-selector", "metadata.name!=files"},
	)...)
}

func (c *change) scale() {
	c.command = append([]string{"scale", "-n", c.team, fmt.Sprint("--replicas=", c.IntN(3))},
		pick(c, []string{"statefulset/db"}, []string{"sts,deploy", "--all"}, []string{"sts,deploy", "-l", "team=" + c.team})...)
}

// strangers are not in the repository: one has the team's labels and was never applied, and one was applied by someone else.
func (c *change) strangers() string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: ConfigMap, metadata: {name: by-hand, labels: {team: %s}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}}}
`, c.team)
}

func (m manifest) yaml(team string) string {
	apiVersion, namespace, body := "v1", "namespace: "+m.namespace+", ", ""
	claim := fmt.Sprintf("{storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}", m.class)
	var replicas, volumes string
	if m.replicas >= 0 {
		replicas = fmt.Sprintf("replicas: %d, ", m.replicas)
	}
	if m.claim != "" {
		volumes = "{name: files, persistentVolumeClaim: {claimName: " + m.claim + "}}"
	}
	pods := fmt.Sprintf("%sselector: {matchLabels: {app: %s, is: %s}}, template: {metadata: {labels: {app: %[2]s, is: %[3]s, team: %s}}, "+
		"spec: {terminationGracePeriodSeconds: 1, containers: [{name: main, image: example}], volumes: [%s]}}", replicas, m.name, m.selector, team, volumes)
	switch m.kind {
	case "Namespace":
		namespace = ""
	case "PersistentVolumeClaim":
		body = "spec: " + claim
	case "Service":
		body = "spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80}]}"
	case "Deployment":
		apiVersion, body = "apps/v1", "spec: {"+pods+"}"
	case "StatefulSet":
		apiVersion, body = "apps/v1", fmt.Sprintf("spec: {%s, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenDeleted: %s, whenScaled: %s}, "+
			"volumeClaimTemplates: [{metadata: {name: data}, spec: %s}]}", pods, m.whenDeleted, m.whenScaled, claim)
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%sname: %s, labels: {team: %s, tier: %s}}\n%s\n", apiVersion, m.kind, namespace, m.name, team, m.tier, body)
}

// repository is the files of some manifests, under a folder. A Service lies one folder deeper, where only -R and -k find it.
func (c *change) repository(folder string, manifests []manifest) map[string]string {
	files, kustomization := map[string]string{}, "resources:\n"
	for i, m := range manifests {
		path := fmt.Sprintf("objects/%02d.yaml", i)
		if m.kind == "Service" {
			path = strings.Replace(path, "/", "/network/", 1)
		}
		files[folder+"/"+path], kustomization = m.yaml(c.team), kustomization+"- "+path+"\n"
	}
	files[folder+"/kustomization.yaml"] = kustomization
	return files
}
