# Needs an adapter that serves Prometheus's metrics to Kubernetes: see docs/deployment.md.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ctvae
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: ctvae
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Pods
      pods:
        metric:
          name: ctvae_queue_depth
        target:
          type: AverageValue
          averageValue: "4"
  behavior:
    scaleUp:
      policies:
        - type: Pods
          value: 2
          periodSeconds: 60 # new pods get time to load and take their share
    scaleDown:
      # A pod that keeps up has an empty queue, so an empty queue does not mean that most pods can go.
      stabilizationWindowSeconds: 600
      policies:
        - type: Pods
          value: 1
          periodSeconds: 300
