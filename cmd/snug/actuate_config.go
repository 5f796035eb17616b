package main

import (
	"reflect"
	"sync/atomic"

	"github.com/snug-k8s/snug/internal/config"
)

// A reloadedConfig is the last good configuration of a running actuator.
type reloadedConfig struct {
	atomic.Pointer[config.Config]
	read func() (*config.Config, error)
}

// reload compares content, since a mounted ConfigMap changes by a swap of symlinks.
func (c *reloadedConfig) reload() (changed bool, err error) {
	next, err := c.read()
	if err != nil || reflect.DeepEqual(next, c.Load()) {
		return false, err
	}
	c.Store(next)
	return true, nil
}

// unknownCluster is an error, since another cluster's usage would size these pods wrongly.
func unknownCluster(name string) error {
	return usageErrorf("--cluster %q is not a key of clusters in the configuration: name the one that the kubeconfig points at", name)
}

// readConfig returns the configuration, if the actuator can work with it.
func (o *actuateOptions) readConfig(p *process) (*config.Config, error) {
	w, err := o.openWorkspace()
	if err != nil {
		return nil, err
	}
	if _, ok := w.config.Clusters[o.cluster]; !ok && (o.cluster != "" || len(w.config.Clusters) > 0) {
		return nil, unknownCluster(o.cluster)
	}
	settings := o.prometheusFor(w.config, o.cluster)
	if _, err := settings.Open(); err != nil && o.usageFile == "" && !o.finder.applies(p, settings) {
		return nil, usageError{err}
	}
	return w.config, nil
}
