{{- range .Values.maps }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ . }}
data:
  release: {{ $.Release.Name }}
{{- end }}
