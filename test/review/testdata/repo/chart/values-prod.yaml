cpu: 250m
