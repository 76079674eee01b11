package inventory

import (
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPairsAnswerAsTheirMapDoes(t *testing.T) {
	// Few words, so that sets often share their keys or their values alone. The long one's length takes two bytes.
	word := rapid.SampledFrom([]string{"", "a", "b", "\x01a", "naïve", strings.Repeat("x", 200)})
	rapid.Check(t, func(t *rapid.T) {
		wanted := rapid.SliceOf(rapid.MapOf(word, word)).Draw(t, "maps")
		var packer Packer
		packed := make([]Pairs, len(wanted))
		for i, want := range wanted {
			packed[i] = packer.PackMap(want)
		}
		key := word.Draw(t, "key")
		for i, want := range wanted {
			changed := packed[i].With(key, "new")
			wantValue, wantPresent := want[key]
			for _, got := range []Pairs{packed[i], PairsOf(want)} {
				value, present := got.Lookup(key)
				if !maps.Equal(got.Map(), want) || got.Empty() != (len(want) == 0) || value != wantValue || present != wantPresent {
					t.Fatalf("%q became %q, where %q is %q, %t", want, got.Map(), key, value, present)
				}
			}
			if want[key] = "new"; !maps.Equal(changed.Map(), want) || changed.Equal(packed[i]) {
				t.Fatalf("with %q, got %q, want %q", key, changed.Map(), want)
			}
		}
	})
}
