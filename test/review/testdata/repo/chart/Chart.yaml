apiVersion: v2
name: index
version: 1.0.0
