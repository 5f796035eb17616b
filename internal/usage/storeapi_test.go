package usage

import (
	"testing"

	"github.com/snug-k8s/snug/internal/config"
	"github.com/snug-k8s/snug/internal/test/expect"
)

func TestTheStoreAPIGoesOnlyWithItsOwnURL(t *testing.T) {
	c := &config.Config{
		Prometheus: config.Prometheus{URL: "http://thanos:9090", StoreAPI: "thanos:10901"},
		Clusters:   map[string]config.Cluster{"eu": {}, "us": {Prometheus: config.Prometheus{URL: "http://us"}}},
	}
	storeAPI := func(flag, cluster string) string {
		options, err := (&Source{URL: flag}).settings(c, cluster).Options()
		expect.NoError(t, err)
		return options.StoreAPI
	}
	expect.Equal(t, []string{storeAPI("", "eu"), storeAPI("http://thanos:9090", "eu")}, []string{"thanos:10901", "thanos:10901"})
	expect.Equal(t, []string{storeAPI("", "us"), storeAPI("http://other", "eu")}, []string{"", ""})
}
