{{- define "kq.name" -}}
{{- ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{- define "kq.secret" -}}
{{- .Values.existingSecret | default (printf "%s-secrets" (include "kq.name" .)) -}}
{{- end }}

{{- define "kq.tlsSecret" -}}
{{- if eq .Values.certificate.source "existingSecret" -}}
{{- required "certificate.source is existingSecret, so name it in certificate.existingSecret" .Values.certificate.existingSecret -}}
{{- else if eq .Values.certificate.source "cert-manager" -}}
{{- include "kq.name" . }}-gate-tls
{{- end -}}
{{- end }}

{{- define "kq.gateUrl" -}}
{{- .Values.gate.url | default (printf "https://%s-gate.%s.svc:%d" (include "kq.name" .) .Release.Namespace (int .Values.gate.service.port)) -}}
{{- end }}

{{- define "kq.gateHost" -}}
{{- (urlParse (include "kq.gateUrl" .)).hostname -}}
{{- end }}

{{/* The rest take a list: the root context, and a component's name. */}}

{{- define "kq.selector" -}}
app.kubernetes.io/name: karmada-queues
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "kq.metadata" -}}
name: {{ include "kq.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "kq.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}
