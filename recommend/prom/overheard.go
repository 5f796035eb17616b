package prom

import "context"

// overheard is a source that tells a listener what it is asked for.
type overheard struct {
	source
	listener func(selector string)
}

func (o overheard) read(ctx context.Context, selectors []selector, visit func(labels, []sample)) error {
	for _, s := range selectors {
		o.listener(s.String())
	}
	return o.source.read(ctx, selectors, visit)
}
