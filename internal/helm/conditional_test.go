package helm

import "testing"

func TestConditionals(t *testing.T) {
	const (
		secret  = "\napiVersion: v1\nkind: Secret\n"
		helpers = `{{ define "found" }}{{ lookup "v1" "Secret" "" "x" }}{{ end }}` +
			`{{ define "once" }}{{ if .Release.IsInstall }}` + secret + `{{ end }}{{ end }}`
	)
	for template, want := range map[string]bool{
		`{{ if .Release.IsInstall }}` + secret + `{{ end }}`:                                      true,
		`{{ $old := lookup "v1" "Secret" "" "x" }}{{ if $old }}{{ else }}` + secret + `{{ end }}`: true,
		`{{ if not (include "found" .) }}` + secret + `{{ end }}`:                                 true,
		`{{ include "once" . }}`: true,
		`{{ $new := true }}{{ if $.Release.IsUpgrade }}{{ $new = false }}{{ end }}{{ if $new }}` + secret + `{{ end }}`: true,
		`{{ if .Release.IsInstall }}` + secret + "metadata:\n  name: {{ .Release.Name }}-key\n{{ end }}":                true,
		`{{ if .Release.IsInstall }}` + secret + "metadata:\n  name: {{ .Release.Name }}-other\n{{ end }}":              false,
		// Most charts look up only a value.
		secret + `data: {{ with include "found" . }}{{ . }}{{ else }}new{{ end }}`:     false,
		`{{ if .Values.enabled }}` + secret + `data: {{ include "found" . }}{{ end }}`: false,
	} {
		got := conditionals([]templateFile{{"templates/_helpers.tpl", []byte(helpers)}, {"templates/a.yaml", []byte(template)}})
		if found := len(got) > 0 && got[len(got)-1].mayRender(Entry{Kind: "Secret", Name: "web-key"}, "templates/a.yaml"); found != want {
			t.Errorf("%s\ngot %v", template, got)
		}
	}
}
