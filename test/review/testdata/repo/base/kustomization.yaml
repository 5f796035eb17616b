resources: [api.yaml, web.yaml, quota.yaml]
