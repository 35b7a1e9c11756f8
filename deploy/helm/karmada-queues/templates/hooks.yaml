{{- /* Each is safe to repeat, as Argo CD runs them at every sync. */}}
{{- $hooks := dict "migrate" "pre-install,pre-upgrade" }}
{{- if not .Values.settings.observeOnly }}
{{- $hooks = merge $hooks (dict "install" "post-install,post-upgrade" "uninstall" "pre-delete") }}
{{- end }}
{{- range $name, $when := $hooks }}
{{- $own := get $.Values $name }}
{{- $flags := ternary (list "--gate-url" (include "kq.gateUrl" $)) list (eq $name "install") }}
{{- if and (eq $name "install") $.Values.jobReadiness }}
{{- $flags = append $flags "--job-readiness" }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "kq.metadata" (list $ $name) | nindent 2 }}
  annotations:
    helm.sh/hook: {{ $when }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  # `install` changes nothing until the gate answers, and may start before it.
  backoffLimit: 6
  template:
    metadata:
      labels:
        {{- include "kq.selector" (list $ $name) | nindent 8 }}
      annotations: {{ toJson ($own.podAnnotations | default dict) }}
    spec:
      restartPolicy: Never
      {{- include "kq.pod" (list $ $name) | nindent 6 }}
          args: {{ concat (list $name) $flags $own.extraArgs | toJson }}
{{- end }}
