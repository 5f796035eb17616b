package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/content/oci"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// program writes the headers of a Linux program, which is all that packing reads.
func program(t *testing.T, machine elf.Machine, segment elf.ProgType) string {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	data := must(binary.Append(must(binary.Append(nil, binary.LittleEndian, header)), binary.LittleEndian, elf.Prog64{Type: uint32(segment)}))
	path := filepath.Join(t.TempDir(), "snug")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func fetch[T any](t *testing.T, store content.Fetcher, d ocispec.Descriptor) (value T) {
	t.Helper()
	if err := json.Unmarshal(must(content.FetchAll(t.Context(), store, d)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func unpack(t *testing.T, store content.Fetcher, layers []ocispec.Descriptor, diffIDs []digest.Digest) map[string]entry {
	files := map[string]entry{}
	for i, layer := range layers {
		plain := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(content.FetchAll(t.Context(), store, layer)))))))
		if layer.MediaType != ocispec.MediaTypeImageLayerGzip || digest.FromBytes(plain) != diffIDs[i] {
			t.Errorf("layer %d is a %s with the content %s, want %s", i, layer.MediaType, digest.FromBytes(plain), diffIDs[i])
		}
		for archive := tar.NewReader(bytes.NewReader(plain)); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			files["/"+must(header, err).Name] = entry{*header, must(io.ReadAll(archive))}
		}
	}
	return files
}

// ORAS reads what go-containerregistry wrote, and checks each blob's size and digest.
func TestAnotherLibraryReadsTheArchive(t *testing.T) {
	programs := []string{program(t, elf.EM_X86_64, elf.PT_LOAD), program(t, elf.EM_AARCH64, elf.PT_LOAD)}
	output := filepath.Join(t.TempDir(), "image.tar")
	printed := must(pack(output, "localhost/snug:v1", programs))
	store := must(oci.NewFromTar(t.Context(), output))
	root := must(store.Resolve(t.Context(), "v1"))
	if root.Digest.String() != printed.String() || root.Annotations["io.containerd.image.name"] != "localhost/snug:v1" {
		t.Errorf("the tag leads to %v, want %s", root, printed)
	}
	for i, arch := range []string{"amd64", "arm64"} {
		d := fetch[ocispec.Index](t, store, root).Manifests[i]
		manifest := fetch[ocispec.Manifest](t, store, d)
		image := fetch[ocispec.Image](t, store, manifest.Config)
		if d.Platform.Architecture != arch || image.Architecture != arch || image.Config.User != "65532:65532" || manifest.Config.MediaType != ocispec.MediaTypeImageConfig {
			t.Errorf("the image for %s is %+v", arch, image)
		}
		files := unpack(t, store, manifest.Layers, image.RootFS.DiffIDs)
		if snug := files[image.Config.Entrypoint[0]]; snug.Mode != 0o755 || snug.Uid != 0 || !bytes.Equal(snug.data, must(os.ReadFile(programs[i]))) {
			t.Errorf("the entry point for %s is %+v", arch, snug.Header)
		}
		if tmp := files["/tmp/"]; tmp.Typeflag != tar.TypeDir || tmp.Mode != 0o1777 || !slices.Contains(image.Config.Env, "SNUG_CACHE_DIR=/tmp/cache") {
			t.Errorf("the cache is not writable: %+v, %v", tmp.Header, image.Config.Env)
		}
		if roots := files["/etc/ssl/certs/ca-certificates.crt"].data; !x509.NewCertPool().AppendCertsFromPEM(roots) || bytes.Count(roots, []byte("BEGIN")) < 50 {
			t.Error("the certificate authorities are missing")
		}
	}
}

func TestTheSameProgramsGiveTheSameBytes(t *testing.T) {
	first, second := filepath.Join(t.TempDir(), "a.tar"), filepath.Join(t.TempDir(), "b.tar")
	must(pack(first, "snug:v1", []string{program(t, elf.EM_X86_64, elf.PT_LOAD), program(t, elf.EM_AARCH64, elf.PT_LOAD)}))
	must(pack(second, "snug:v1", []string{program(t, elf.EM_AARCH64, elf.PT_LOAD), program(t, elf.EM_X86_64, elf.PT_LOAD)}))
	data := must(os.ReadFile(first))
	if !bytes.Equal(data, must(os.ReadFile(second))) {
		t.Error("the archives differ")
	}
	// Two runs in one second would hide a time.
	if header := must(tar.NewReader(bytes.NewReader(data)).Next()); header.ModTime.Unix() != 0 {
		t.Errorf("%s has the time %s", header.Name, header.ModTime)
	}
}

func TestWhatCouldNotRunIsRefused(t *testing.T) {
	good := program(t, elf.EM_X86_64, elf.PT_LOAD)
	for want, args := range map[string][]string{
		"CGO_ENABLED=0":  {"snug:v1", program(t, elf.EM_X86_64, elf.PT_INTERP)},
		"GOOS=linux":     {"snug:v1", "main.go"},
		"amd64 or arm64": {"snug:v1", program(t, elf.EM_MIPS, elf.PT_LOAD)},
		"second build":   {"snug:v1", good, good},
		"name a build":   {"snug:v1"},
		"with a tag":     {"snug", good},
	} {
		dir := t.TempDir()
		_, err := pack(filepath.Join(dir, "image.tar"), args[0], args[1:])
		if left := must(os.ReadDir(dir)); err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 {
			t.Errorf("got %v and the files %v, want %q and none", err, left, want)
		}
	}
}
