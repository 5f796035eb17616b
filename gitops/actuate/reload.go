package actuate

import (
	"context"
	"time"
)

// reloadInterval makes the pause switch quick, at the price of reading one small file.
const reloadInterval = 2 * time.Second

// followConfig reloads the configuration until ctx ends, and signals each change.
func (r *reconciler) followConfig(ctx context.Context) {
	ticker := time.NewTicker(reloadInterval)
	defer ticker.Stop()
	var told string
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		changed, err := r.Reload()
		if err != nil {
			r.metrics.configValid.Set(0)
			if err.Error() != told {
				told = err.Error()
				r.Log.Error("the new configuration is not valid, so the old one stays in force", "error", err)
			}
			continue
		}
		r.metrics.configValid.Set(1)
		if changed || told != "" {
			told = ""
			r.Log.Info("configuration reloaded", "paused", r.Paused())
			select {
			case r.reloaded <- struct{}{}:
			default: // one is waiting already
			}
		}
	}
}
