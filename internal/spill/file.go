//go:build !windows

package spill

import "os"

// CreateNameless returns a temporary file that goes when it is closed, or when the process ends in any way.
func CreateNameless() (*os.File, error) {
	f, err := os.CreateTemp("", "snug-usage-*")
	if err != nil {
		return nil, err
	}
	return f, os.Remove(f.Name())
}
