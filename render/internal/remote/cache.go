package remote

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snug-k8s/snug/internal/cachedir"
	"github.com/snug-k8s/snug/render/internal/spec"
)

// cacheFormat is the directory of this layout, so that another can lie beside it.
const cacheFormat = "v1"

// A cache holds archives under their digests, and a record for each remote. Files
// appear by renaming, so processes need no lock. A damaged file counts as absent.
type cache struct{ dir string }

// A record says which archive a remote meant when it was last resolved.
type record struct {
	Digest string   `json:"digest"` // SHA-256, in hex
	Chart  bool     `json:"chart"`
	Exact  bool     `json:"exact"` // it need not be resolved again
	Hosts  []string `json:"hosts"` // asked while fetching it
	// Logins has the [repositoryID] of each repository that got one. It is nil in a record from before that was kept.
	Logins []string `json:"logins"`
}

func newCache(dir string) cache {
	if dir = cmp.Or(dir, cachedir.Path("", "sources")); dir == "" {
		return cache{}
	}
	return cache{filepath.Join(dir, cacheFormat)}
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// recordName is a hash, since a URL may hold a password.
func recordName(r spec.Remote) string {
	return filepath.Join("records", digestOf(fmt.Appendf(nil, "%d %q %q %q%s", r.Kind, r.URL, r.Chart, r.Version, r.TagFilter))+".json")
}

func archiveName(digest string) string { return filepath.Join("archives", filepath.Base(digest)) }

func (c cache) record(r spec.Remote) (record, bool) {
	var known record
	if c.dir == "" {
		return known, false
	}
	data, err := os.ReadFile(filepath.Join(c.dir, recordName(r)))
	if err == nil {
		err = json.Unmarshal(data, &known)
	}
	return known, err == nil
}

func (c cache) open(known record) (fs.FS, error) {
	data, err := os.ReadFile(filepath.Join(c.dir, archiveName(known.Digest)))
	if err != nil {
		return nil, err
	}
	if digestOf(data) != known.Digest {
		return nil, errors.New("the cached archive is damaged")
	}
	return archive{data: data, chart: known.Chart}.unpack()
}

func (c cache) remember(r spec.Remote, known record) error {
	data, err := json.Marshal(known)
	if err != nil {
		return err
	}
	return c.write(recordName(r), data)
}

func (c cache) write(name string, data []byte) error {
	err := errors.New("this user has no cache directory")
	if c.dir != "" {
		err = cachedir.Replace(filepath.Join(c.dir, name), data)
	}
	if err != nil {
		return fmt.Errorf("cannot write the cache: %w; set SNUG_CACHE_DIR to a writable directory", err)
	}
	return nil
}
