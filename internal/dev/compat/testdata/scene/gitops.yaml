# What Argo CD and Flux manage of the shop.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: storefront, namespace: argocd, finalizers: [resources-finalizer.argocd.argoproj.io]}
spec:
  destination: {server: "https://kubernetes.default.svc", namespace: edge}
status:
  resources:
  - {group: apps, version: v1, kind: Deployment, namespace: edge, name: storefront}
  - {version: v1, kind: ConfigMap, namespace: edge, name: routes}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: routes
  namespace: edge
  annotations: {argocd.argoproj.io/tracking-id: "storefront:/ConfigMap:edge/routes"}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: checkout, namespace: flux-system, finalizers: [finalizers.fluxcd.io]}
spec: {prune: true}
status:
  inventory: {entries: [{id: shop_checkout-flags__ConfigMap, v: v1}]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: checkout-flags
  namespace: shop
  labels: {kustomize.toolkit.fluxcd.io/name: checkout, kustomize.toolkit.fluxcd.io/namespace: flux-system}
