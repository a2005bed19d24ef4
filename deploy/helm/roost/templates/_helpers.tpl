{{/* Templates that take a list are given the root context and a service's name. */}}

{{- define "roost.prefix" -}}
{{- ternary .Release.Name (printf "%s-roost" .Release.Name) (contains "roost" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{- define "roost.name" -}}
{{- include "roost.prefix" (first .) -}}{{ if ne (last .) "single" }}-{{ last . }}{{ end -}}
{{- end -}}

{{- define "roost.services" -}}
{{- get (dict "single" "single" "edge" "watcher executor" "hub" "rebalancer api") .Values.mode -}}
{{- end -}}

{{/* Not empty if this release has the steering webhook. */}}
{{- define "roost.steers" -}}
{{- if and .Values.steering.enabled .Values.apply (ne .Values.mode "hub") }}true{{ end -}}
{{- end -}}

{{/* Not empty if this release may release pods. */}}
{{- define "roost.surges" -}}
{{- if and .Values.surge .Values.apply (ne .Values.mode "hub") }}true{{ end -}}
{{- end -}}

{{/* Not empty if this release may mark nodes. The policy is parsed, so that a comment grants nothing. */}}
{{- define "roost.drains" -}}
{{- with .Values -}}
{{- $policy := get .clusterPolicies (.cluster | default "default") | default .policy | default (get .clusterPolicies "default") -}}
{{- if kindIs "string" $policy }}{{ $policy = fromYaml $policy }}{{ end -}}
{{- $named := toJson (list $policy (dict "enabled" .enable)) | regexMatch `"enabled":\[[^\]]*\b(Consolidate|MakeRoom)\b` -}}
{{- if and (or .drain $named) .apply (ne .mode "hub") }}true{{ end -}}
{{- end -}}
{{- end -}}

{{/* roost neither moves nor steers a pod whose app.kubernetes.io/name is roost. */}}
{{- define "roost.releaseSelector" -}}
app.kubernetes.io/name: roost
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "roost.selector" -}}
{{ include "roost.releaseSelector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "roost.labels" -}}
{{ include "roost.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{- define "roost.metadata" -}}
name: {{ include "roost.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "roost.labels" . | nindent 2 }}
{{- end -}}

{{/* Takes the event and the weight. */}}
{{- define "roost.hook" -}}
annotations:
  helm.sh/hook: {{ first . }}
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end -}}

{{/* Not empty if the accounts are annotated. A hub then has accounts too, for a cloud's identity. */}}
{{- define "roost.annotatesAccounts" -}}
{{- if (.Values.serviceAccount | default dict).annotations }}true{{ end -}}
{{- end -}}

{{/* Takes `account` (root and service), and maybe `hook`. */}}
{{- define "roost.account" }}
{{- $given := pick ((first .account).Values.serviceAccount | default dict) "annotations" }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- merge (include "roost.metadata" .account | fromYaml) (.hook | default "" | fromYaml) (ternary $given dict (not (empty $given.annotations))) | toYaml | nindent 2 }}
{{- end }}

{{- define "roost.document" -}}
{{- ternary . (toYaml .) (kindIs "string" .) | toJson -}}
{{- end -}}
