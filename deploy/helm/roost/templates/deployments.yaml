{{- include "roost.check" . }}
{{- range $service := include "roost.services" . | splitList " " }}
{{- $this := list $ $service }}
{{- $values := get $.Values $service }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "roost.metadata" $this | nindent 2 }}
spec:
  {{- if hasKey $values "replicas" }}
  replicas: {{ $values.replicas }}
  {{- else }}
  {{- /* A cluster has one watcher at a time, and SQLite one writer. */}}
  replicas: 1
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {{- include "roost.selector" $this | nindent 6 }}
  template: {{- include "roost.pod" $this | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "roost.metadata" $this | nindent 2 }}
spec:
  selector: {{- include "roost.selector" $this | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- end }}
