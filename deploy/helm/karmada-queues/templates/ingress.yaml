{{- if .Values.ingress.enabled }}
{{- $host := (urlParse (required "The ingress needs settings.publicUrl." .Values.settings.publicUrl)).hostname }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "kq.metadata" (list . "web") | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls: [{hosts: [{{ quote $host }}], secretName: {{ quote . }}}]
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "kq.name" . }}-web, port: {name: web}}
{{- end }}
