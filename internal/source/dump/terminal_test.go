package dump

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var terminalLines = []string{
	"Warning: v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
	"WARNING: Kubernetes configuration file is group-readable. This is insecure. Location: /home/a/.kube/config",
	`I0102 03:04:05.678901    1234 request.go:752] "Waited before sending request" delay="1.1s"`,
	"walk.go:75: found symbolic link in path: /charts/web/common",
	"No resources found in idle namespace.",
	"$ kubectl get secrets -o yaml",
	"kubectl get secrets -o jsonpath='{@}'",
	"+ oc get secrets -o json",
	"ann@bastion:~/dumps$ kubectl get secrets -A -o json",
	"(venv) ann@laptop dumps % k get secrets -o yaml",
	"[root@node-1 ~]# sudo kubectl get secrets -o yaml",
	`PS C:\Users\ann> kubectl.exe get secrets -o yaml`,
	"➜  dumps git:(main) cat secrets.yaml",
	"ann@bastion:~/dumps$ ",
	"```yaml",
}

func TestTerminalLinesAroundOutputsChangeNothing(t *testing.T) {
	outputs := map[string]func(name string) string{
		"YAML": secretYAML,
		"list": func(name string) string { return yamlList(secretYAML(name)) },
		"JSON": func(name string) string { return secretJSON(name) + "\n" },
	}
	for form, output := range outputs {
		_, want, err := walked(output("a") + "---\n" + output("b"))
		must(t, err)
		for _, line := range terminalLines {
			for _, end := range []string{"\n", "\r\n"} {
				_, got, err := walked(strings.ReplaceAll(line+"\n"+output("a")+line+"\n"+output("b")+line, "\n", end))
				if err != nil {
					t.Fatalf("%s around %s: %v", line, form, err)
				}
				same(t, want, got)
			}
		}
	}
}

func TestFieldsThatResembleTerminalLinesAreKept(t *testing.T) {
	_, got, err := walked(secretYAML("a") + "# kubectl get secrets\nnote: run $ kubectl get secrets\nlog: |\n  Warning: low\n  $ kubectl get pods\n")
	must(t, err)
	same(t, true, strings.HasSuffix(canonical(t, []byte(got[0])),
		`"log":"Warning: low\n$ kubectl get pods\n","metadata":{"name":"a","namespace":"shop"},"note":"run $ kubectl get secrets"}`))
}

func TestFilesJoinedWithTheirByteOrderMarks(t *testing.T) {
	forms := []func(name string) string{
		secretYAML,
		func(name string) string { return "---\n" + secretYAML(name) },
		func(name string) string { return yamlList(secretYAML(name)) },
		func(name string) string { return secretJSON(name) + "\n" },
	}
	want := []string{"Secret shop/a", "Secret shop/b"}
	for _, first := range forms {
		for _, second := range forms {
			same(t, want, names(mustRead(t, "\ufeff"+first("a")+"\ufeff"+second("b"))))
			same(t, want, names(mustRead(t, utf16Of(t, unicode.LittleEndian, first("a"))+utf16Of(t, unicode.LittleEndian, second("b")))))
		}
	}
	same(t, want, names(mustRead(t, "\ufeff"+secretJSON("a")+"\ufeff"+secretJSON("b"))))

	marked := strings.TrimSuffix(secretJSON("a"), "}") + ",\"data\":\"}\ufeff{\"}"
	_, got, err := walked(marked)
	must(t, err)
	same(t, []string{marked}, got)
}
