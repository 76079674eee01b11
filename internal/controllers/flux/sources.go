package flux

import (
	"cmp"
	"net/url"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var (
	helmChartKind   = schema.GroupKind{Group: sourceGroup, Kind: "HelmChart"}
	repositoryKinds = []schema.GroupKind{
		{Group: sourceGroup, Kind: "GitRepository"}, {Group: sourceGroup, Kind: "OCIRepository"},
		{Group: sourceGroup, Kind: "HelmRepository"}, {Group: sourceGroup, Kind: "Bucket"},
	}
)

type sourceRef struct {
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// key places the source, which by default is beside the application.
func (s sourceRef) key(namespace string) inventory.Key {
	return inventory.Key{GroupKind: schema.GroupKind{Group: sourceGroup, Kind: s.Kind}, Namespace: cmp.Or(s.Namespace, namespace), Name: s.Name}
}

// sourceDetail is a repository's address, without the user and the query, which can hold credentials.
var sourceDetail = inventory.NewDetail(inventory.Need{Name: "flux-source", Kinds: repositoryKinds}, func(body []byte) (string, error) {
	var source struct {
		Spec struct{ URL, Endpoint, BucketName string }
	}
	if err := inventory.Decode(body, &source); err != nil || source.Spec.BucketName != "" {
		return source.Spec.BucketName, err
	}
	address, err := url.Parse(source.Spec.URL)
	if err != nil || address.Host == "" {
		return "", nil
	}
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String(), nil
})

// sources gives the repository's address or, where that was not read, the name of the object that has it.
func sources(e *controller.Effects, application *inventory.Object, ref sourceRef, path, revision string) []controller.Source {
	if ref.Name == "" {
		return nil
	}
	key := ref.key(application.Namespace)
	var unread *inventory.Key
	repository := inventory.Ref{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}.String()
	if o := e.Inventory.Get(key); o != nil && sourceDetail.Applies(o) {
		address, _ := controller.ReadIf(false, e, sourceDetail, o)
		repository = cmp.Or(address, repository)
	} else if o == nil {
		unread = &key
	}
	return []controller.Source{{Repository: repository, Path: path, Revision: revision, Unread: unread}}
}
