package usagecache

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/snug-k8s/snug/internal/cachedir"
)

const (
	// header begins each file. Its version is in the files' names too, so that two versions of snug can share a directory.
	header = "snug-usage-cache 1\n"
	// Lifetime is how long a record serves after its whole read. With a run every six hours, one in 28 reads it all.
	Lifetime = 7 * 24 * time.Hour
)

// An Owner says whose usage a directory's records are. None of it reaches the disk.
type Owner struct {
	// Server is the address, the matchers, and what else chooses the data and stays the same from run to run.
	Server string
	// Login is what may rotate. Another login cannot open the records, and writes over them.
	Login string
	// Key is the user's secret, if any.
	Key string
}

// A Dir is a [Store] with a file for each record. The files are encrypted, which also shows any damage.
type Dir struct {
	path   string
	names  []byte
	cipher cipher.AEAD
	failed func(error)
	once   sync.Once
}

// Open touches no file. failed hears of the first record that cannot be written.
func Open(path string, o Owner, failed func(error)) (*Dir, error) {
	server := sum(sum([]byte(o.Key), header), o.Server)
	block, err := aes.NewCipher(sum(server, "login "+o.Login))
	if err != nil {
		return nil, err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	return &Dir{path: path, names: sum(server, "names"), cipher: sealer, failed: failed}, err
}

func sum(key []byte, text string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(text))
	return h.Sum(nil)
}

func (d *Dir) file(name string) string {
	return filepath.Join(d.path, hex.EncodeToString(sum(d.names, name)[:16])+".usage")
}

// Load takes a file that is damaged, foreign or newer for absent.
func (d *Dir) Load(name string) []byte {
	data, err := os.ReadFile(d.file(name))
	sealed, known := bytes.CutPrefix(data, []byte(header))
	if err != nil || !known {
		return nil
	}
	data, err = d.cipher.Open(sealed[:0], nil, sealed, []byte(name))
	if err != nil {
		return nil
	}
	return data
}

// Save replaces a record whole, or not at all.
func (d *Dir) Save(name string, data []byte) {
	if err := cachedir.Replace(d.file(name), d.cipher.Seal([]byte(header), nil, data, []byte(name))); err != nil {
		d.once.Do(func() { d.failed(err) })
	}
}

var ownFile = regexp.MustCompile(`^([0-9a-f]{32}\.usage|` + regexp.QuoteMeta(cachedir.PartPrefix) + `\d+)$`)

// Prune removes the records of any owner that are too old to serve. What it cannot remove waits for the next run.
func Prune(path string) {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && ownFile.MatchString(entry.Name()) && time.Since(info.ModTime()) > Lifetime {
			_ = os.Remove(filepath.Join(path, entry.Name()))
		}
	}
}
