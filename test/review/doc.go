// Package review tests snug review through the binary, with real Git and a real Prometheus.
package review
