//go:build !windows

package spill

import "os"

func createNameless() (*os.File, error) {
	f, err := os.CreateTemp("", "snug-usage-*")
	if err != nil {
		return nil, err
	}
	return f, os.Remove(f.Name())
}
