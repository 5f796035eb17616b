package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"time"
)

// modified is the time of every member: any fixed one that zip can hold, in any zone, would do.
var modified = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

type member struct {
	name string
	mode fs.FileMode
	data []byte
}

// pack returns the kind of archive that a system opens without further tools.
func pack(system string, binary []byte, documents []member) (suffix string, data []byte, err error) {
	name, suffix, write := "snug", ".tar.gz", writeTarGz
	if system == "windows" {
		name, suffix, write = "snug.exe", ".zip", writeZip
	}
	var archive bytes.Buffer
	err = write(&archive, append([]member{{name, 0o755, binary}}, documents...))
	return suffix, archive.Bytes(), err
}

func writeTarGz(w io.Writer, members []member) error {
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	for _, m := range members {
		if err := archive.WriteHeader(&tar.Header{Name: m.name, Mode: int64(m.mode), Size: int64(len(m.data)), ModTime: modified}); err != nil {
			return err
		}
		if _, err := archive.Write(m.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}

func writeZip(w io.Writer, members []member) error {
	archive := zip.NewWriter(w)
	for _, m := range members {
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(m.mode)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(m.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
