package dump

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
)

type repeater struct{ unit, rest string }

func endless(unit string) io.Reader { return &repeater{unit: strings.Repeat(unit, 4096)} }

func (r *repeater) Read(p []byte) (int, error) {
	if r.rest == "" {
		r.rest = r.unit
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func then(start string, rest io.Reader) io.Reader {
	return io.MultiReader(strings.NewReader(start), rest)
}

// archiveBomb is a .tar.gz of one endless file.
func archiveBomb(t *testing.T, name, unit string) io.Reader {
	out, in := io.Pipe()
	t.Cleanup(func() { out.Close() })
	go func() {
		zipped := gzip.NewWriter(in)
		archive := tar.NewWriter(zipped)
		err := archive.WriteHeader(&tar.Header{Name: name, Size: 1 << 50})
		if err == nil {
			_, err = io.Copy(archive, endless(unit))
		}
		in.CloseWithError(err)
	}()
	return out
}

func TestInputPastALimitIsRefusedInBoundedMemory(t *testing.T) {
	laughs := "l0: &l0 [x, x]\n"
	for i := 1; i < 64; i++ {
		laughs += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i, i-1)
	}
	head, megabyte := secretYAML("a"), strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct {
		input io.Reader
		want  string
	}{
		"endless line":           {endless("\x00"), "limit of 16 MiB"},
		"endless document":       {then(head, endless("a: bbbbbbbb\n")), "limit of 16 MiB"},
		"endless item":           {then("items:\n- a: |\n", endless("    bbbbbbbb\n")), "limit of 16 MiB"},
		"endless JSON string":    {then(`{"items":[{"a":"`, endless("x")), "limit of 16 MiB"},
		"endless JSON object":    {then(`{`, endless(`"a":"bbbbbbbbbbbbbbbb",`)), "limit of 16 MiB"},
		"deep JSON":              {then(`{"a":`, endless("[")), "10,000 levels"},
		"deep YAML":              {strings.NewReader(head + "a: " + strings.Repeat("[", 20_000)), "10,000 levels"},
		"deep block YAML":        {strings.NewReader(head + "a:\n" + strings.Repeat("- ", 20_000) + "\n"), "10,000 levels"},
		"deep lists":             {strings.NewReader(strings.Repeat(`{"apiVersion":"v1","kind":"List","items":[`, 1000) + strings.Repeat("]}", 1000)), "limit of 8"},
		"dense YAML":             {strings.NewReader(head + "a: [" + strings.Repeat("1,", 4<<20) + "]"), "1,000,000 values"},
		"nested aliases":         {strings.NewReader(head + laughs), "aliases expand"},
		"a long value's aliases": {strings.NewReader(head + "a: &a " + megabyte + "\nb: [" + strings.Repeat("*a, 1, ", 5000) + "]"), "aliases expand"},
		"archive of a log":       {archiveBomb(t, "a.log", "\x00"), "200 times its size"},
		"archive of a manifest":  {archiveBomb(t, "a.yaml", "# "+strings.Repeat("x", 100)+"\n"), "200 times its size"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, _, err := Read([]string{"-"}, Options{Stdin: c.input})
			runtime.ReadMemStats(&after)
			failsWith(t, err, c.want)
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 200<<20 {
				t.Errorf("allocated %d MiB in all", allocated>>20)
			}
		})
	}
}

func TestListsMayPassTheLimitOnAnObject(t *testing.T) {
	var asYAML, asJSON []string
	for i := range 20 {
		name, data := fmt.Sprint("s", i), strings.Repeat("x", 1<<20)
		asYAML = append(asYAML, secretYAML(name)+"data: "+data)
		asJSON = append(asJSON, strings.TrimSuffix(secretJSON(name), "}")+`,"data":"`+data+`"}`)
	}
	same(t, 20, len(mustRead(t, yamlList(asYAML...)).Objects()))
	same(t, 20, len(mustRead(t, `{"kind":"List","items":[`+strings.Join(asJSON, ",")+"]}").Objects()))

	asYAML[0] += ": x"
	_, err := readInput(yamlList(asYAML...))
	failsWith(t, err, "line 8: mapping values")
}
