{{- $jobs := dict }}
{{- if eq .Values.mode "hub" }}
{{- $_ := set $jobs "migrate" "pre-install,pre-upgrade" }}
{{- if include "roost.annotatesAccounts" . }}
{{- include "roost.account" (dict "account" (list . "migrate") "hook" (include "roost.hook" (list $jobs.migrate -1))) }}
{{- end }}
{{- end }}
{{- if or (include "roost.steers" .) (include "roost.surges" .) (include "roost.drains" .) }}
{{- /* After the deletion, so that nothing gates or releases a pod, or marks a node, behind the job's back. */}}
{{- $_ := set $jobs "ungate" "post-delete" }}
{{- $account := list . "ungate" }}
{{- $hook := include "roost.hook" (list "post-delete" -1) }}
{{- include "roost.account" (dict "account" $account "hook" $hook) }}
{{- include "roost.grant" (dict "account" $account "hook" $hook "rules" (include "roost.rules.ungate" .)) }}
{{- end }}
{{- range $job, $event := $jobs }}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "roost.metadata" (list $ $job) | nindent 2 }}
  {{- include "roost.hook" (list $event 0) | nindent 2 }}
spec:
  backoffLimit: 4
  template: {{- include "roost.pod" (list $ $job) | nindent 4 }}
{{- end }}
