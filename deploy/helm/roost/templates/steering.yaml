{{- if include "roost.steers" . }}
{{- $labels := include "roost.labels" (list . "steering") }}
apiVersion: v1
kind: Service
metadata:
  name: roost-steering
  namespace: {{ quote .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- include "roost.selector" (list . (ternary "single" "executor" (eq .Values.mode "single"))) | nindent 4 }}
  ports:
    - {name: webhook, port: {{ .Values.steering.port }}, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: roost-steering
  labels: {{- $labels | nindent 4 }}
webhooks:
  - name: steering.roost.dev
    # The executor sets caBundle. Upgrades keep it because it is not named here.
    clientConfig:
      service: {namespace: {{ quote .Release.Namespace }}, name: roost-steering, port: {{ .Values.steering.port }}, path: /steer}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    {{- /* The probe goes to roost's own namespace, so that one cannot be left out. */}}
    {{- if eq .Release.Namespace "kube-system" }}
    namespaceSelector: {}
    {{- else }}
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}]
    {{- end }}
    objectSelector:
      matchExpressions: [{key: app.kubernetes.io/name, operator: NotIn, values: [roost]}]
    matchConditions:
      - name: steerable
        expression: "!has(object.spec.nodeName) && (has(object.metadata.ownerReferences) || request.dryRun)"
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
    admissionReviewVersions: [v1]
{{- end }}
