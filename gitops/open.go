package gitops

import (
	"errors"
	"io/fs"
	"time"

	"github.com/snug-k8s/snug/internal/usage"
	"github.com/snug-k8s/snug/internal/workspace"
)

// OpenOptions take the place of what [Open] would find. Each may be empty.
type OpenOptions struct {
	ConfigFile string // in place of the nearest .snug.yaml
	Prometheus string // a URL, in place of prometheus.url
	Snapshot   string // a file that snug snapshot wrote, in place of any server
}

// A Checkout is a repository on disk with its configuration, from [Open].
type Checkout workspace.Handle

// Open finds the repository around dir and reads its configuration, as snug's commands do.
// It sends no request. Unlike the commands, it does not look for Prometheus through a kubeconfig.
func Open(dir string, opts OpenOptions) (*Checkout, error) {
	source := &usage.Source{URL: opts.Prometheus, SnapshotFile: opts.Snapshot, Now: time.Now}
	source.NoServer = errors.New("no Prometheus to read usage from: set gitops.OpenOptions.Prometheus, or prometheus.url in .snug.yaml")
	if err := source.LoadSnapshot(); err != nil {
		return nil, err
	}
	w, err := workspace.Open(dir, opts.ConfigFile, source)
	if err != nil {
		return nil, err
	}
	return (*Checkout)(w.Handle()), nil
}

// Root is the repository's directory, which [render.Write] takes. Outside Git it is the directory that was opened.
func (c *Checkout) Root() string { return c.workspace().Root }

// Files is the working tree, from the root.
func (c *Checkout) Files() fs.FS { return c.workspace().Files() }

// Options selects the apps under the opened directory, with the configuration's rules, apps, clusters, prices and usage.
// The window ends now or, with a snapshot of the last day, when that was taken. An older snapshot lowers nothing.
func (c *Checkout) Options() Options {
	w := c.workspace()
	return Options{
		Render:       w.RenderOptions(),
		Usage:        w.Usage.Reader(w.Config),
		Policy:       w.Config.Policy,
		ResizePolicy: w.Config.ResizePolicy,
		PolicyHash:   w.Config.PolicyHash(),
		At:           w.Usage.End(),
		Dir:          w.Dir,
		Checkout:     w.Root,
		VerifyAfter:  time.Duration(w.Config.Verify.After),
		Prices:       pricesOf(w.Config.Prices),
		snapshot:     w.Usage.SnapshotFile,
	}
}

func (c *Checkout) workspace() *workspace.Workspace { return (*workspace.Handle)(c).Workspace() }
