package argocd

import (
	"cmp"
	"strings"

	"github.com/snug-k8s/snug/render/internal/spec"
)

// Argo CD's names for the cluster that it runs in.
const (
	localName   = "in-cluster"
	localServer = "https://kubernetes.default.svc"
)

type destination struct {
	Name      string `json:"name"`
	Server    string `json:"server"`
	Namespace string `json:"namespace"`
}

// resolve returns the configured cluster, if any, and what the destination is called.
func (d destination) resolve(env spec.Env) (cluster, called string) {
	server := strings.TrimRight(d.Server, "/")
	called = cmp.Or(d.Name, spec.PublicURL(server))
	if called == localServer || called == localName {
		called, server = localName, localServer
	}
	for _, c := range env.Clusters {
		if c.Name == called || serverOf(c) == server {
			return c.Name, c.Name
		}
	}
	if called == localName {
		return env.Parent.Cluster, called // Argo CD runs where its Applications are deployed
	}
	return "", called
}

// serverOf makes up a URL for a cluster that is configured without one, so that {{server}} leads back to it.
func serverOf(c spec.Cluster) string {
	if c.Server == "" && c.Name == localName {
		return localServer
	}
	return cmp.Or(strings.TrimRight(c.Server, "/"), "https://"+c.Name+".invalid")
}
