{{- if .Values.monitoring.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "kq.metadata" (list . "metrics") | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: karmada-queues
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  podMetricsEndpoints:
    - port: web
      authorization:
        credentials: {name: {{ include "kq.secret" . | quote }}, key: metricsToken}
    - port: gate
      scheme: https
      # The certificate does not name the pod's address. This scrape sends no secret, and reads only timings.
      tlsConfig: {insecureSkipVerify: true}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "kq.metadata" (list . "alerts") | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kq.metadata" (list . "dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  karmada-queues.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
