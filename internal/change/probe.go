package change

import (
	"context"
	"encoding/json"
	"net/http"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/guard"
)

// This file has the requests that look like writes and store nothing.

// Try sends a probe as a server-side dry run, and returns the server's warnings and its refusal.
func (c *Client) Try(ctx context.Context, probe guard.Probe) (warnings []string, err error) {
	// The server takes a delete's options from its body, and disregards the query.
	options := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	verb, contentType, body := http.MethodPatch, string(types.MergePatchType), []byte(probe.Patch)
	switch probe.Operation {
	case admissionv1.Delete:
		verb, contentType = http.MethodDelete, wholeObject
		body, err = json.Marshal(options)
	case admissionv1.Create:
		verb, contentType = http.MethodPost, wholeObject
		body, err = json.Marshal(policyv1.Eviction{
			TypeMeta:   metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
			ObjectMeta: metav1.ObjectMeta{Namespace: probe.Object.Namespace, Name: probe.Object.Name}, DeleteOptions: &options,
		})
	}
	if err != nil {
		return nil, err
	}
	request, err := c.request(ctx, verb, probe.Object)
	if err != nil {
		return nil, err
	}
	if probe.Subresource != "" {
		request.SubResource(probe.Subresource)
	}
	result := request.Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", contentType).SetHeader("Accept", metadataOnly).
		Body(body).WarningHandlerWithContext(rest.NoWarnings{}).MaxRetries(0).Do(ctx)
	for _, warning := range result.Warnings() {
		warnings = append(warnings, warning.Text)
	}
	return warnings, result.Error()
}

// User is the name that the API server knows the caller by, or "" if it does not tell.
func (c *Client) User(ctx context.Context) string {
	request := c.api.Post().AbsPath("/apis", authenticationv1.SchemeGroupVersion.String(), "selfsubjectreviews").
		SetHeader("Content-Type", wholeObject).Body([]byte("{}"))
	var review authenticationv1.SelfSubjectReview
	if body, err := send(ctx, request, wholeObject); err != nil || json.Unmarshal(body, &review) != nil {
		return ""
	}
	return review.Status.UserInfo.Username
}
