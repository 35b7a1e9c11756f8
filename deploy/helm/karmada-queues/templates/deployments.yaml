{{- range $name, $port := dict "web" 8000 "gate" 8443 "worker" 8001 "beat" 8002 }}
{{- $own := get $.Values $name }}{{ $this := list $ $name }}
{{- $scheme := ternary "HTTPS" "HTTP" (eq $name "gate") }}
{{- $annotations := deepCopy ($own.podAnnotations | default dict) }}
{{- if not $.Values.existingSecret }}
{{- $_ := set $annotations "checksum/secrets" (toJson $.Values.secrets | sha256sum) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kq.metadata" $this | nindent 2 }}
spec:
  replicas: {{ $own.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "kq.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kq.selector" $this | nindent 8 }}
      annotations: {{ toJson $annotations }}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "kq.selector" $this | nindent 14 }}
      {{- include "kq.pod" $this | nindent 6 }}
          args: {{ concat (list "run" $name "--host=0.0.0.0" (printf "--port=%d" $port)) (ternary (prepend (default list $own.extraArgs) "--") list (not (empty $own.extraArgs))) | toJson }}
          ports:
            - {name: {{ $name }}, containerPort: {{ $port }}}
          startupProbe:
            httpGet: {path: /healthz, port: {{ $name }}, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: {{ $name }}, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- if has $name (list "web" "gate") }}
          readinessProbe:
            httpGet: {path: /readyz, port: {{ $name }}, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The Service must stop sending requests before the process stops answering them.
            preStop: {exec: {command: [sleep, "5"]}}
          {{- end }}
{{- end }}
