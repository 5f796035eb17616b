version: 1
apps:
  - {name: shop-prod, path: shop/prod}
  - {name: shop-staging, path: shop/staging}
  - {name: web, path: charts/web, release: web, namespace: web}
