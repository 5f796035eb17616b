package actuate

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	webhookPath = "/mutate-pods"
	// The API server waits 30 seconds at most for any webhook.
	webhookIOTimeout = 30 * time.Second
)

// A webhook gives new pods their workload's live target. It runs on every
// replica, so it reads state from a watch of its own, not from the leader's store.
type webhook struct {
	*reconciler
	states  cache.Cache
	certs   *certwatcher.CertWatcher
	core    typedcorev1.CoreV1Interface
	serving atomic.Bool
	probes  sync.Map // the last probe, by workload
}

// newWebhook returns nil if none is asked for.
func newWebhook(r *reconciler) *webhook {
	if r.WebhookAddress == "" {
		return nil
	}
	return &webhook{reconciler: r}
}

func (r *reconciler) addWebhook(mgr manager.Manager) error {
	h := r.webhook
	if h == nil {
		return nil
	}
	var err error
	if h.certs, err = certwatcher.New(filepath.Join(r.WebhookCertDir, "tls.crt"), filepath.Join(r.WebhookCertDir, "tls.key")); err != nil {
		return fmt.Errorf("the webhook's certificate: %w; put tls.crt and tls.key in %s", err, r.WebhookCertDir)
	}
	if h.core, err = typedcorev1.NewForConfigAndClient(r.Cluster, mgr.GetHTTPClient()); err != nil {
		return err
	}
	labelled, err := labels.Parse(stateLabel)
	if err != nil {
		return err
	}
	h.states, err = cache.New(r.Cluster, cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper(), DefaultTransform: cache.TransformStripManagedFields(),
		DefaultNamespaces: map[string]cache.Config{r.StateNamespace: {}}, DefaultLabelSelector: labelled,
	})
	if err != nil {
		return err
	}
	return errors.Join(mgr.Add(h.certs), mgr.Add(h))
}

// NeedLeaderElection is false: the API server may call any replica.
func (*webhook) NeedLeaderElection() bool { return false }

// isReady is true where there is no webhook to wait for.
func (h *webhook) isReady() bool { return h == nil || h.serving.Load() }

// Start serves until ctx ends. The manager's caches are filled by then.
func (h *webhook) Start(ctx context.Context) error {
	// A cache that may not watch would serve an old target without a word.
	w, err := h.core.ConfigMaps(h.StateNamespace).Watch(ctx, metav1.ListOptions{LabelSelector: stateLabel})
	if err != nil {
		return unlessStopped(ctx, fmt.Errorf("the webhook cannot watch snug's state: %w", withRemedy(err)))
	}
	w.Stop()
	if _, err := h.states.GetInformer(ctx, &corev1.ConfigMap{}); err != nil {
		return unlessStopped(ctx, err)
	}
	failed := make(chan error, 2)
	// The manager would start this cache only on the leader.
	go func() { failed <- h.states.Start(ctx) }()
	if !h.states.WaitForCacheSync(ctx) {
		return nil // ctx has ended
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.WebhookAddress)
	if err != nil {
		return unlessStopped(ctx, fmt.Errorf("serving the webhook: %w; give --webhook-address a free port", err))
	}
	mux := http.NewServeMux()
	mux.Handle("POST "+webhookPath, &admission.Webhook{Handler: h})
	server := &http.Server{
		Handler: mux, ReadTimeout: webhookIOTimeout, WriteTimeout: webhookIOTimeout,
		TLSConfig: &tls.Config{GetCertificate: h.certs.GetCertificate, MinVersion: tls.VersionTLS12},
		ErrorLog:  slog.NewLogLogger(h.Log.Handler(), slog.LevelWarn),
	}
	go func() { failed <- server.ServeTLS(listener, "", "") }()
	h.serving.Store(true)
	h.Log.Info("webhook serving", "address", listener.Addr().String())
	defer func() {
		h.serving.Store(false)
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), admitWithin)
		defer cancel()
		_ = server.Shutdown(grace) // a request that is cut off is allowed by the failure policy
	}()
	for {
		select {
		case err := <-failed:
			return unlessStopped(ctx, fmt.Errorf("serving the webhook: %w", err))
		case <-ctx.Done():
			return nil
		case now := <-time.After(h.Interval):
			h.forgetProbes(now)
		}
	}
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
