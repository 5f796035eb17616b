cpu: 100m
memory: 512Mi
limitMemoryHalf: 512
