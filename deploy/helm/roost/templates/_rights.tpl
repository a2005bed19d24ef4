{{/* The same rights as services/roost/kube/rights.py, which `roost doctor` checks. */}}

{{/* To release a pod or take it back. OpenShift lets only those who may delete a pod change its owners. */}}
{{- define "roost.rules.release" }}
- {apiGroups: [""], resources: [pods], verbs: [get, patch{{ if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}, delete{{ end }}]}
{{- end }}

{{- define "roost.rules.marks" }}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
{{- end }}

{{- define "roost.rules.watcher" }}
- apiGroups: [""]
  resources: [nodes, pods, namespaces, services, replicationcontrollers, persistentvolumeclaims, persistentvolumes, resourcequotas]
  verbs: [list, watch]
- {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, volumeattachments], verbs: [list, watch]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
{{- if .Values.policyFromCluster }}
- {apiGroups: [operator.openshift.io], resources: [kubedeschedulers], verbs: [list, watch]}
{{- end }}
{{- if .Values.usage.metricsApi }}
- {apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [list]}
{{- end }}
{{- if include "roost.steers" . }}
- {apiGroups: [""], resources: [pods], verbs: [patch]}
{{- end }}
{{- if include "roost.surges" . }}{{ include "roost.rules.release" . }}{{ end }}
{{- end }}

{{- define "roost.rules.executor" }}
- {apiGroups: [""], resources: [pods], verbs: [watch]}
- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
{{- if .Values.apply }}
- {apiGroups: [""], resources: [pods], verbs: [get, list]}
- {apiGroups: [""], resources: [nodes, namespaces, replicationcontrollers], verbs: [get]}
- {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [get]}
- {apiGroups: [batch], resources: [jobs], verbs: [get]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
{{- end }}
{{- if include "roost.steers" . }}
- {apiGroups: [""], resources: [pods, pods/status], verbs: [patch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [roost-steering], verbs: [get, patch]}
{{- end }}
{{- if include "roost.surges" . }}{{ include "roost.rules.release" . }}
- {apiGroups: [""], resources: [services], verbs: [list]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
{{- end }}
{{- if include "roost.drains" . }}{{ include "roost.rules.marks" . }}{{ end }}
{{- end }}

{{/* A released pod whose ReplicaSet is gone is evicted. */}}
{{- define "roost.rules.ungate" }}
- {apiGroups: [""], resources: [pods], verbs: [list{{ if include "roost.steers" . }}, patch{{ end }}]}
{{- if include "roost.drains" . }}{{ include "roost.rules.marks" . }}{{ end }}
{{- if include "roost.surges" . }}{{ include "roost.rules.release" . }}
- {apiGroups: [apps], resources: [deployments, replicasets], verbs: [get]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}
{{- end }}

{{/* In the release's namespace. RBAC cannot confine `create` to a name. */}}
{{- define "roost.rules.own" }}
- {apiGroups: [""], resources: [configmaps], resourceNames: [roost-pause], verbs: [get, watch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [roost-executor], verbs: [get]}
{{- if .Values.apply }}
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [roost-ledger], verbs: [get, patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [roost-executor], verbs: [patch]}
{{- end }}
{{- if include "roost.steers" . }}
- {apiGroups: [""], resources: [pods, secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [roost-steering-tls], verbs: [get, patch]}
{{- end }}
{{- end }}

{{/* A role and its binding. Takes `account` (root and service), `rules`, and maybe `namespace`, `suffix` and `hook`. */}}
{{- define "roost.grant" }}
{{- $home := (first .account).Release.Namespace }}
{{- $account := include "roost.name" .account }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $name := list $home $account .suffix | compact | join ":" }}
{{- range $object := list $kind (printf "%sBinding" $kind) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $object }}
metadata:
  name: {{ quote $name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "roost.labels" $.account | nindent 4 }}
  {{- with $.hook }}{{ nindent 2 . }}{{ end }}
{{- if eq $object $kind }}
rules: {{- trim $.rules | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $home }}}
{{- end }}
{{- end }}
{{- end }}
