version: 1

# Without this list snug discovers the apps. It is here to name the chart's release and namespace.
apps:
  - {name: shop-production, path: apps/shop/overlays/production}
  - {name: shop-staging, path: apps/shop/overlays/staging}
  - name: search
    path: charts/search
    values: [values-production.yaml]
    release: search
    namespace: search

rules:
  # Load tests run here, so show the numbers and change nothing.
  - match: {namespace: shop-staging}
    mode: "off"
