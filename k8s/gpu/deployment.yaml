apiVersion: apps/v1
kind: Deployment
metadata:
  name: ctvae
spec:
  strategy:
    rollingUpdate: # one pod at a time, without waiting for a spare GPU
      maxSurge: 0
      maxUnavailable: 1
  template:
    spec:
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      containers:
        - name: ctvae
          env:
            - name: CTVAE_DEVICES
              value: cuda:0 # named, so that a broken driver fails the pod and does not fall back to the CPU
          resources:
            requests:
              memory: 4Gi
            limits:
              memory: 8Gi
              nvidia.com/gpu: "1"
