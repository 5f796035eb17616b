// Package install tests the ways to get snug: go install, and the archives of
// make dist. Each compiles all of snug, so they run only under make test-install.
package install
