package prom

import "sync"

// progress counts finished parts for Options.Progress.
type progress struct {
	mu          sync.Mutex
	report      func(done, total int)
	done, total int
}

func (p *progress) advance(parts int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += parts
	if p.report != nil {
		p.report(p.done, p.total)
	}
}
