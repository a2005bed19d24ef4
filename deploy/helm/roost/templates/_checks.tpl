{{/* What values.schema.json cannot say in words that name the cure. */}}
{{- define "roost.check" -}}
{{- with .Values -}}
{{- if and (ne .mode "single") (not .kafka.brokers) -}}
{{- fail "an edge or a hub needs Kafka: set kafka.brokers" -}}
{{- end -}}
{{- if and (eq .mode "edge") (not .cluster) -}}
{{- fail "an edge needs a name that no other cluster has: set cluster" -}}
{{- end -}}
{{- if and (eq .mode "edge") (eq (.approval | default "") "manual") -}}
{{- fail "an edge decides nothing, so it cannot wait for approval: set approval at the hub" -}}
{{- end -}}
{{- if and (eq .mode "hub") (not .database.url) -}}
{{- fail "a hub needs Postgres: set database.url" -}}
{{- end -}}
{{- if regexMatch "://[^/@]*:[^/]*@|[?&]password=" .database.url -}}
{{- fail "database.url holds a password, which anyone who reads pods would see: use database.passwordSecret" -}}
{{- end -}}
{{- if ne (empty .kafka.username) (empty .kafka.passwordSecret) -}}
{{- fail "SASL needs both kafka.username and kafka.passwordSecret" -}}
{{- end -}}
{{- include "roost.checkKafkaLogin" .kafka -}}
{{- if and .database.url (hasSuffix "%" ((.journal | default dict).size | default "")) -}}
{{- fail "roost cannot see Postgres's disk: give journal.size as a size, such as 50Gi" -}}
{{- end -}}
{{- if ne (empty .notifications.webhookUrl) (empty .notifications.webhookSecret) -}}
{{- fail "a webhook needs both notifications.webhookUrl and notifications.webhookSecret" -}}
{{- end -}}
{{- if and .policyFromCluster (or .policy .clusterPolicies) -}}
{{- fail "both policyFromCluster and a policy are set: keep one" -}}
{{- end -}}
{{- if and .settingsConfigMap (or .settings .clusterSettings) -}}
{{- fail "both settingsConfigMap and inline settings are set: keep one" -}}
{{- end -}}
{{- if and .settings (hasKey (.clusterSettings | default dict) "default") -}}
{{- fail "both settings and clusterSettings.default are set: keep one" -}}
{{- end -}}
{{- if and .policy (hasKey .clusterPolicies "default") -}}
{{- fail "both policy and clusterPolicies.default are set: keep one" -}}
{{- end -}}
{{- end -}}
{{- end -}}
