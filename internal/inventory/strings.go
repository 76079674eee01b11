package inventory

import "hash/maphash"

// Strings lets a reader's objects share the strings that they have in common. It
// remembers only recent ones: siblings are read together, and a map of every
// string would cost more than it saves. Its zero value is ready for one goroutine.
type Strings [128]string

// Of returns the text as a string, without allocating if it was met lately.
func (s *Strings) Of(text []byte) string {
	known := &s[maphash.Bytes(indexSeed, text)%uint64(len(s))]
	if *known != string(text) {
		*known = string(text)
	}
	return *known
}
