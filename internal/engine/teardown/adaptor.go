package teardown

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// usualNamespaces are upstream's and OpenShift's. No other is searched, since anyone
// with a namespace could put a ConfigMap of that name in it.
var usualNamespaces = []string{"confidential-containers-system", "openshift-sandboxed-containers-operator"}

// adaptor is what the cluster says of its cloud-api-adaptor.
type adaptor struct {
	peerpod.Adaptor
	reading *source.Reading
	found   bool
	release string
	// settings are merged as in the adaptor's environment.
	settings map[string]setting
	// unread are sentences about what exists, or may, but could not be read.
	unread []string
}

type setting struct {
	value  string
	secret bool
	// written is zero if unknown. created is when the object that holds the setting was.
	written, created time.Time
}

// holder is a ConfigMap, a Secret or a ServiceAccount.
type holder[T string | []byte] struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Data     map[string]T      `json:"data"`
}

func get[T string | []byte](ctx context.Context, reading *source.Reading, kind, namespace, name string) (holder[T], error) {
	var h holder[T]
	body, err := reading.Body(ctx, inventory.Ref{APIVersion: "v1", Kind: kind, Namespace: namespace, Name: name})
	if err == nil {
		err = json.Unmarshal(body, &h)
	}
	return h, err
}

// setting dates a key of the data, or an annotation, by the last write of a manager that owns it.
func (h holder[T]) setting(key string, value T) setting {
	s := setting{value: string(value), created: h.Metadata.CreationTimestamp.Time}
	for _, entry := range h.Metadata.ManagedFields {
		type fieldSet map[string]struct{}
		var owned struct {
			Data       fieldSet `json:"f:data"`
			StringData fieldSet `json:"f:stringData"`
			Metadata   struct {
				Annotations fieldSet `json:"f:annotations"`
			} `json:"f:metadata"`
		}
		if encoded, err := json.Marshal(entry.FieldsV1); err != nil || json.Unmarshal(encoded, &owned) != nil || entry.Time == nil {
			continue
		}
		for _, fields := range []fieldSet{owned.Data, owned.StringData, owned.Metadata.Annotations} {
			if _, owns := fields["f:"+key]; owns && entry.Time.After(s.written) {
				s.written = entry.Time.Time
			}
		}
	}
	if !s.written.IsZero() && s.written.Before(s.created) { // a restore keeps the old times
		s.written = s.created
	}
	return s
}

func readAdaptor(ctx context.Context, reading *source.Reading, request Request) (*adaptor, error) {
	namespaces := usualNamespaces
	if request.Namespace != "" {
		namespaces = []string{request.Namespace}
	}
	a := &adaptor{Adaptor: peerpod.Adaptor{Namespace: namespaces[0]}, reading: reading, settings: map[string]setting{}}
	var configMap holder[string]
	for _, namespace := range namespaces {
		var err error
		if configMap, err = get[string](ctx, reading, "ConfigMap", namespace, peerpod.ConfigMapName); err == nil {
			a.found, a.Namespace, a.unread = true, namespace, nil
			break
		}
		// Someone who means -n to narrow the run must not have it act on every namespace.
		if request.Namespace != "" {
			return nil, fmt.Errorf("-n names the adaptor's namespace, and does not narrow the run; reading its ConfigMap: %w", err)
		}
		if a.unread == nil {
			a.note("ConfigMap", peerpod.ConfigMapName, err)
		}
	}
	a.release = cmp.Or(configMap.Metadata.Annotations["meta.helm.sh/release-name"], "peerpods")
	secret := a.readSecret(ctx, request.Secret)
	for key, value := range secret.Data {
		s := secret.setting(key, value)
		s.secret = true
		a.settings[key] = s
	}
	for key, value := range configMap.Data { // it wins in the adaptor's environment too
		a.settings[key] = configMap.setting(key, value)
	}
	a.readDaemonSets(ctx)
	return a, ctx.Err()
}

