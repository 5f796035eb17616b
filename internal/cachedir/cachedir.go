// Package cachedir finds snug's cache directory, and writes files there.
package cachedir

import (
	"errors"
	"os"
	"path/filepath"
)

// PartPrefix begins the name of a file that is still being written.
const PartPrefix = ".part-"

// Path returns a directory under SNUG_CACHE_DIR or, if that is not set, another among the user's caches. It is "" if there are none.
func Path(underVariable, underUser string) string {
	if dir := os.Getenv("SNUG_CACHE_DIR"); dir != "" {
		return filepath.Join(dir, underVariable)
	}
	user, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(user, "snug", underUser)
}

// Replace makes a file that only its owner can read. It appears by renaming, so processes need no lock.
func Replace(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(file), PartPrefix)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // gone already, unless a step failed
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), file)
}
