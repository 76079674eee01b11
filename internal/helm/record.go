package helm

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/klauspost/compress/gzip"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	maxSize    = 64 << 20 // of a record, once decompressed
	maxData    = 1 << 20  // of a Secret or a ConfigMap
	recordKey  = "release"
	detailName = "helm-release"
)

var (

	// Drivers are the kinds in which Helm stores records.
	Drivers = []schema.GroupKind{graph.Secret, graph.ConfigMap}
	// RecordSelector matches every record.
	RecordSelector = labels.SelectorFromSet(labels.Set{"owner": "helm"})

	secretRecord = inventory.NewDetail(
		inventory.Need{Name: detailName, Kinds: []schema.GroupKind{graph.Secret}, Selector: RecordSelector},
		reduce[[]byte]).OrFromData(reduceData)
	configMapRecord = inventory.NewDetail(
		inventory.Need{Name: detailName, Kinds: []schema.GroupKind{graph.ConfigMap}, Selector: RecordSelector},
		reduce[string]).OrFromData(reduceData)
)

// Needs are the bodies that the rules read: the records of both drivers.
func Needs() []inventory.Need { return []inventory.Need{secretRecord.Need, configMapRecord.Need} }

// Record is one stored revision, reduced to identities. Snapshots hold it.
type Record struct {
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Revision  int    `json:"revision,omitempty"`
	Status    string `json:"status,omitempty"`
	Manifest  `json:",inline"`
	// Crowded says that its object has no room for a second copy of it.
	Crowded bool `json:"crowded,omitempty"`
	// Problem says why the record cannot be decoded, in which case nothing else is set.
	Problem string `json:"problem,omitempty"`
}

// No error of a record quotes it, since it holds the user's values.
var (
	errNoData    = errors.New("it has no release key")
	errNotBase64 = errors.New("it is not base64")
	errNotGzip   = errors.New("its compressed data is damaged")
	errTooLarge  = fmt.Errorf("it expands to more than %d MiB", maxSize>>20)
	errNotJSON   = errors.New("it is not the JSON of a release")
)

// asHelmReads are the ways in which Helm's encoding/json is lenient.
var asHelmReads = json.JoinOptions(
	json.MatchCaseInsensitiveNames(true), jsonv1.MatchCaseSensitiveDelimiter(true), jsonv1.MergeWithLegacySemantics(true),
	jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// reduce never fails: a corrupt record is a finding.
func reduce[Value string | []byte](body []byte) (Record, error) {
	data, err := dataOf[Value](body)
	if err != nil {
		return Record{Problem: err.Error()}, nil
	}
	return reduceData(data), nil
}

// dataOf reads the data of a Secret, whose Value is a []byte for its own base64, or of a ConfigMap.
func dataOf[Value string | []byte](body []byte) (inventory.Data, error) {
	var holder struct {
		Data map[string]Value `json:"data"`
	}
	if json.Unmarshal(body, &holder, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, errNotBase64
	}
	data := inventory.Data{}
	for key, value := range holder.Data {
		data[key] = []byte(value)
	}
	return data, nil
}

func reduceData(data inventory.Data) Record {
	record, err := decode(data[recordKey])
	if err != nil {
		return Record{Problem: err.Error()}
	}
	// The edited copy may be a little longer, since it is compressed anew.
	size := len(data[recordKey]) * 21 / 20
	for _, value := range data {
		size += len(value)
	}
	record.Crowded = size > maxData
	return record
}

// storedRelease leaves out chart and config, which are skipped unparsed.
type storedRelease struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Version   int    `json:"version"`
	Info      struct {
		Status string `json:"status"`
	} `json:"info"`
	Manifest string         `json:"manifest"`
	Hooks    jsontext.Value `json:"hooks"`
}

type storedHook struct {
	Manifest string   `json:"manifest"`
	Events   []string `json:"events"`
}

// hooks counts commas first, since a list of empty values takes many times its length once decoded.
func (s storedRelease) hooks() (hooks []storedHook, err error) {
	if bytes.Count(s.Hooks, []byte(",")) > 20*maxEntries {
		return nil, errTooMany
	}
	if s.Hooks != nil && json.Unmarshal(s.Hooks, &hooks, asHelmReads) != nil {
		return nil, errNotJSON
	}
	return hooks, nil
}

// decode reads the value of a record's release key.
func decode(value []byte) (Record, error) {
	u := unpackers.Get().(*unpacker)
	defer unpackers.Put(u)
	stored, err := u.decode(value)
	if err != nil {
		return Record{}, err
	}

	record := Record{Name: stored.Name, Namespace: stored.Namespace, Revision: stored.Version, Status: stored.Info.Status}
	var reader storedReader
	if record.Objects, err = reader.entries(stored.Manifest); err != nil {
		return Record{}, fmt.Errorf("in its manifest, %w", err)
	}
	hooks, err := stored.hooks()
	if err != nil {
		return Record{}, err
	}
	for _, hook := range hooks {
		entries, err := reader.entries(hook.Manifest)
		if err != nil {
			return Record{}, fmt.Errorf("in a hook, %w", err)
		}
		for _, entry := range entries {
			record.Hooks = append(record.Hooks, newHook(entry, hook.Events))
		}
	}
	return record, nil
}

// unpacker keeps its buffers from one record to the next.
type unpacker struct {
	packed   []byte
	inflater gzip.Reader
	release  bytes.Buffer
}

var unpackers = sync.Pool{New: func() any { return new(unpacker) }}

func (u *unpacker) decode(value []byte) (stored storedRelease, err error) {
	release, err := u.unpack(value)
	if err == nil && (json.Unmarshal(release, &stored, asHelmReads) != nil || stored.Name == "") {
		return storedRelease{}, errNotJSON
	}
	return stored, err
}

// unpack returns a record's JSON, which is valid until the next call.
func (u *unpacker) unpack(value []byte) (release []byte, err error) {
	if len(value) == 0 {
		return nil, errNoData
	}
	if u.packed, err = base64.StdEncoding.AppendDecode(u.packed[:0], value); err != nil {
		return nil, errNotBase64
	}
	// Helm still reads records from before it compressed them.
	if !bytes.HasPrefix(u.packed, []byte{0x1f, 0x8b, 0x08}) {
		return u.packed, nil
	}
	if u.inflater.Reset(bytes.NewReader(u.packed)) != nil {
		return nil, errNotGzip
	}
	u.release.Reset()
	size, err := u.release.ReadFrom(io.LimitReader(&u.inflater, maxSize+1))
	switch {
	case err != nil:
		return nil, errNotGzip
	case size > maxSize:
		u.release = bytes.Buffer{}
		return nil, errTooLarge
	}
	return u.release.Bytes(), nil
}

// pack is the inverse of unpack.
func pack(release []byte) ([]byte, error) {
	var packed bytes.Buffer
	deflater, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	_, err = deflater.Write(release)
	if err := errors.Join(err, deflater.Close()); err != nil {
		return nil, err
	}
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes()), nil
}

// IsRecord reports whether the object is where Helm stores a revision.
func IsRecord(o *inventory.Object) bool {
	return slices.Contains(Drivers, o.GroupKind()) && RecordSelector.Matches(o.Labels) &&
		(o.Labels.Has("name") && o.Labels.Has("version") || recordName.MatchString(o.Name))
}
