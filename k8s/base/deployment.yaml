apiVersion: apps/v1
kind: Deployment
metadata:
  name: ctvae
spec:
  # No `replicas`: the autoscaler owns the count, and each apply would reset it.
  selector:
    matchLabels:
      app.kubernetes.io/name: ctvae
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ctvae
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      # A Service named ctvae would otherwise set CTVAE_PORT to tcp://..., which is not a port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # Longer than CTVAE_DRAIN_SECONDS and CTVAE_TIMEOUT_MS together.
      terminationGracePeriodSeconds: 65
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: ctvae
      containers:
        - name: ctvae
          image: ctvae
          ports:
            - name: http
              containerPort: 8000
          env:
            - name: CTVAE_REDIS_URL
              value: redis://ctvae-redis:6379/0
            - name: CTVAE_DRAIN_SECONDS
              value: "10"
            - name: CTVAE_TIMEOUT_MS
              value: "45000"
            - name: CTVAE_API_KEYS
              valueFrom:
                secretKeyRef: # not optional: without the Secret a pod waits, rather than serve everyone
                  name: ctvae
                  key: api-keys
          startupProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 100
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: "2"
              memory: 1536Mi
            limits:
              cpu: "2" # the service sizes its threads to this
              memory: 2560Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
