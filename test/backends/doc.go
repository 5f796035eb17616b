// Package backends tests snug against the ways in which other servers and proxies differ from Prometheus.
// Thanos and VictoriaMetrics are real, and need the build tag stores. Each other is a stand-in in front of a real Prometheus.
package backends
