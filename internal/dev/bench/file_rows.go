package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

// save runs a program against the cluster, and keeps its output as a file.
func (b *bench) save(name, program string, args ...string) (path string, megabytes float64) {
	path = filepath.Join(b.files.Home, name)
	file, err := os.Create(path)
	must(b, err)
	b.floor("", b.cluster().Access, false) // to wait for the caches
	cmd := b.cluster().Shell(b).Command(b, program, args...)
	cmd.Stdout, cmd.Stderr = file, os.Stderr
	must(b, cmd.Run())
	written, err := file.Stat()
	must(b, err)
	must(b, file.Close())
	return path, float64(written.Size()) / 1e6
}

// dumpAs saves every namespaced object as kubectl prints it: one List.
func (b *bench) dumpAs(format string) (path, title string, audit *contender) {
	var names []string
	for _, r := range b.listable(b.cluster()) {
		if r.Namespaced && r.Kind != "Event" {
			names = append(names, r.Name())
		}
	}
	path, size := b.save("dump."+format, "kubectl", "get", strings.Join(names, ","), "-A", "-o", format)
	return path, fmt.Sprintf("audit -f on a %s List of %.0f MB", strings.ToUpper(format), size), b.auditFile("audit -f", path)
}

func (b *bench) auditFile(name, path string) *contender {
	return b.command(name, b.files, plugin, "audit", "-f", path, "--fail-on=warning")
}

func (b *bench) jsonDump() {
	path, title, audit := b.dumpAs("json")
	jq := b.ifInstalled(b.files, "jq", "empty", path)
	b.race(title, audit, jq)
	atMost("time over jq's", audit.time(), jq.time(), 0.35)
	atMost("memory over jq's", audit.memory(), jq.memory(), 0.5)
}

func (b *bench) yamlDump() {
	path, title, audit := b.dumpAs("yaml")
	kubectl := b.command("kubectl label --local", b.files, "kubectl", "label", "--local", "-f", path, "read=yes", "-o", "name")
	b.race(title, audit, kubectl)
	atMost("time over kubectl's", audit.time(), kubectl.time(), 1.0/3)
	atMost("memory over kubectl's", audit.memory(), kubectl.memory(), 0.25)
}

func (b *bench) snapshot() {
	path, _ := b.save("snapshot.json", plugin, "snapshot", "-A")
	small := b.auditFile(fmt.Sprintf("%d objects", b.objects), path)
	large := b.auditFile(fmt.Sprintf("%d objects", 10*b.objects), b.tenfold(path))
	b.race("audit -f on a snapshot", small, large)
	atMost("time of ten times as many", large.time(), small.time(), 12)
	atMost("peak memory in MB", large.memory(), 1, 600)
}

// tenfold writes a snapshot with nine more copies of each namespace.
func (b *bench) tenfold(path string) string {
	inv, _, err := dump.Read([]string{path}, dump.Options{})
	must(b, err)
	for _, o := range slices.Clone(inv.Objects()) {
		for n := 1; n < 10 && o.Namespace != ""; n++ {
			inv.Add(copyTo(fmt.Sprintf("%s-%d", o.Namespace, n), *o))
		}
	}
	for _, o := range inv.OfKind(schema.GroupKind{Kind: "Namespace"}) {
		for n := 1; n < 10; n++ {
			namespace := *o
			namespace.Name, namespace.UID = fmt.Sprintf("%s-%d", o.Name, n), types.UID(fmt.Sprintf("%s-%d", o.UID, n))
			inv.Add(&namespace)
		}
	}
	file, err := os.Create(filepath.Join(b.files.Home, "tenfold.json"))
	must(b, err)
	buffered := bufio.NewWriter(file)
	must(b, dump.WriteSnapshot(buffered, inv))
	must(b, buffered.Flush())
	must(b, file.Close())
	return file.Name()
}

// copyTo makes the object anew in another namespace, as seed does, so that no copy shares its strings.
func copyTo(namespace string, o inventory.Object) *inventory.Object {
	renew := func(text string) string { return string(newOriginal([]byte(text)).copyFor(namespace)) }
	o.Namespace, o.Name, o.UID = namespace, renew(o.Name), types.UID(renew(string(o.UID)))
	o.Owners = slices.Clone(o.Owners)
	for i, ref := range o.Owners {
		o.Owners[i].Name, o.Owners[i].UID = renew(ref.Name), types.UID(renew(string(ref.UID)))
	}
	labels := o.Labels.Map()
	for key, value := range labels {
		labels[key] = renew(value)
	}
	o.Labels = inventory.PairsOf(labels)
	return &o
}
