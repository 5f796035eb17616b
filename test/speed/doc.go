// Package speed measures a whole snug plan against a real Prometheus, Thanos or VictoriaMetrics, beside the queries that KRR would send it,
// and how the time of several commands grows with their work. docs/benchmarks.md has the commands.
package speed
