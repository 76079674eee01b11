// Package fuzzing gives a fuzz target seeded mutations of its corpus. Unlike go test -fuzz, a run
// can be repeated exactly, and needs no instrumented build of every dependency.
package fuzzing

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
)

// Run checks the corpus and FUZZ_INPUTS mutations of it, drawn from FUZZ_SEED. It works under go test -fuzz too.
func Run[Input string | []byte](f *testing.F, corpus []Input, check func(*testing.T, Input)) {
	f.Helper()
	m := mutator{Rand: rand.New(rand.NewPCG(setting(f, "FUZZ_SEED"), 0))}
	for _, input := range corpus {
		f.Add(input)
		m.corpus = append(m.corpus, []byte(input))
	}
	for range setting(f, "FUZZ_INPUTS") {
		f.Add(Input(m.next()))
	}
	f.Fuzz(func(t *testing.T, input Input) {
		returned := false
		defer func() {
			if !returned || t.Failed() {
				t.Logf("input: %q", input)
			}
		}()
		check(t, input)
		returned = true
	})
}

func setting(f *testing.F, name string) uint64 {
	value := os.Getenv(name)
	number, err := strconv.ParseUint(value, 10, 64)
	if err != nil && value != "" {
		f.Fatalf("%s: %v", name, err)
	}
	return number
}

// syntax are the bytes that mean something in YAML, JSON or a varint.
const syntax = "\n\n\n   ::--\"'\\#{}[],|>&*!?_.019eaN\t\r\x00\x01\x7f\x80\xff"

type mutator struct {
	*rand.Rand
	corpus [][]byte
}

// next makes few changes, so that most inputs get past a parser's first lines.
func (m mutator) next() []byte {
	input := slices.Clone(m.pick())
	for range 1 + m.IntN(1+m.IntN(4)) {
		input = m.mutate(input)
	}
	return input
}

func (m mutator) pick() []byte { return m.corpus[m.IntN(len(m.corpus))] }

func (m mutator) mutate(input []byte) []byte {
	start, end := m.span(input)
	donor := m.pick()
	from, to := m.span(donor)
	next, symbol := min(start+1, len(input)), syntax[m.IntN(len(syntax))]
	switch m.IntN(7) {
	case 0:
		return slices.Delete(input, start, end)
	case 1:
		return slices.Insert(input, start, donor[from:to]...)
	case 2:
		return slices.Replace(input, start, end, donor[from:to]...)
	case 3:
		return slices.Insert(input, start, symbol)
	case 4:
		return slices.Replace(input, start, next, symbol)
	case 5:
		if start < len(input) {
			input[start] ^= 1 << m.IntN(8)
		}
		return input
	default:
		return input[:len(input)-m.IntN(1+m.IntN(len(input)+1))]
	}
}

// span is a short run of bytes or, one time in three, whole lines.
func (m mutator) span(input []byte) (start, end int) {
	start = m.IntN(len(input) + 1)
	end = min(start+1+m.IntN(1<<m.IntN(6)), len(input))
	if m.IntN(3) == 0 {
		for start > 0 && input[start-1] != '\n' {
			start--
		}
		for end < len(input) && input[end-1] != '\n' {
			end++
		}
	}
	return start, end
}
