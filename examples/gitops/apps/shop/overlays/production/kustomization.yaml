apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
  - ../../base
  - web.yaml
replicas:
  - {name: api, count: 4}
  - {name: worker, count: 2}
patches:
  - path: worker.yaml
