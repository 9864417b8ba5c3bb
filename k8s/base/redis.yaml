# Only a cache: one pod, nothing on disk, and losing it fails no request.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ctvae-redis
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: ctvae-redis
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ctvae-redis
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: redis
          image: redis:7.2-alpine
          args: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]
          ports:
            - name: redis
              containerPort: 6379
          readinessProbe:
            exec:
              command: [redis-cli, ping]
          livenessProbe:
            tcpSocket:
              port: redis
          resources:
            requests:
              cpu: 100m
              memory: 384Mi
            limits:
              memory: 384Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: ctvae-redis
spec:
  selector:
    app.kubernetes.io/name: ctvae-redis
  ports:
    - name: redis
      port: 6379
      targetPort: redis
---
# Redis holds users' text and has no password.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ctvae-redis
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: ctvae-redis
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: ctvae
      ports:
        - port: 6379
