package gitops

import (
	"context"
	"errors"
	"io/fs"

	"github.com/snug-k8s/snug/render"
)

// These stand in until render has Load.
type renderOptions struct{}
type renderRepo interface {
	Apps() []render.App
	Edit(context.Context, []render.Want) (*render.Change, error)
}

const renderCodeSharedKey = "shared-key"

func renderCodes() []render.Note { return nil }
func renderLoad(context.Context, fs.FS, renderOptions) (renderRepo, error) {
	return nil, errors.New("rendering is not built yet")
}
