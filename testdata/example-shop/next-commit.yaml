# What the shop renders to once a commit has dropped the database's folder from its kustomization.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: 'example.com/web:4.2'}
      volumes:
      - name: login
        secret: {secretName: db-login}
