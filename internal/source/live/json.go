package live

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// page is one response to a list.
type page struct {
	objects []*inventory.Object
	next    string // the continue token
}

var (
	errNotAList = finalError{errors.New("the server's answer is not a list")}
	// asClientGo accepts what every other client of the server does.
	asClientGo = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
)

// jsonPage reads a list one item at a time, so that only a few bodies are in memory.
func (q query) jsonPage(body io.Reader) (page, error) {
	stream := jsontext.NewDecoder(body, asClientGo)
	if open, err := stream.ReadToken(); err != nil {
		return page{}, err
	} else if open.Kind() != '{' {
		return page{}, errNotAList
	}
	var (
		got      page
		kind     string
		meta     metav1.ListMeta
		hasItems bool
	)
	for stream.PeekKind() != '}' {
		field, err := stream.ReadToken()
		if err != nil {
			return page{}, err
		}
		switch field.String() {
		case "kind":
			err = json.UnmarshalDecode(stream, &kind)
		case "metadata":
			err = json.UnmarshalDecode(stream, &meta)
		case "items":
			hasItems = true
			got.objects, err = q.jsonItems(stream)
		default:
			err = stream.SkipValue()
		}
		if err != nil {
			return page{}, err
		}
	}
	// Some other document, taken for an empty list, would prove every owner absent.
	if !hasItems && !strings.HasSuffix(kind, "List") {
		return page{}, errNotAList
	}
	got.next = meta.Continue
	return got, nil
}

func (q query) jsonItems(stream *jsontext.Decoder) ([]*inventory.Object, error) {
	open, err := stream.ReadToken()
	if err != nil || open.Kind() == 'n' {
		return nil, err
	}
	if open.Kind() != '[' {
		return nil, errNotAList
	}
	var objects []*inventory.Object
	var reducing errgroup.Group // unpacking a Helm record takes far longer than receiving it
	reducing.SetLimit(runtime.GOMAXPROCS(0))
	for kind := q.kind(); err == nil && stream.PeekKind() != ']'; {
		var body []byte
		if body, err = stream.ReadValue(); err != nil {
			break
		}
		o := new(inventory.Object)
		objects, body = append(objects, o), bytes.Clone(body)
		reducing.Go(func() error { return q.jsonObject(kind, body, o) })
	}
	if err := cmp.Or(err, reducing.Wait()); err != nil {
		return nil, err
	}
	_, err = stream.ReadToken()
	return objects, err
}

func (q query) jsonObject(kind *schema.GroupVersionKind, body []byte, into *inventory.Object) error {
	var head metav1.PartialObjectMetadata
	if err := json.Unmarshal(body, &head, asClientGo); err != nil {
		return err
	}
	*into = *inventory.NewObject(kind, &head.ObjectMeta)
	if q.reduce == nil {
		return nil
	}
	if head.Kind == "" && into.Name != "" { // as in the lists of built-in kinds
		body = fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s`, kind.GroupVersion(), kind.Kind, bytes.TrimSpace(body)[1:])
	}
	if err := q.reduce(into, body); err != nil {
		return finalError{err}
	}
	return nil
}
