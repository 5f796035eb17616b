// Package speed measures a whole snug plan against a real Prometheus, beside the
// queries that KRR would send it. docs/benchmarks.md has the command.
package speed
