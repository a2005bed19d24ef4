{{/*
One service's arguments, environment and mounted folders, as YAML. What other commands share
goes in the environment, so that `kubectl exec ... -- roost doctor` needs no options.
*/}}
{{- define "roost.options" -}}
{{- $ := first . -}}
{{- $service := last . -}}
{{- $v := $.Values -}}
{{- $prefix := include "roost.prefix" $ -}}
{{- $watches := has $service (list "single" "watcher") -}}
{{- $evicts := has $service (list "single" "executor") -}}
{{- $decides := has $service (list "single" "rebalancer") -}}
{{- $serves := has $service (list "single" "api") -}}
{{- $commands := dict "single" (list "run") "migrate" (list "db" "upgrade") -}}
{{- $args := get $commands $service | default (list $service) -}}
{{- $env := dict -}}
{{- $secrets := dict -}}
{{- $configMaps := dict -}}

{{- if or $watches $evicts $decides $serves -}}
  {{- $args = append $args "--listen=:8080" -}}
  {{- with $v.metricsTokenSecret -}}
    {{- $_ := set $secrets "metrics" (list . "token") -}}
    {{- $args = append $args "--metrics-token-file=/etc/roost/metrics/token" -}}
  {{- end -}}
{{- end -}}

{{- if or $watches $evicts -}}
  {{- $_ := set $env "ROOST_CLUSTER" ($v.cluster | default "default") -}}
  {{- $_ := set $env "ROOST_SERVICE" (ternary "watcher executor" $service (eq $service "single")) -}}
{{- end -}}

{{- if or $watches $evicts $decides -}}
  {{- $_ := set $env "ROOST_APPLY" $v.apply -}}
  {{- $_ := set $env "ROOST_STEER" (and $v.steering.enabled $v.apply) -}}
  {{- if $v.surge }}{{ $_ := set $env "ROOST_SURGE" true }}{{ end -}}
  {{- with and $v.kafka.brokers $v.kafka -}}
    {{- $_ := set $env "ROOST_KAFKA" .brokers -}}
    {{- $_ := set $env "ROOST_KAFKA_TLS" .tls -}}
    {{- if $decides }}{{ $_ := set $env "ROOST_KAFKA_GROUP" .group }}{{ end -}}
    {{- if .caSecret -}}
      {{- $_ := set $secrets "kafka-ca" (list .caSecret "ca.crt") -}}
      {{- $_ := set $env "ROOST_KAFKA_CA_FILE" "/etc/roost/kafka-ca/ca.crt" -}}
    {{- end -}}
    {{- if .certSecret -}}
      {{- $keys := merge (dict) (.certSecretKeys | default dict) (dict "cert" "tls.crt" "key" "tls.key") -}}
      {{- $_ := set $secrets "kafka-cert" (prepend (uniq (list $keys.cert $keys.key)) .certSecret) -}}
      {{- $_ := set $env "ROOST_KAFKA_CERT_FILE" (print "/etc/roost/kafka-cert/" $keys.cert) -}}
      {{- $_ := set $env "ROOST_KAFKA_KEY_FILE" (print "/etc/roost/kafka-cert/" $keys.key) -}}
    {{- end -}}
    {{- $tokens := include "roost.kafkaTokens" . | fromYaml -}}
    {{- $env = merge $env $tokens.env -}}
    {{- $secrets = merge $secrets $tokens.secrets -}}
    {{- if .username -}}
      {{- $_ := set $secrets "kafka" (list .passwordSecret "password") -}}
      {{- $_ := set $env "ROOST_KAFKA_USERNAME" .username -}}
      {{- $_ := set $env "ROOST_KAFKA_PASSWORD_FILE" "/etc/roost/kafka/password" -}}
      {{- $_ := set $env "ROOST_KAFKA_SASL_MECHANISM" .saslMechanism -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- if or $watches $decides -}}
  {{- if $v.policyFromCluster -}}
    {{- $_ := set $env "ROOST_POLICY" "cluster" -}}
  {{- else if or $v.policy $v.clusterPolicies -}}
    {{- $_ := set $configMaps "policy" (printf "%s-policy" $prefix) -}}
    {{- $_ := set $env "ROOST_POLICY" "/etc/roost/policy" -}}
  {{- end -}}
{{- end -}}

{{- if or $evicts $decides -}}
  {{- with $v.limits -}}
    {{- $args = concat $args (list (printf "--rate=%s" .rate) (printf "--max-in-flight=%d" (int .maxInFlight))) -}}
    {{- with .maxPerNamespace }}{{ $args = append $args (printf "--max-per-namespace=%d" (int .)) }}{{ end -}}
    {{- with .maxPerNode }}{{ $args = append $args (printf "--max-per-node=%d" (int .)) }}{{ end -}}
    {{- with .window }}{{ $args = append $args (printf "--window=%s" .) }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- if and $evicts (include "roost.drains" $) -}}
  {{- $_ := set $env "ROOST_DRAIN" true -}}
{{- end -}}

