{{/* The pod template of a service or a job. */}}
{{- define "roost.pod" -}}
{{- $ := first . -}}
{{- $service := last . -}}
{{- $options := include "roost.options" . | fromYaml -}}
{{- $job := has $service (list "migrate" "ungate") -}}
{{- $inCluster := has $service (list "single" "watcher" "executor" "ungate") -}}
{{- $sqlite := hasKey $options.env "ROOST_DATA_DIR" -}}
{{- $annotations := deepCopy $.Values.podAnnotations -}}
{{- if $options.configMaps.scheduler -}}
{{- /* Unlike the policy, it is read only at the start. */ -}}
{{- $_ := set $annotations "checksum/scheduler-config" (toYaml $.Values.schedulerConfig | sha256sum) -}}
{{- end -}}
metadata:
  labels: {{- merge (include "roost.labels" . | fromYaml) ($.Values.podLabels | default dict) | toYaml | nindent 4 }}
  {{- with $annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- if or $inCluster (include "roost.annotatesAccounts" $) }}
  serviceAccountName: {{ include "roost.name" . }}
  {{- end }}
  automountServiceAccountToken: {{ $inCluster }}
  {{- /* A Service's variables, such as ROOST_KAFKA_PORT, look like roost's options. */}}
  enableServiceLinks: false
  {{- if $job }}
  restartPolicy: Never
  {{- else }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "roost.selector" . | nindent 10 }}
  {{- end }}
  {{- range $key := list "nodeSelector" "tolerations" "priorityClassName" }}
  {{- with get $.Values $key }}
  {{ $key }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- with $.Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
    {{- /* OpenShift picks the group itself, and refuses any other. */}}
    {{- if and $sqlite (not ($.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
    fsGroup: 65532
    {{- end }}
  containers:
    - name: roost
      image: {{ printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
      imagePullPolicy: {{ $.Values.image.pullPolicy }}
      args: {{- toYaml $options.args | nindent 8 }}
      {{- if or $options.env $.Values.extraEnv }}
      env:
        {{- range $name, $value := $options.env }}
        - {name: {{ $name }}, value: {{ toString $value | toJson }}}
        {{- end }}
        {{- with $.Values.extraEnv }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- end }}
      resources: {{ toJson (get $.Values (ternary "jobs" $service $job)).resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      terminationMessagePolicy: FallbackToLogsOnError
      {{- if not $job }}
      ports:
        - {name: http, containerPort: 8080}
        {{- if and (include "roost.steers" $) (ne $service "watcher") }}
        - {name: webhook, containerPort: {{ $.Values.steering.port }}}
        {{- end }}
      startupProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 2
        timeoutSeconds: 5
        failureThreshold: 90
      livenessProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 20
        timeoutSeconds: 10
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: http}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- end }}
      {{- /* Whole folders, because the kubelet never updates a subPath. */}}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $sqlite }}
        - {name: data, mountPath: /var/lib/roost}
        {{- end }}
        {{- range keys $options.secrets $options.configMaps | sortAlpha }}
        - {name: {{ . }}, mountPath: /etc/roost/{{ . }}, readOnly: true}
        {{- end }}
        {{- with $.Values.extraVolumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if $sqlite }}
    - name: data
      persistentVolumeClaim:
        claimName: {{ $.Values.persistence.existingClaim | default (include "roost.name" .) | quote }}
    {{- end }}
    {{- range $folder, $name := $options.configMaps }}
    - {name: {{ $folder }}, configMap: {name: {{ $name }}}}
    {{- end }}
    {{- with $.Values.extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
    {{- /* Only the named keys: a CA's Secret often holds its private key too. */}}
    {{- range $folder, $secret := $options.secrets }}
    - name: {{ $folder }}
      secret:
        secretName: {{ first $secret | quote }}
        items:
          {{- range rest $secret }}
          - {key: {{ . }}, path: {{ . }}}
          {{- end }}
    {{- end }}
{{- end -}}
