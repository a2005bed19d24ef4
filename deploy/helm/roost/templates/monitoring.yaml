{{- $metadata := include "roost.metadata" (list . "metrics") }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- merge (fromYaml $metadata) (pick .Values.serviceMonitor "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "roost.releaseSelector" . | nindent 6 }}
  endpoints:
    # roost's own `cluster` and `namespace` labels name the pods that it moves, not itself.
    - port: http
      path: /metrics
      honorLabels: true
      {{- with .Values.metricsTokenSecret }}
      authorization:
        credentials: {name: {{ quote . }}, key: token}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- merge (fromYaml $metadata) (pick .Values.prometheusRule "labels") | toYaml | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