// list reads the objects that a need is about, with its detail.
func list(ctx context.Context, reading *source.Reading, need inventory.Need, namespace string) ([]*inventory.Object, []inventory.Gap) {
	scope := inventory.Scope{GroupKind: need.Kinds[0], Namespace: namespace}
	_, gaps := reading.Relist(ctx, source.Listing{Scope: scope, Selector: need.Selector, Needs: []inventory.Need{need}})
	return slices.Clone(reading.OfKind(scope.GroupKind)), gaps
}

func (a *adaptor) readDaemonSets(ctx context.Context) {
	all, gaps := list(ctx, a.reading, peerpod.DaemonSet.Need, a.Namespace)
	a.DaemonSetsUnread = len(gaps) > 0
	a.DaemonSets = slices.DeleteFunc(all, func(o *inventory.Object) bool {
		spec, _ := peerpod.DaemonSet.Of(o)
		return !spec.IsAdaptor
	})
}

// configure reads what only some providers have, and picks out the settings that bear on verdicts.
func (a *adaptor) configure(ctx context.Context, driver cloud.Driver, request Request) cloud.Config {
	config := cloud.Config{Region: request.Region, Endpoint: request.Endpoint, Adaptor: map[string]string{}}
	if driver.Name == "libvirt" {
		config.SSH = a.readSecret(ctx, request.SSHSecret).Data
	}
	keys := driver.Keys
	if len(keys.FromServiceAccount) > 0 {
		a.readServiceAccount(ctx, keys.FromServiceAccount)
	}
	for key, s := range a.settings {
		config.Adaptor[key] = s.value
	}
	for _, key := range keys.Place {
		if s, set := a.settings[key]; set {
			a.Place = append(a.Place, peerpod.PlaceSetting{Key: key, Written: s.written, Edited: s.written.After(s.created)})
		}
	}
	a.Subnets, a.Images = a.shownList(keys.Subnet), a.shownList(keys.Image)
	if tags := a.settings["TAGS"]; a.found && !tags.secret {
		a.Tags, a.TagSeparator = tags.value, keys.TagSeparator
	}
	return config
}

// shownList is a setting's comma-separated values, unless they come from the Secret.
func (a *adaptor) shownList(key string) []string {
	if a.settings[key].secret {
		return nil
	}
	return strings.Fields(strings.ReplaceAll(a.settings[key].value, ",", " "))
}

// readServiceAccount takes the settings that a webhook gives the adaptor, which win over its ConfigMap's.
// Without them the place is in doubt, which the verdicts then say.
func (a *adaptor) readServiceAccount(ctx context.Context, keyOfAnnotation map[string]string) {
	name := "cloud-api-adaptor"
	for _, daemonSet := range a.DaemonSets {
		spec, _ := peerpod.DaemonSet.Of(daemonSet)
		name = cmp.Or(spec.ServiceAccount, "default")
	}
	account, _ := get[string](ctx, a.reading, "ServiceAccount", a.Namespace, name)
	for annotation, key := range keyOfAnnotation {
		if value := account.Metadata.Annotations[annotation]; value != "" {
			a.settings[key] = account.setting(annotation, value)
		}
	}
}

func (a *adaptor) readSecret(ctx context.Context, named SecretName) holder[[]byte] {
	if named.Name == "" {
		return holder[[]byte]{}
	}
	secret, err := get[[]byte](ctx, a.reading, "Secret", a.Namespace, named.Name)
	if apierrors.IsNotFound(err) && named.Chosen {
		a.unread = append(a.unread, fmt.Sprintf("There is no Secret %s/%s.", a.Namespace, named.Name))
	}
	a.note("Secret", named.Name, err)
	return secret
}

func (a *adaptor) note(kind, name string, err error) {
	if err != nil && !apierrors.IsNotFound(err) {
		a.unread = append(a.unread, fmt.Sprintf("The adaptor's %s %s/%s could not be read (%s), so your own settings stand in for it.",
			kind, a.Namespace, name, live.GapOf("", "", err).Reason))
	}
}
