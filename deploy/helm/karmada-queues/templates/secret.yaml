{{- if .Values.existingSecret }}
{{- if compact (values .Values.secrets) }}
{{- fail "Both existingSecret and secrets are given. Set existingSecret to \"\" to use secrets." }}
{{- end }}
{{- else }}
{{- $needed := list "databaseUrl" "brokerUrl" "secretKey" "kubeconfig" }}
{{- if eq .Values.certificate.source "own" }}{{ $needed = append $needed "gateCaSeed" }}{{ end }}
{{- if .Values.monitoring.podMonitor }}{{ $needed = append $needed "metricsToken" }}{{ end }}
{{- range $needed }}
{{- $_ := required (printf "Give secrets.%s, or name a Secret in existingSecret." .) (get $.Values.secrets .) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "kq.metadata" (list . "secrets") | nindent 2 }}
  annotations:
    # A hook, because the migration needs it before anything else exists.
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation
data:
  {{- range $key, $value := .Values.secrets }}
  {{ $key }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
