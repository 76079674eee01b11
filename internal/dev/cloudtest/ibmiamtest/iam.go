// Package ibmiamtest is a loopback token service for the back ends of the two IBM Cloud providers.
package ibmiamtest

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
)

// The account, and the keys that open it.
const (
	Account = "0123456789abcdef0123456789abcdef"
	Key     = "adaptor-api-key"
	UserKey = "user-api-key"
	// Path is where a back end serves SignIn.
	Path = "/identity/token"
)

// Token is what SignIn gives.
var Token = encode(`{"alg":"HS256"}`) + "." + encode(`{"account":{"bss":"`+Account+`"}}`) + "." + encode("unsigned")

func encode(part string) string { return base64.RawURLEncoding.EncodeToString([]byte(part)) }

// Isolate gives the user a key, and a token service on loopback.
func Isolate(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(SignIn))
	t.Cleanup(server.Close)
	for key, value := range map[string]string{
		"IBMCLOUD_API_KEY": UserKey, "IBMCLOUD_IAM_ENDPOINT": server.URL, "GLOBAL_SEARCH_URL": server.URL,
		"IBMCLOUD_VPC_ENDPOINT": "", "IBMCLOUD_VPC_ID": "", "IBMCLOUD_ZONE": "",
		"IBMCLOUD_POWER_API_ENDPOINT": "", "POWERVS_ZONE": "", "POWERVS_SERVICE_INSTANCE_ID": "",
	} {
		t.Setenv(key, value)
	}
}

// SignIn trades an API key for a token.
func SignIn(w http.ResponseWriter, r *http.Request) {
	if key := r.FormValue("apikey"); key != Key && key != UserKey {
		cloudtest.Reply(w, http.StatusBadRequest, map[string]string{"errorCode": "BXNIM0415E", "errorMessage": "No such API key."})
		return
	}
	cloudtest.Reply(w, http.StatusOK, struct {
		Token      string `json:"access_token"`
		Seconds    int    `json:"expires_in"`
		Expiration int64  `json:"expiration"`
	}{Token, 3600, time.Now().Add(time.Hour).Unix()})
}

var statuses = map[cloudtest.Fault]int{
	cloudtest.Throttle: http.StatusTooManyRequests, cloudtest.Deny: http.StatusForbidden, cloudtest.Fail: http.StatusInternalServerError,
}

// Admit serves a request that has the token and meets no fault, and refuses any other.
func Admit(faults *cloudtest.Faults, serve http.HandlerFunc, refuse func(w http.ResponseWriter, status int)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch fault := faults.Next(cloudtest.OpOf(r)); {
		case r.Header.Get("Authorization") != "Bearer "+Token:
			refuse(w, http.StatusUnauthorized)
		case fault != cloudtest.None:
			refuse(w, statuses[fault])
		default:
			serve(w, r)
		}
	}
}
