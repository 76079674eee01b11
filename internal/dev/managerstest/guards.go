package managerstest

import (
	"errors"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// Guards shows that a protection outlasts a sync, and stops a prune. Deploy waits until the application, of that
// resource, has applied the manifests. Commit only hands them over, since that sync is to fail.
func Guards(u User, resource string, deploy, commit func(manifests string)) {
	configMap := func(name, colour string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {colour: " + colour + "}}\n"
	}
	deploy(configMap("precious", "red") + configMap("spare", "red") + configMap("staying", "red"))
	precious := u.UID("ConfigMap", "precious")
	u.Show(0, "protect configmap/precious --yes")

	deploy(configMap("precious", "blue") + configMap("spare", "blue") + configMap("staying", "blue"))
	if colour := u.Exits(u.T, 0, "kubectl", "get", "configmap/precious", "-o", "jsonpath={.data.colour}").Stdout; colour != "blue" {
		u.Errorf("the guard kept the sync from changing the object, whose colour is %q", colour)
	}
	if said := u.Exits(u.T, 1, "kubectl", "delete", "configmap/precious").Stderr; !strings.Contains(said, "was protected") {
		u.Errorf("after a sync, a delete gets: %s", said)
	}

	commit(configMap("staying", "blue"))
	testcluster.Eventually(u.T, func() error {
		applications := u.Exits(u.T, 0, "kubectl", "get", resource, "-A", "-o", "jsonpath={.items[*].status}").Stdout
		if !strings.Contains(applications, "ConfigMap "+u.Namespace+"/precious was protected") {
			return errors.New("no application reports the refusal")
		}
		return nil
	})
	if u.UID("ConfigMap", "precious") != precious {
		u.Error("the prune took the protected object")
	}
	u.Show(0, "protect configmap/precious --remove --allow-deletion --yes")
}
