package actuate

import (
	"sync"

	"github.com/snug-k8s/snug/gitops/actuate/internal/converge"
)

// A budget is the cap on a cycle's resizes, shared by all workloads. The zero value is no cap.
type budget struct {
	mu         sync.Mutex
	most, used int
}

func (b *budget) refill(most int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.most, b.used = most, 0
}

// next calls [converge.Next] with what is left, and takes what its steps use.
func (b *budget) next(in converge.Input) converge.Output {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.most > 0 {
		if in.Settings.Budget = b.most - b.used; in.Settings.Budget <= 0 {
			in.Settings.Budget = -1
		}
	}
	out := converge.Next(in)
	b.used += counted(out.Steps)
	return out
}

// giveBack returns the share of steps that were not sent.
func (b *budget) giveBack(steps ...converge.Step) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used = max(0, b.used-counted(steps))
}

func counted(steps []converge.Step) (n int) {
	for _, step := range steps {
		if step.Counted {
			n++
		}
	}
	return n
}
