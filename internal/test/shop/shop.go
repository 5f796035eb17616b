// Package shop is the one app that the tests of CI jobs size: its manifest, and the usage of its pods.
package shop

import (
	"testing"
	"time"

	"github.com/snug-k8s/snug/internal/synth"
	"github.com/snug-k8s/snug/internal/test/expect"
	"github.com/snug-k8s/snug/size"
)

// LimitLine is the manifest's line with the memory limit.
const LimitLine = 15

// Manifest returns a Deployment with too much CPU and this memory limit.
func Manifest(limit string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: app
          resources:
            requests:
              cpu: "2"
              memory: 200Mi
            limits:
              memory: ` + limit + "\n"
}

// Usage returns the series up to end of pods that run with a limit of 2Gi, and use 300Mi.
func Usage(t testing.TB, end time.Time) []synth.Series {
	resources, err := size.Parse("requests.cpu=2 requests.memory=200Mi limits.memory=2Gi")
	expect.NoError(t, err)
	return synth.History(end, synth.Workload{
		ID: size.WorkloadID{Namespace: "shop", Kind: "Deployment", Name: "api"}, Replicas: 2,
		Containers: []synth.Container{{Name: "app", Resources: resources, CPU: synth.Daily(0.05, 0.2), Memory: synth.Flat(300 * synth.Mi)}},
	})
}
