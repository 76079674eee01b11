package peerpodgc

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

const configMapName = "peer-pods-cm"

// usualNamespaces are upstream's and OpenShift's. No other is searched, since anyone
// with a namespace could put a ConfigMap of that name in it.
var usualNamespaces = []string{"confidential-containers-system", "openshift-sandboxed-containers-operator"}

// adaptor is what the cluster says of its cloud-api-adaptor.
type adaptor struct {
	found              bool
	namespace, release string
	config             cloud.Config
	// unread are sentences about what exists, or may, but could not be read.
	unread []string
}

// holder is a ConfigMap or a Secret.
type holder[T string | []byte] struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Data     map[string]T      `json:"data"`
}

func get[T string | []byte](ctx context.Context, client *live.Client, kind, namespace, name string) (holder[T], error) {
	var h holder[T]
	body, err := client.Get(ctx, inventory.Ref{APIVersion: "v1", Kind: kind, Namespace: namespace, Name: name})
	if err == nil {
		err = json.Unmarshal(body, &h)
	}
	return h, err
}

func (o *options) readAdaptor(ctx context.Context, client *live.Client) (*adaptor, error) {
	namespaces, chosen := usualNamespaces, *o.env.Config.Namespace
	if chosen != "" {
		namespaces = []string{chosen}
	}
	a := &adaptor{namespace: namespaces[0], config: cloud.Config{Region: o.region, Endpoint: o.endpoint, Adaptor: map[string]string{}}}
	var settings holder[string]
	for _, namespace := range namespaces {
		var err error
		if settings, err = get[string](ctx, client, "ConfigMap", namespace, configMapName); err == nil {
			a.found, a.namespace, a.unread = true, namespace, nil
			break
		}
		// Someone who means -n to narrow the run must not have it act on every namespace.
		if chosen != "" {
			return nil, fmt.Errorf("-n names the adaptor's namespace, and does not narrow the run; reading its ConfigMap: %w", err)
		}
		if a.unread == nil {
			a.note("ConfigMap", configMapName, err)
		}
	}
	a.release = cmp.Or(settings.Metadata.Annotations["meta.helm.sh/release-name"], "peerpods")
	for key, value := range o.readSecret(ctx, client, a, "adaptor-secret") {
		a.config.Adaptor[key] = string(value)
	}
	maps.Copy(a.config.Adaptor, settings.Data) // it wins in the adaptor's environment too
	if cmp.Or(o.provider, a.provider()) == "libvirt" {
		a.config.SSH = o.readSecret(ctx, client, a, "adaptor-ssh-secret")
	}
	return a, ctx.Err()
}

func (a *adaptor) provider() string { return a.config.Adaptor["CLOUD_PROVIDER"] }

// readSecret reads the Secret that a flag names. The usual ones need not exist.
func (o *options) readSecret(ctx context.Context, client *live.Client, a *adaptor, flag string) map[string][]byte {
	name := o.cmd.Flag(flag).Value.String()
	if name == "" {
		return nil
	}
	secret, err := get[[]byte](ctx, client, "Secret", a.namespace, name)
	if apierrors.IsNotFound(err) && o.cmd.Flag(flag).Changed {
		a.unread = append(a.unread, fmt.Sprintf("There is no Secret %s/%s.", a.namespace, name))
	}
	a.note("Secret", name, err)
	return secret.Data
}

func (a *adaptor) note(kind, name string, err error) {
	if err != nil && !apierrors.IsNotFound(err) {
		a.unread = append(a.unread, fmt.Sprintf("The adaptor's %s %s/%s could not be read (%s), so your own settings stand in for it.",
			kind, a.namespace, name, live.GapOf("", "", err).Reason))
	}
}

func withoutPassword(value string) string {
	address, err := url.Parse(value)
	if err != nil || address.User == nil {
		return value
	}
	address.User = url.User(address.User.Username())
	return address.String()
}
