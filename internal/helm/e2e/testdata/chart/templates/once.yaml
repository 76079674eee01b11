{{- if and .Values.once .Release.IsInstall }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: on-install}}
{{- end }}
{{- if and .Values.once (not (lookup "v1" "ConfigMap" .Release.Namespace "if-absent")) }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: if-absent}}
{{- end }}
