{{- range $service := include "roost.services" . | splitList " " }}
{{- $account := list $ $service }}
{{- if or (ne $.Values.mode "hub") (include "roost.annotatesAccounts" $) }}
{{- include "roost.account" (dict "account" $account) }}
{{- end }}
{{- if ne $.Values.mode "hub" }}
{{- $rules := "" }}
{{- if ne $service "executor" }}
{{- $rules = include "roost.rules.watcher" $ }}
{{- with $.Values.usage.prometheusTokenSecret }}
{{- $rule := printf "- {apiGroups: [\"\"], resources: [secrets], resourceNames: [%q], verbs: [get]}" .name }}
{{- include "roost.grant" (dict "account" $account "rules" $rule "namespace" .namespace "suffix" "prometheus") }}
{{- end }}
{{- end }}
{{- if ne $service "watcher" }}
{{- $rules = print $rules (include "roost.rules.executor" $) }}
{{- include "roost.grant" (dict "account" $account "rules" (include "roost.rules.own" $) "namespace" $.Release.Namespace) }}
{{- end }}
{{- include "roost.grant" (dict "account" $account "rules" $rules) }}
{{- end }}
{{- end }}
