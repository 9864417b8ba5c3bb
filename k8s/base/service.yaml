apiVersion: v1
kind: Service
metadata:
  name: ctvae
spec:
  selector:
    app.kubernetes.io/name: ctvae
  ports:
    - name: http
      port: 80
      targetPort: http
