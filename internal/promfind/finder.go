package promfind

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/snug-k8s/snug/internal/badinput"
	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/secret"
	"github.com/snug-k8s/snug/internal/terminal"
)

// Errors to test for with [errors.Is].
var (
	ErrNoCluster    = errors.New("no cluster is configured: give --kubeconfig, or set KUBECONFIG")
	ErrWhichContext = errors.New("the repository maps several clusters, and no context has this one's name or server, " +
		"so the current context is not assumed: give --context NAME, or set prometheus.url in " + config.FileName)
)

// A Finder looks for each configured cluster's Prometheus through a kubeconfig. It is for one goroutine.
type Finder struct {
	// Kubeconfig returns nil if there is none.
	Kubeconfig func() (*clientcmdapi.Config, error)
	// Context, if set, serves every cluster.
	Context string
	// Acting says that the command changes or shows the current context's own pods, so that no other can be meant.
	Acting bool
	// Announce is told once for each cluster which service was taken.
	Announce func(text string)

	found map[string]foundServer // by cluster
}

type foundServer struct {
	Server
	context string
	login   string
}

// Applies reports whether the server is to be looked for, which a nil Finder never does.
// Credentials and headers are meant for a URL that was forgotten, and not for whatever is found.
func (f *Finder) Applies(s config.Prometheus) bool {
	hasLogin := s.Authorization != nil || s.BasicAuth != nil || s.OAuth2 != nil || s.SigV4 != nil || s.TLS != nil || s.Headers != nil
	if f == nil || s.URL != "" || hasLogin {
		return false
	}
	loaded, err := f.Kubeconfig()
	return loaded != nil || err != nil
}

// contextFor takes the current context only where the repository has one cluster, or where matchers tell its clusters apart.
func (f *Finder) contextFor(kubeconfig *clientcmdapi.Config, c *config.Config, cluster string, sharesServer bool) (string, error) {
	switch {
	case f.Context != "":
		return f.Context, nil
	case f.Acting:
		return kubeconfig.CurrentContext, nil
	case cluster != "" && kubeconfig.Contexts[cluster] != nil:
		return cluster, nil
	}
	server := strings.TrimRight(c.Clusters[cluster].Server, "/")
	for _, name := range append([]string{kubeconfig.CurrentContext}, slices.Sorted(maps.Keys(kubeconfig.Contexts))...) {
		entry := kubeconfig.Contexts[name]
		if entry == nil || server == "" {
			continue
		}
		target := kubeconfig.Clusters[entry.Cluster]
		if target != nil && strings.TrimRight(target.Server, "/") == server {
			return name, nil
		}
	}
	if len(c.Clusters) > 1 && (!sharesServer || !toldApart(c, cluster)) {
		return "", badinput.Mark(ErrWhichContext)
	}
	return kubeconfig.CurrentContext, nil
}

// toldApart reports whether a cluster's matchers contradict those of every other, so that no server can give it another's usage.
// The apps without a cluster need only have matchers.
func toldApart(c *config.Config, cluster string) bool {
	own := c.Clusters[cluster].Prometheus.Over(c.Prometheus).Matchers
	for name, other := range c.Clusters {
		differs := false
		for label, value := range other.Prometheus.Over(c.Prometheus).Matchers {
			differs = differs || own[label] != "" && own[label] != value
		}
		if cluster != "" && name != cluster && !differs {
			return false
		}
	}
	return len(own) > 0
}

// Cluster returns a cluster's context and the way to its API server, or [ErrNoCluster].
func (f *Finder) Cluster(c *config.Config, cluster string) (name string, api *rest.Config, err error) {
	return f.connect(c, cluster, false)
}

// connect is [Finder.Cluster]. With sharesServer, another cluster's context will do if its Prometheus may have this one's series.
func (f *Finder) connect(c *config.Config, cluster string, sharesServer bool) (name string, api *rest.Config, err error) {
	kubeconfig, err := f.Kubeconfig()
	if err != nil {
		return "", nil, err
	}
	if kubeconfig == nil {
		return "", nil, ErrNoCluster
	}
	name, err = f.contextFor(kubeconfig, c, cluster, sharesServer)
	if err != nil {
		return "", nil, err
	}
	if kubeconfig.Contexts[name] == nil {
		choices := strings.Join(slices.Sorted(maps.Keys(kubeconfig.Contexts)), ", ")
		return "", nil, badinput.Errorf("the kubeconfig has no context %q: give --context one of %s", name, choices)
	}
	api, err = clientcmd.NewNonInteractiveClientConfig(*kubeconfig, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return "", nil, badinput.Errorf("cannot use the context %s: %w; check --kubeconfig and --context", name, err)
	}
	api.Wrap(secret.Transport)
	return name, api, nil
}

// Login tells apart the ways in which a found server may be reached. It leaves out tokens, which plugins rotate.
func (f *Finder) Login(cluster string) string { return f.found[cluster].login }

// Find returns a cluster's server. It searches again only if the matchers have changed.
func (f *Finder) Find(ctx context.Context, c *config.Config, cluster string, matchers map[string]string, at time.Time) (Server, error) {
	known, ok := f.found[cluster]
	if ok && maps.Equal(known.Options.Matchers, matchers) {
		return known.Server, nil
	}
	name, api, err := f.connect(c, cluster, true)
	if err != nil {
		return Server{}, err
	}
	for other, known := range f.found {
		if other != "" && cluster != "" && other != cluster && known.context == name && maps.Equal(known.Options.Matchers, matchers) {
			return Server{}, badinput.Errorf("context %s would give this cluster and %s the same usage: "+
				"choose one cluster's apps with --cluster, --app or DIR, or give each its prometheus.matchers", name, other)
		}
	}
	server, err := Find(ctx, api, matchers, at)
	if err != nil {
		err = fmt.Errorf("found no Prometheus in context %s: %w: give --prometheus URL, or another --context", name, err)
		return Server{}, errors.Join(ctx.Err(), err)
	}
	if f.found == nil {
		f.found = map[string]foundServer{}
	}
	f.found[cluster] = foundServer{server, name, fmt.Sprintf("%q %q %q %q", name, api.Username, api.Impersonate.UserName, api.CertData)}
	f.Announce(terminal.Line(fmt.Sprintf("Reading usage from service %s of context %s, through its API server.", server.Service, name)))
	return server, nil
}
