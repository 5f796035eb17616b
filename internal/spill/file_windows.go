package spill

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// CreateNameless comes as close as Windows allows, which does not remove a file that is open.
func CreateNameless() (*os.File, error) {
	name := filepath.Join(os.TempDir(), "snug-usage-"+rand.Text())
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
