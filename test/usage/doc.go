// Package usage tests the way from series in a real Prometheus to the decisions
// of a plan. One server holds every case, each in a namespace of its own.
package usage
