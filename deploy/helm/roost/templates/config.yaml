{{- if or .Values.policy .Values.clusterPolicies }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "roost.metadata" (list . "policy") | nindent 2 }}
data:
  {{- with .Values.policy }}
  default.yaml: {{ include "roost.document" . }}
  {{- end }}
  {{- range $cluster, $policy := .Values.clusterPolicies }}
  {{ $cluster }}.yaml: {{ include "roost.document" $policy }}
  {{- end }}
{{- end }}
{{- if and .Values.schedulerConfig (ne .Values.mode "edge") }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "roost.metadata" (list . "scheduler") | nindent 2 }}
data:
  config.yaml: {{ include "roost.document" .Values.schedulerConfig }}
{{- end }}
{{- if and (or .Values.settings .Values.clusterSettings) (ne .Values.mode "edge") }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "roost.metadata" (list . "settings") | nindent 2 }}
data:
  {{- with .Values.settings }}
  default.yaml: {{ include "roost.document" . }}
  {{- end }}
  {{- range $cluster, $settings := .Values.clusterSettings }}
  {{ printf "%s.yaml" $cluster | quote }}: {{ include "roost.document" $settings }}
  {{- end }}
{{- end }}
{{- if and (not .Values.tokensSecret) (ne .Values.mode "edge") }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "roost.metadata" (list . "no-tokens") | nindent 2 }}
data:
  tokens.yaml: "tokens: []"
{{- end }}
{{- if and (eq .Values.mode "single") (not .Values.database.url) (not .Values.persistence.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "roost.metadata" (list . "single") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.persistence.size }}}
{{- end }}
