package branchreview

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/workspace"
)

// reviewsPullRequest reports whether a CI job has checked out a pull request. An untracked
// file is then the job's, such as a cloud's credentials, and no part of the head.
func (o Options) reviewsPullRequest(head string) bool {
	event, _ := o.Step.PullRequest() // publishing reports an event that cannot be read
	return o.Step.IsTestMerge(head) || event.Head.SHA == head || o.Forge.Job.MergeRequest.Number != 0
}

// trustedFiles reads from the base whatever a path would find in the checkout,
// where the head's author can put any content or symlink.
type trustedFiles struct {
	root  string // of the checkout
	ref   string
	files fs.FS
	warn  func(text string)
	temp  string // holds copies of the base's files, for what opens files by name
}

func (t *trustedFiles) close() error { return os.RemoveAll(t.temp) }

// inCheckout returns a file's path from the root, if the way to it leads through the checkout.
func (t *trustedFiles) inCheckout(file string) (string, bool) {
	abs, err := filepath.Abs(file)
	if err != nil {
		return file, true // no base has it
	}
	// The outermost match wins, so that no symlink of the head is followed.
	var found string
	for dir := filepath.Dir(abs); ; dir = filepath.Dir(dir) {
		resolved, err := filepath.EvalSymlinks(dir)
		if err == nil && workspace.Within(t.root, resolved) {
			rest, _ := filepath.Rel(dir, abs)
			found, _ = filepath.Rel(t.root, filepath.Join(resolved, rest))
		}
		if dir == filepath.Dir(dir) {
			return filepath.ToSlash(found), found != ""
		}
	}
}

// configure gives the workspace the base's configuration, or a named one from outside the checkout.
func (t *trustedFiles) configure(w *workspace.Workspace, named string) (err error) {
	display := func(file string) string { return t.ref + ":" + file }
	file, inside := t.inCheckout(named)
	switch {
	case named == "":
		err = w.FindConfig(t.files, display)
	case !inside:
		err = w.LoadConfig(named)
	default:
		data, readErr := fs.ReadFile(t.files, file)
		if readErr != nil {
			return badinput.Errorf("--config %s is in the checkout, which a review does not trust, and not in %s: "+
				"merge it first, or keep it outside the checkout", named, t.ref)
		}
		w.ConfigDir = w.Dir
		if workspace.Within(path.Dir(file), w.Dir) {
			w.ConfigDir = path.Dir(file)
		}
		w.Config, err = config.Parse(display(file), data)
	}
	if err != nil {
		return err
	}
	return t.moveCredentials(w.Config)
}

func (t *trustedFiles) moveCredentials(c *config.Config) (err error) {
	t.temp, err = os.MkdirTemp("", "snug-base-")
	if err != nil {
		return err
	}
	n := 0
	c.MoveFiles(func(name string) string {
		file, inside := t.inCheckout(name)
		if !inside {
			abs, _ := filepath.Abs(name) // without any "..", which a symlink of the head could redirect
			return abs
		}
		n++
		copied := filepath.Join(t.temp, strconv.Itoa(n))
		data, readErr := fs.ReadFile(t.files, file)
		if readErr == nil {
			err = errors.Join(err, os.WriteFile(copied, data, 0o600))
		} else {
			// The name is not repeated: it may be a secret in the wrong key.
			t.warn("the settings for Prometheus name a file in the checkout that " + t.ref + " lacks, and it is not read: " +
				"keep secrets outside the checkout")
		}
		return copied
	})
	return err
}
