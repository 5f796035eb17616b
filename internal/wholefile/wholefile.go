// Package wholefile replaces a file that the user named, whole or not at all.
package wholefile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Write fills a new file and renames it, so a reader sees the old one or all of the new. It follows a link, and keeps the mode.
func Write(path string, fill func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return errors.New("it is a directory or a device: give the name of a file")
	}
	temp, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".snug-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // gone already, if all went well
	if old != nil {
		err = temp.Chmod(old.Mode())
	}
	if err := cmp.Or(err, fill(temp), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
