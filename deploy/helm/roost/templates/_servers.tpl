{{/* Kafka's logins by token, as YAML with `env` and `secrets`. Takes the `kafka` values. */}}
{{- define "roost.kafkaTokens" -}}
{{- $env := dict -}}
{{- $secrets := dict -}}
{{- $oauth := .oauth | default dict -}}
{{- if has .saslMechanism (list "OAUTHBEARER" "AWS_MSK_IAM") -}}
  {{- $_ := set $env "ROOST_KAFKA_SASL_MECHANISM" .saslMechanism -}}
{{- end -}}
{{- with .awsRegion }}{{ $_ := set $env "ROOST_KAFKA_AWS_REGION" . }}{{ end -}}
{{- with .tokenFile }}{{ $_ := set $env "ROOST_KAFKA_TOKEN_FILE" . }}{{ end -}}
{{- with .tokenSecret -}}
  {{- $_ := set $secrets "kafka-token" (list . "token") -}}
  {{- $_ := set $env "ROOST_KAFKA_TOKEN_FILE" "/etc/roost/kafka-token/token" -}}
{{- end -}}
{{- range $key, $name := dict "url" "URL" "clientId" "CLIENT_ID" "scope" "SCOPE" "audience" "AUDIENCE" -}}
  {{- with get $oauth $key }}{{ $_ := set $env (print "ROOST_KAFKA_OAUTH_" $name) . }}{{ end -}}
{{- end -}}
{{- with $oauth.clientSecret -}}
  {{- $_ := set $secrets "kafka-oauth" (list . "secret") -}}
  {{- $_ := set $env "ROOST_KAFKA_OAUTH_SECRET_FILE" "/etc/roost/kafka-oauth/secret" -}}
{{- end -}}
{{- with $oauth.caSecret -}}
  {{- $_ := set $secrets "kafka-oauth-ca" (list . "ca.crt") -}}
  {{- $_ := set $env "ROOST_KAFKA_OAUTH_CA_FILE" "/etc/roost/kafka-oauth-ca/ca.crt" -}}
{{- end -}}
{{- $pairs := list -}}
{{- range $key, $value := $oauth.extensions }}{{ $pairs = append $pairs (printf "%s=%s" $key $value) }}{{ end -}}
{{- with $pairs }}{{ $_ := set $env "ROOST_KAFKA_OAUTH_EXTENSION" (join " " .) }}{{ end -}}
{{- toYaml (dict "env" $env "secrets" $secrets) -}}
{{- end -}}

{{- define "roost.checkKafkaLogin" -}}
{{- $oauth := .oauth | default dict -}}
{{- $byAws := eq .saslMechanism "AWS_MSK_IAM" -}}
{{- $logins := compact (list .username .tokenSecret .tokenFile $oauth.url $byAws) -}}
{{- if gt (len $logins) 1 -}}
{{- fail "Kafka has several logins: keep one of kafka.username, tokenSecret, tokenFile, oauth.url and AWS_MSK_IAM" -}}
{{- end -}}
{{- if has (len (compact (list $oauth.url $oauth.clientId $oauth.clientSecret))) (list 1 2) -}}
{{- fail "an OAuth client needs kafka.oauth.url, clientId and clientSecret" -}}
{{- end -}}
{{- if and (eq .saslMechanism "OAUTHBEARER") (not (or .tokenSecret .tokenFile $oauth.url)) -}}
{{- fail "OAUTHBEARER needs kafka.oauth.url, kafka.tokenSecret or kafka.tokenFile" -}}
{{- end -}}
{{- end -}}

{{/* --journal-size, or nothing. Only roost can see the size of a claim that is not the chart's. */}}
{{- define "roost.journalSize" -}}
{{- $given := (.Values.journal | default dict).size -}}
{{- if $given -}}
  {{- if ne $given "none" }}{{ $given }}{{ end -}}
{{- else if .Values.database.url -}}
{{- else if .Values.persistence.existingClaim -}}
  70%
{{- else -}}
  {{- $number := regexFind "^[0-9.]+" .Values.persistence.size -}}
  {{- mulf $number 0.7 }}{{ trimPrefix $number .Values.persistence.size -}}
{{- end -}}
{{- end -}}
