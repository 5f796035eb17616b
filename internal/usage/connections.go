package usage

import (
	"reflect"
	"sync"

	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/recommend/prom"
)

// connections keeps one transport for each server and login, which all batches and clusters share.
// Each new one would log in again and leave its connections idle, of which Prometheus accepts 512 from all its clients.
type connections struct {
	mu  sync.Mutex
	all []connection
}

type connection struct {
	settings config.Prometheus // without matchers
	options  prom.Options
}

// options is [config.Prometheus.Options].
func (cs *connections) options(settings config.Prometheus) (prom.Options, error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	shared := settings
	shared.Matchers = nil
	for _, c := range cs.all {
		if reflect.DeepEqual(c.settings, shared) {
			c.options.Matchers = settings.Matchers
			return c.options, nil
		}
	}
	options, err := settings.Options()
	if err == nil {
		cs.all = append(cs.all, connection{shared, options})
	}
	return options, err
}
