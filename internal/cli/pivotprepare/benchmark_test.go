package pivotprepare_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// BenchmarkThousandHosts times the built plugin on 1,000 hosts that each need a status
// annotation, own a Secret and HardwareData, and name a Secret that they do not own.
func BenchmarkThousandHosts(b *testing.B) {
	var objects []*object
	for i := range 1000 {
		name := fmt.Sprint("blade-", i)
		h := host(name, "provisioned", "userData: {name: "+name+"-data}")
		objects = append(append(objects, withBMC(h)...), secret(name+"-data"), newObject("HardwareData", name, "").ownedBy(h))
	}
	s := newSite(b, nil).add(objects...)
	s.run(1, "--check")
	spent := map[string]time.Duration{}
	timed := func(step string, args ...string) {
		cmd, start := s.shell.Command(b, plugin, args...), time.Now()
		if result := testcluster.Capture(b, cmd); result.Code != 0 {
			b.Fatalf("%s: %+v", step, result)
		}
		spent["s/"+step] += time.Since(start)
		spent["cpu-s/"+step] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	for b.Loop() {
		timed("prepare", "--yes")
		timed("check", "--check")
		timed("revert", "--revert", "--yes")
	}
	for unit, total := range spent {
		b.ReportMetric(total.Seconds()/float64(b.N), unit)
	}
}
