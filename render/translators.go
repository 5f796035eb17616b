package render

import (
	"github.com/snug-k8s/snug/render/internal/argocd"
	"github.com/snug-k8s/snug/render/internal/flux"
	"github.com/snug-k8s/snug/render/internal/tree"
)

// translators turn the objects of each GitOps tool into apps.
var translators = []tree.Translator{
	argocd.Apps,
	flux.Apps,
}