{{- if and $evicts (include "roost.steers" $) -}}
  {{- $args = append $args (printf "--steer-listen=:%d" (int $v.steering.port)) -}}
{{- end -}}

{{- if $decides -}}
  {{- with include "roost.journalSize" $ }}{{ $_ := set $env "ROOST_JOURNAL_SIZE" . }}{{ end -}}
  {{- with ($v.journal | default dict).retention }}{{ $_ := set $env "ROOST_RETENTION" . }}{{ end -}}
  {{- with $v.enable }}{{ $_ := set $env "ROOST_ENABLE" (join " " .) }}{{ end -}}
  {{- with $v.controllers }}{{ $_ := set $env "ROOST_CONTROLLER" (join " " .) }}{{ end -}}
  {{- with $v.maxClusterMemory }}{{ $_ := set $env "ROOST_MAX_CLUSTER_MEMORY" . }}{{ end -}}
  {{- with $v.maxClusterRate }}{{ $_ := set $env "ROOST_MAX_CLUSTER_RATE" (int .) }}{{ end -}}
  {{- if eq ($v.approval | default "") "manual" }}{{ $_ := set $env "ROOST_APPROVAL" "manual" }}{{ end -}}
  {{- with $v.notifications.dashboardUrl }}{{ $_ := set $env "ROOST_DASHBOARD_URL" . }}{{ end -}}
  {{- if $v.allowDowntime }}{{ $_ := set $env "ROOST_ALLOW_DOWNTIME" true }}{{ end -}}
  {{- if $v.schedulerConfig -}}
    {{- $_ := set $configMaps "scheduler" (printf "%s-scheduler" $prefix) -}}
    {{- $_ := set $env "ROOST_SCHEDULER_CONFIG" "/etc/roost/scheduler/config.yaml" -}}
  {{- end -}}
  {{- if or $v.settings $v.clusterSettings $v.settingsConfigMap -}}
    {{- $_ := set $configMaps "settings" ($v.settingsConfigMap | default (printf "%s-settings" $prefix)) -}}
    {{- $_ := set $env "ROOST_SETTINGS" "/etc/roost/settings" -}}
  {{- end -}}
  {{- with $v.notifications.webhookSecret -}}
    {{- $_ := set $secrets "webhook" (list . "secret") -}}
    {{- $args = append $args (printf "--webhook-url=%s" $v.notifications.webhookUrl) -}}
    {{- $args = append $args "--webhook-secret-file=/etc/roost/webhook/secret" -}}
  {{- end -}}
  {{- with $v.notifications.slackSecret -}}
    {{- $_ := set $secrets "slack" (list . "url") -}}
    {{- $args = append $args "--slack-url-file=/etc/roost/slack/url" -}}
  {{- end -}}
{{- end -}}

{{- if or $decides $serves (eq $service "migrate") -}}
  {{- with and $v.database.url $v.database -}}
    {{- $_ := set $env "ROOST_DATABASE" .url -}}
    {{- if .passwordSecret -}}
      {{- $_ := set $secrets "database" (list .passwordSecret "password") -}}
      {{- $_ := set $env "ROOST_DATABASE_PASSWORD_FILE" "/etc/roost/database/password" -}}
    {{- end -}}
    {{- if .caSecret -}}
      {{- $_ := set $secrets "database-ca" (list .caSecret "ca.crt") -}}
      {{- $_ := set $env "PGSSLROOTCERT" "/etc/roost/database-ca/ca.crt" -}}
      {{- $_ := set $env "PGSSLMODE" "verify-full" -}}
    {{- end -}}
  {{- else -}}
    {{- $_ := set $env "ROOST_DATA_DIR" "/var/lib/roost" -}}
  {{- end -}}
{{- end -}}

{{- if $serves -}}
  {{- $args = append $args "--tokens=/etc/roost/tokens/tokens.yaml" -}}
  {{- if $v.tokensSecret -}}
    {{- $_ := set $secrets "tokens" (list $v.tokensSecret "tokens.yaml") -}}
  {{- else -}}
    {{- $_ := set $configMaps "tokens" (printf "%s-no-tokens" $prefix) -}}
  {{- end -}}
{{- end -}}

{{- $args = concat $args (get (get $v $service | default dict) "extraArgs" | default list) -}}
{{- toYaml (dict "args" $args "env" $env "secrets" $secrets "configMaps" $configMaps) -}}
{{- end -}}
