apiVersion: v2
name: snug
description: Right-sizes Kubernetes workloads through Git, and resizes running pods in place
type: application
version: 0.1.0
appVersion: dev
