{{- $openshift := .Values.openshift | default dict }}
{{- $queries := $openshift.queryPrometheus }}
{{- if not (kindIs "bool" $queries) }}
{{- $queries = and .Values.policyFromCluster (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- end }}
{{- if and $queries (ne .Values.mode "hub") }}
{{- $account := list . (ternary "single" "watcher" (eq .Values.mode "single")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ list .Release.Namespace (include "roost.name" $account) "monitoring" | join ":" | quote }}
  labels: {{- include "roost.labels" $account | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-monitoring-view}
subjects:
  - {kind: ServiceAccount, name: {{ include "roost.name" $account }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
{{- if $openshift.allowScraping }}
{{- $metrics := list . "metrics" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "roost.metadata" $metrics | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [services, endpoints, pods], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "roost.metadata" $metrics | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "roost.name" $metrics }}}
subjects:
  - {kind: ServiceAccount, name: prometheus-k8s, namespace: openshift-monitoring}
{{- end }}
