// Command image packs static Linux builds of snug, one for each architecture,
// into an OCI archive. It needs no daemon and no base image, and the same
// binaries give the same bytes.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

func main() {
	output := flag.String("o", "snug-image.tar", "the archive to write")
	reference := flag.String("name", "localhost/snug:dev", "the image's name and tag")
	flag.Parse()
	digest, err := pack(*output, *reference, flag.Args())
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
	fmt.Printf("%s holds %s@%s\n", *output, *reference, digest)
}

func pack(output, reference string, binaries []string) (v1.Hash, error) {
	tag, err := name.NewTag(reference, name.WithDefaultRegistry(""), name.WithDefaultTag(""))
	if err != nil || tag.TagStr() == "" {
		return v1.Hash{}, fmt.Errorf("%q is not a name with a tag: write it like registry.example.com/snug:v1", reference)
	}
	if len(binaries) == 0 {
		return v1.Hash{}, errors.New("name a build of snug for each architecture")
	}
	images := map[string]v1.Image{}
	for _, file := range binaries {
		binary, err := os.ReadFile(file)
		if err != nil {
			return v1.Hash{}, err
		}
		arch, err := architecture(binary)
		if err != nil {
			return v1.Hash{}, fmt.Errorf("%s: %w", file, err)
		}
		if images[arch] != nil {
			return v1.Hash{}, fmt.Errorf("%s is a second build for %s: name only one", file, arch)
		}
		if images[arch], err = newImage(binary, arch); err != nil {
			return v1.Hash{}, err
		}
	}
	return writeArchive(output, tag, images)
}
